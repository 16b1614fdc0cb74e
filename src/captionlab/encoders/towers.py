"""The image tower that a setting names."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from PIL.Image import Image

from captionlab.config import Encoder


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
