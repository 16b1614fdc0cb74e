"""Captioning new pictures with any trained model."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL.Image import Image
from pydantic import ValidationError

from captionlab import modelfiles, runtime
from captionlab.config import PUBLISHED, Comparison, Denoising, Encoder, Sampling
from captionlab.data import pictures
from captionlab.encoders.towers import load_tower
from captionlab.errors import CaptionlabError, explain, first_fault
from captionlab.progress import batches

PUBLISHED_STEPS = 20


def _picture(path: Path) -> Image | CaptionlabError:
    try:
        return pictures.load(path)
    except (CaptionlabError, OSError) as error:
        return CaptionlabError(explain(error))


class Captioner:
    """Loads a folder under `results/NAME/models`, with the image encoder that the model was trained on.

    `sampling` changes any of the model's sampling settings (docs/settings.md), such as `steps=8`.
    """

    def __init__(self, folder: str | PathLike[str], **sampling: Any) -> None:
        stored = modelfiles.read_config(path := Path(folder))
        self._is_agent, encoder = stored["kind"] == "agent", Encoder(**stored["encoder"])
        self._model: Any
        self._sampling: Any
        if self._is_agent:
            from captionlab.fusion.agent import Agent

            self._model, self._sampling = Agent.load(path), Sampling(temperature=0, beams=3)
        else:
            from captionlab.diffusion.systems import load_system

            self._model, system = load_system(path), stored["system"]
            steps = min(PUBLISHED_STEPS, self._model.settings.timesteps)
            usual = Denoising(steps=steps) if system in PUBLISHED else getattr(Comparison(), system)
            self._sampling = usual.changed(samples=1)
        try:
            self._sampling = self._sampling.changed(**sampling)
        except ValidationError as error:
            raise CaptionlabError(first_fault(error, "this model has no such setting")) from None
        if isinstance(self._sampling, Denoising) and self._sampling.steps > self._model.settings.timesteps:
            raise CaptionlabError(f"steps: this model has only {self._model.settings.timesteps} timesteps.")
        self._tower, self._grid = load_tower(encoder), encoder.grid if getattr(self._model, "patches", False) else 0

    def caption(
        self,
        paths: Sequence[str | PathLike[str]],
        seed: int = 0,
        length: int | None = None,
        template: str | None = None,
    ) -> list[str]:
        """One caption a picture. A diffusion model can keep to a `length`, or fill in a `template`: "a _ on a _"."""
        said = []
        for own in self.caption_each(paths, seed, length, template):
            if isinstance(own, CaptionlabError):
                raise own
            said.append(own)
        return said

    def caption_each(
        self,
        paths: Sequence[str | PathLike[str]],
        seed: int = 0,
        length: int | None = None,
        template: str | None = None,
    ) -> list[str | CaptionlabError]:
        """As `caption`, but a picture that cannot be read has its error in place of a caption."""
        if length is not None:
            if template is not None:
                raise CaptionlabError("Give a length or a template, not both: a template fixes the length.")
            template = "_ " * min(length, 1000)
        if self._is_agent and template is not None:
            raise CaptionlabError("A length or a template needs a diffusion model; an agent writes left to right.")
        said: list[str | CaptionlabError] = []
        with torch.random.fork_rng():
            runtime.seed(seed)
            for part in batches(len(paths), 16, "captioning"):
                read = runtime.each(_picture, map(Path, paths[part]))
                sound = [own for own in read if not isinstance(own, CaptionlabError)]
                captions = iter(self._describe(self._tower.images(sound, self._grid), template) if sound else ())
                said += [own if isinstance(own, CaptionlabError) else next(captions) for own in read]
        return said

    def _describe(self, features: np.ndarray, template: str | None) -> list[str]:
        if self._is_agent:
            return list(self._model.caption(features, self._sampling))
        from captionlab.diffusion.sampling import caption

        return [samples[0] for samples in caption(self._model, features, self._sampling, template)]
