"""Training a diffusion captioner."""

from typing import Any

import numpy as np
import torch

from captionlab import runtime
from captionlab.checkpoints import Checkpoint
from captionlab.config import Denoiser, Encoder
from captionlab.data.manifest import Pairs
from captionlab.diffusion.model import DiffusionCaptioner
from captionlab.diffusion.vocabulary import Vocabulary
from captionlab.encoders.standardise import Standardise
from captionlab.encoders.store import Features
from captionlab.training import Batch, Examples, fit


def train_captioner(
    settings: Denoiser,
    encoder: Encoder,
    has_classifier: bool,
    features: Features,
    train: Pairs,
    val: Pairs,
    seed: int,
    checkpoint: Checkpoint | None = None,
) -> tuple[DiffusionCaptioner, list[dict[str, Any]]]:
    vocabulary = Vocabulary.learn((caption.as_py() for caption in train.captions), settings.vocabulary)
    runtime.seed(seed, "diffusion")
    model = DiffusionCaptioner(settings, encoder, features.width, vocabulary, has_classifier)
    model.standardise.fit(torch.from_numpy(features[train.sample(Standardise.SAMPLE, seed).rows]))

    def examples(pairs: Pairs) -> Examples:
        def collate(index: np.ndarray) -> Batch:
            jitter, noise = torch.randn(2, len(index), settings.length, settings.embedding)
            return {
                "tokens": vocabulary.encode(pairs.texts(index), settings.length),
                "features": torch.from_numpy(features[pairs.rows[index]]),
                "t": torch.randint(1, settings.timesteps + 1, (len(index),)),
                "jitter": jitter,
                "noise": noise,
            }

        return Examples(len(pairs), collate)

    history = fit(
        model,
        lambda batch: model.loss(**batch),
        examples(train),
        settings,
        label="denoiser",
        seed=seed,
        validation=examples(val),
        checkpoint=checkpoint,
    )
    return model, history
