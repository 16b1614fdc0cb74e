"""The image tower that a setting names."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from PIL.Image import Image, Transpose

from captionlab.config import Encoder

# The symmetries of a square, but for leaving it as it is. The first few differ most from each other.
TURNS = [Transpose[name] for name in (
    "TRANSVERSE", "FLIP_LEFT_RIGHT", "ROTATE_90", "ROTATE_180", "TRANSPOSE", "FLIP_TOP_BOTTOM", "ROTATE_270"
)]  # fmt: skip


class ImageTower(Protocol):
    width: int

    def images(self, pictures: Sequence[Image], grid: int = 0) -> np.ndarray:
        """Unit vectors [N, width]; with a `grid`, [N, 1 + grid², width], the pooled vector first."""


def load_tower(encoder: Encoder) -> ImageTower:
    if encoder.pretrained:
        from captionlab.encoders.clip import Clip

        return Clip(encoder.model, encoder.pretrained)
    from captionlab.encoders.blip import Blip

    return Blip(encoder.model)


def encode(tower: ImageTower, encoder: Encoder, pictures: Sequence[Image]) -> np.ndarray:
    """Unit vectors [N, width], or with any patches [N, 1 + patches, width]. Each is the mean of its views."""
    options: dict[str, Any] = {"depths": encoder.depths} if encoder.depths else {}
    vectors = tower.images(pictures, encoder.grid, **options)
    for turn in TURNS[: encoder.views - 1]:
        vectors += tower.images([picture.transpose(turn) for picture in pictures], encoder.grid, **options)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True) if encoder.views > 1 else vectors
