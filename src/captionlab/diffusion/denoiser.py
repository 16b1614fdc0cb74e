"""The denoising network f: a BERT encoder that predicts x_0, with optional cross-attention to the image."""

import math

import torch
from torch import Tensor, nn

from captionlab.config import Denoiser


class Network(nn.Module):
    """`image_width` adds section 3.4's cross-attention: Q from x_t, K and V from the image."""

    def __init__(self, settings: Denoiser, image_width: int | None) -> None:
        super().__init__()
        width = self.width = settings.width
        self.project_in = nn.Sequential(nn.Linear(settings.embedding, width), nn.Tanh(), nn.Linear(width, width))
        self.time = nn.Sequential(nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width))
        self.position = nn.Parameter(torch.randn(settings.length, width))
        self.norm = nn.LayerNorm(width)
        self.project_image = nn.Linear(image_width, width) if image_width else None
        # BERT's layer is post-norm with GELU; torch's decoder layer is the same with cross-attention.
        layer = nn.TransformerDecoderLayer if image_width else nn.TransformerEncoderLayer
        self.layers = nn.ModuleList(
            layer(width, settings.heads, 4 * width, settings.dropout, "gelu", batch_first=True)
            for _ in range(settings.layers)
        )
        self.project_out = nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, settings.embedding))

    def forward(self, xt: Tensor, t: Tensor, image: Tensor) -> Tensor:
        """x_t [B, L, E], t [B] and image features [B, D] to the predicted x_0 [B, L, E]."""
        index = torch.arange(self.width, device=t.device)
        angles = t[:, None] * torch.exp(-math.log(10_000) * (index // 2 * 2) / self.width) + index % 2 * math.pi / 2
        hidden = self.norm(self.project_in(xt) + self.position + self.time(angles.sin())[:, None])
        context = () if self.project_image is None else (self.project_image(image)[:, None],)
        for layer in self.layers:
            hidden = layer(hidden, *context)
        return self.project_out(hidden).float()
