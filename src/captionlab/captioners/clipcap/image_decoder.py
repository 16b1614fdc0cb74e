"""The image decoder θ (Eq. 3): p(o | z, θ) is a Gaussian over pixels, whose mean an MLP draws from z."""

import numpy as np
import torch
from torch import Tensor, nn

from captionlab.captioners.clipcap.settings import Drawing

WHITE = 255


class ImageDecoder(nn.Module):
    def __init__(self, width: int, settings: Drawing) -> None:
        super().__init__()
        self.settings, hidden = settings, settings.hidden
        self.body = nn.Sequential(nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, hidden), nn.GELU())
        self.head = nn.Linear(hidden, settings.side**2 * 3)

    @torch.no_grad()
    def start_from(self, pixels: np.ndarray) -> None:
        """Draw the mean of these pictures [N, side, side, 3], whatever z is."""
        self.head.weight.zero_()
        self.head.bias.copy_(torch.from_numpy(pixels.mean(0).ravel() / WHITE))

    def forward(self, z: Tensor) -> Tensor:
        """h_θ: latents [B, D] to the Gaussian's mean [B, side, side, 3], where black is 0 and white is 1."""
        return self.head(self.body(z)).float().unflatten(1, (self.settings.side, self.settings.side, 3))

    def loss(self, z: Tensor, pixels: Tensor) -> Tensor:
        """-log p(o | z, θ) a value [B], for pictures of bytes. The variance is 1/2, and the constant is left out."""
        return (self(z) - pixels / WHITE).square().flatten(1).mean(1)

    @torch.no_grad()
    def draw(self, z: Tensor) -> np.ndarray:
        """The likeliest pictures [N, side, side, 3], as bytes."""
        return (WHITE * self(z).clamp(0, 1)).round().byte().cpu().numpy()
