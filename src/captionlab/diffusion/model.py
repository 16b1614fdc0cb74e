"""The diffusion captioner and its losses (Eq. 1 and 4)."""

from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from captionlab import modelfiles
from captionlab.config import Denoiser, Encoder
from captionlab.diffusion.denoiser import Network
from captionlab.diffusion.process import Process
from captionlab.diffusion.vocabulary import Vocabulary
from captionlab.encoders.standardise import Standardise
from captionlab.files import read_json, write_json


class DiffusionCaptioner(nn.Module):
    """With `has_classifier` the denoiser never sees the image; without, it cross-attends to it."""

    def __init__(
        self, settings: Denoiser, encoder: Encoder, width: int, vocabulary: Vocabulary, has_classifier: bool
    ) -> None:
        super().__init__()
        self.settings, self.encoder, self.width, self.vocabulary = settings, encoder, width, vocabulary
        self.process = Process(settings.timesteps)
        self.standardise = Standardise(width)
        self.embedding = nn.Embedding(len(vocabulary.entries), settings.embedding)
        self.denoiser = Network(settings, None if has_classifier else width)
        self.classifier = nn.Linear(settings.embedding, width) if has_classifier else None

    def rounding_logits(self, x0: Tensor) -> Tensor:
        """p(w | x_0), tied to the embeddings: the nearest embedding has the largest logit."""
        table = self.embedding.weight
        return F.linear(x0, table, -table.square().sum(1) / 2)

    def classifier_error(self, x0: Tensor, image: Tensor) -> Tensor:
        """L_MSE of Eq. 4 [B]: the image feature regressed linearly on the predicted x_0, pooled over positions."""
        assert self.classifier is not None
        return (self.classifier(x0.mean(1)) - image).square().mean(1)

    def loss(self, tokens: Tensor, features: Tensor, t: Tensor, jitter: Tensor, noise: Tensor) -> Tensor:
        """Eq. 1, or Eq. 4 with a classifier, for each caption [B, L] at its own time t in 1..T."""
        image, embedded = self.standardise(features), self.embedding(tokens)
        x0 = embedded + (1 - self.process.alpha_bar[1]).sqrt() * jitter
        predicted = self.denoiser(self.process.add_noise(x0, t, noise), t, image)
        target = torch.where(t[:, None, None] == 1, embedded, x0)
        denoising = (predicted - target).square().mean((1, 2))
        prior = self.process.alpha_bar[-1] * x0.square().mean((1, 2))
        logits = self.rounding_logits(x0).float().flatten(0, 1)
        # Logits 60 nats down add nothing, and their denormal probabilities slow a CPU many times over.
        logits = logits.clamp_min(logits.detach().amax(1, keepdim=True) - 60)
        rounding = F.cross_entropy(logits, tokens.flatten(), reduction="none").view_as(tokens).mean(1)
        total = denoising + prior + rounding
        return total if self.classifier is None else total + self.classifier_error(predicted, image)

    def save(self, folder: Path) -> None:
        described = {
            "encoder": self.encoder.model_dump(),
            "width": self.width,
            "model": self.settings.model_dump(),
            "classifier": self.classifier is not None,
        }
        modelfiles.save(folder, "diffusion", described, self)
        write_json(folder / "vocabulary.json", self.vocabulary.entries)

    @classmethod
    def load(cls, folder: Path) -> "DiffusionCaptioner":
        stored, vocabulary = modelfiles.read_config(folder), Vocabulary(read_json(folder / "vocabulary.json"))
        settings, encoder = Denoiser(**stored["model"]), Encoder(**stored["encoder"])
        model = cls(settings, encoder, stored["width"], vocabulary, stored["classifier"])
        modelfiles.load_weights(folder, model)
        return model
