"""Training a system of this package, and loading it."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from captionlab import modelfiles, runtime
from captionlab.captioners.diffusion.base import WordModel
from captionlab.captioners.diffusion.curve import LearningCurve
from captionlab.captioners.diffusion.settings import Denoiser, TunedDenoiser, WordSettings
from captionlab.captioners.diffusion.vocabulary import PAD, Vocabulary
from captionlab.captioners.protocol import KINDS
from captionlab.config import Encoder
from captionlab.data.manifest import Pairs
from captionlab.encoders.standardise import Standardise
from captionlab.encoders.store import Features
from captionlab.files import read_json
from captionlab.training.checkpoints import Checkpoint
from captionlab.training.loop import Examples, fit


def load_system(folder: Path) -> WordModel:
    stored = modelfiles.read_config(folder)
    vocabulary = Vocabulary(read_json(folder / "vocabulary.json"), stored.get("language"))
    kind: Any = KINDS[stored["system"]]
    settings, encoder = kind.Settings(**stored["model"]), Encoder(**stored["encoder"])
    model: WordModel = kind.network()(stored["system"], settings, encoder, stored["width"], vocabulary)
    modelfiles.load_weights(folder, model)
    return model


def train_system(
    system: str,
    settings: WordSettings,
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
    kind: Any = KINDS[system]
    model: WordModel = kind.network()(system, settings, encoder, features.width, vocabulary)
    model.standardise.fit(torch.from_numpy(features[train.sample(Standardise.SAMPLE, seed).rows]))
    tuned = isinstance(settings, TunedDenoiser)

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
        measure=LearningCurve(model, features, val) if isinstance(settings, Denoiser) and settings.checks else None,
    )
    return model, history
