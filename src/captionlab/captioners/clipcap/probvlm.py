"""ProbVLM (Upadhyay et al. 2023): adapters that turn a frozen vector into a generalised Gaussian."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from captionlab.encoders.standardise import Standardise

SHAPE_RANGE = (0.5, 3.0)
DISTANCE_FLOOR = 1e-6  # At zero distance the power has no gradient when the shape is under 1.


class GeneralisedGaussian(NamedTuple):
    """Independent dimensions, each with density β / (2 α Γ(1/β)) exp(-(|z - μ| / α)^β)."""

    mean: Tensor
    log_scale: Tensor
    shape: Tensor

    def log_prob(self, z: Tensor) -> Tensor:
        """[..., D] to [...]."""
        log_distance = (z - self.mean).abs().clamp_min(DISTANCE_FLOOR).log() - self.log_scale
        log_height = self.shape.log() - math.log(2) - self.log_scale - torch.lgamma(1 / self.shape)
        return (log_height - (self.shape * log_distance).exp()).sum(-1)

    def sample(self) -> Tensor:
        radius = torch.distributions.Gamma(1 / self.shape, 1.0).sample() ** (1 / self.shape)
        sign = torch.where(torch.rand_like(radius) < 0.5, -1.0, 1.0)
        return self.mean + sign * self.log_scale.exp() * radius


class ProbAdapter(nn.Module):
    """ψ for images or φ for captions: a residual MLP with a head for each parameter."""

    def __init__(self, width: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.standardise = Standardise(width)
        layers = nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU()
        self.body = nn.Sequential(*layers, nn.Dropout(dropout), nn.Linear(hidden, width))
        self.mean, self.log_scale, self.shape = (nn.Linear(width, width) for _ in range(3))
        # Start as plain CLIP, shrunk towards the centre. From random weights, an adapter learns nothing
        # of the directions that its own data lacks, and rejects every caption with a new word.
        for layer in (self.body[-1], self.mean, self.log_scale, self.shape):
            for parameter in layer.parameters():
                nn.init.zeros_(parameter)
        self.mean.weight.data.fill_diagonal_(0.5)

    def forward(self, vectors: Tensor) -> GeneralisedGaussian:
        x = self.standardise(vectors)
        hidden = x + self.body(x)
        low, high = SHAPE_RANGE
        shape = low + (high - low) * self.shape(hidden).float().sigmoid()
        return GeneralisedGaussian(self.mean(hidden).float(), self.log_scale(hidden).float(), shape)


class ProbVLM(nn.Module):
    def __init__(self, width: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.image, self.text = (ProbAdapter(width, hidden, dropout) for _ in range(2))

    def loss(self, images: Tensor, texts: Tensor, cross_weight: float) -> Tensor:
        """Intra- and cross-modal negative log-likelihood of paired vectors [B, D], a dimension."""
        of_image, of_text = self.image(images), self.text(texts)
        image, text = self.image.standardise(images), self.text.standardise(texts)
        intra = of_image.log_prob(image) + of_text.log_prob(text)
        cross = of_image.log_prob(text) + of_text.log_prob(image)
        return -(intra + cross_weight * cross) / images.shape[1]
