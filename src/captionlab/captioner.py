"""Captioning new pictures with any trained model."""

from collections.abc import Callable, Sequence
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np
import torch

from captionlab import modelfiles, runtime
from captionlab.config import Denoising, Encoder, Sampling
from captionlab.data import pictures
from captionlab.encoders.towers import load_tower
from captionlab.progress import batches

DIFFUSION_STEPS = 20


class Captioner:
    """Loads a folder under `results/NAME/models`, with the image encoder that the model was trained on."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        stored = modelfiles.read_config(path := Path(folder))
        self._caption: Callable[[np.ndarray], list[str]]
        if stored["kind"] == "agent":
            from captionlab.fusion.agent import Agent

            self._caption = partial(Agent.load(path).caption, sampling=Sampling(temperature=0, beams=3))
        else:
            from captionlab.diffusion.model import DiffusionCaptioner
            from captionlab.diffusion.sampling import caption

            model = DiffusionCaptioner.load(path)
            steps = min(model.settings.timesteps, DIFFUSION_STEPS)
            self._caption = partial(caption, model, settings=Denoising(steps=steps))
        self._tower = load_tower(Encoder(**stored["encoder"]))

    def caption(self, paths: Sequence[str | PathLike[str]], seed: int = 0) -> list[str]:
        """One caption a picture. Agents use beam search; diffusion models draw one sample from `seed`."""
        if not paths:
            return []
        parts = batches(len(paths), 16, "encoding images")
        vectors = [self._tower.images([pictures.load(Path(path)) for path in paths[part]]) for part in parts]
        with torch.random.fork_rng():
            runtime.seed(seed)
            return self._caption(np.concatenate(vectors))
