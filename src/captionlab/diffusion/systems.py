"""Each system by its name: making one, training it, and loading it."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from captionlab import modelfiles, runtime
from captionlab.checkpoints import Checkpoint
from captionlab.config import Denoiser, Encoder, TunedDenoiser
from captionlab.data.manifest import Pairs
from captionlab.diffusion.autoregressive import Autoregressive
from captionlab.diffusion.base import WordModel
from captionlab.diffusion.continuous import Continuous
from captionlab.diffusion.masked import Masked
from captionlab.diffusion.published import DiffusionLM
from captionlab.diffusion.vocabulary import PAD, Vocabulary
from captionlab.encoders.standardise import Standardise
from captionlab.encoders.store import Features
from captionlab.files import read_json
from captionlab.training import Examples, fit

SYSTEMS: dict[str, type[WordModel]] = {
    "classifier": DiffusionLM,
    "classifier_free": DiffusionLM,
    "classifier_tuned": Continuous,
    "classifier_free_tuned": Continuous,
    "masked": Masked,
    "autoregressive": Autoregressive,
}


def load_system(folder: Path) -> WordModel:
    stored = modelfiles.read_config(folder)
    vocabulary = Vocabulary(read_json(folder / "vocabulary.json"), stored.get("language"))
    kind = SYSTEMS[stored["system"]]
    settings = (Denoiser if kind is DiffusionLM else TunedDenoiser)(**stored["model"])
    model = kind(stored["system"], settings, Encoder(**stored["encoder"]), stored["width"], vocabulary)
    modelfiles.load_weights(folder, model)
    return model


def train_system(
    system: str,
    settings: Denoiser,
    encoder: Encoder,
    features: Features,
    train: Pairs,
    val: Pairs,
    seed: int,
    checkpoint: Checkpoint | None = None,
    language: str | None = None,
) -> tuple[WordModel, list[dict[str, Any]]]:
    vocabulary = Vocabulary.learn((caption.as_py() for caption in train.captions), settings.vocabulary, language)
    runtime.seed(seed, "diffusion")
    model = SYSTEMS[system](system, settings, encoder, features.width, vocabulary)
    model.standardise.fit(torch.from_numpy(features[train.sample(Standardise.SAMPLE, seed).rows]))
    tuned = not isinstance(model, DiffusionLM)

    def examples(pairs: Pairs) -> Examples:
        tokens = vocabulary.encode(pairs.captions.to_pylist(), settings.length)
        return Examples(
            len(pairs),
            lambda index: model.corrupt(tokens[index], torch.from_numpy(features[pairs.rows[index]])),
            np.asarray((tokens != PAD).sum(1)) if tuned else None,
        )

    history = fit(
        model,
        lambda batch: model.loss(**batch),
        examples(train),
        settings,
        label="denoiser",
        seed=seed,
        validation=examples(val),
        keep_best=tuned,
        checkpoint=checkpoint,
    )
    return model, history
