"""The denoising network f, which every system of this package shares."""

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from captionlab.captioners.diffusion.settings import WordSettings


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key_value, self.out = (nn.Linear(width, n * width) for n in (1, 2, 1))

    def forward(self, x: Tensor, source: Tensor, visible: Tensor | None = None) -> Tensor:
        """Q from x [B, L, W], K and V from source [B, S, W]; `visible` broadcasts to [B, 1, L, S]."""
        q = self.query(x).unflatten(2, (self.heads, -1)).transpose(1, 2)
        k, v = self.key_value(source).unflatten(2, (2, self.heads, -1)).permute(2, 0, 3, 1, 4)
        # Captions are short enough that the plain products beat a CPU's fused kernel.
        scores = q @ k.mT / math.sqrt(q.shape[3])
        weights = (scores if visible is None else scores.masked_fill(~visible, -torch.inf)).softmax(3)
        return self.out((weights @ v).transpose(1, 2).flatten(2))


class Layer(nn.Module):
    """BERT's layer. `attends` adds section 3.4's cross-attention to the image."""

    def __init__(self, settings: WordSettings, attends: bool, prenorm: bool) -> None:
        super().__init__()
        width, self.prenorm = settings.width, prenorm
        self.attention = Attention(width, settings.heads)
        self.cross = Attention(width, settings.heads) if attends else None
        self.mlp = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2 + attends))
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, x: Tensor, image: Tensor | None = None, visible: Tensor | None = None) -> Tensor:
        parts: list[Callable[[Tensor], Tensor]] = [lambda h: self.attention(h, h, visible), self.mlp]
        if cross := self.cross:
            parts.insert(1, lambda h: cross(h, image))
        for part, norm in zip(parts, self.norms, strict=True):
            x = x + self.dropout(part(norm(x))) if self.prenorm else norm(x + self.dropout(part(x)))
        return x


class Convolution(nn.Module):
    """Depthwise, over a word and its two nearest neighbours; the two before it when `causal`."""

    def __init__(self, width: int, causal: bool) -> None:
        super().__init__()
        self.weight, self.padding = nn.Parameter(torch.randn(3, width) / 4), (2, 0) if causal else (1, 1)

    def forward(self, x: Tensor) -> Tensor:
        padded, length = F.pad(x, (0, 0, *self.padding)), x.shape[1]
        for offset, weight in enumerate(self.weight):
            x = torch.addcmul(x, padded[:, offset : offset + length], weight)
        return x


class Network(nn.Module):
    def __init__(
        self,
        settings: WordSettings,
        attends: bool,
        prenorm: bool = False,
        convolution: bool = False,
        causal: bool = False,
    ) -> None:
        super().__init__()
        width, self.causal = settings.width, causal
        self.position = nn.Parameter(torch.randn(settings.length, width) * (0.3 if prenorm else 1))
        self.before, self.after = (nn.LayerNorm(width), nn.Identity())[:: -1 if prenorm else 1]
        self.layers = nn.ModuleList(Layer(settings, attends, prenorm) for _ in range(settings.layers))
        self.convolutions = nn.ModuleList(Convolution(width, causal) for _ in range(settings.layers * convolution))

    def forward(self, x: Tensor, image: Tensor | None = None, real: Tensor | None = None) -> Tensor:
        """Word vectors [B, L, W] to the same. `image` is [B, S, W], and `real` [B, L] is false at padding."""
        length = x.shape[1]
        visible = None if real is None else real[:, None, None]
        if self.causal:
            visible = torch.ones(length, length, dtype=torch.bool, device=x.device).tril()
        x = self.before(x + self.position[:length])
        for number, layer in enumerate(self.layers):
            if self.convolutions:
                x = self.convolutions[number](x if real is None else x * real[:, :, None])
            x = layer(x, image, visible)
        return self.after(x)
