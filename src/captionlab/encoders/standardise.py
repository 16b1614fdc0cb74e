"""Frozen features made fit for regression."""

import torch
from torch import Tensor, nn


class Standardise(nn.Module):
    """Centres vectors and gives them unit variance overall; one scale for all dimensions keeps angles."""

    mean: Tensor
    scale: Tensor
    SAMPLE = 20_000  # Vectors enough to estimate both.

    def __init__(self, shape: int | tuple[int, int]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("scale", torch.ones(()))

    def fit(self, vectors: Tensor) -> None:
        self.mean.copy_(vectors.mean(0))
        self.scale.copy_((vectors - vectors.mean(0)).std().clamp_min(1e-6))

    def forward(self, vectors: Tensor) -> Tensor:
        return (vectors - self.mean) / self.scale
