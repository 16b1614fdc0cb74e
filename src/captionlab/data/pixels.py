"""A dataset's pictures as small squares of pixels."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from captionlab.data import pictures
from captionlab.data.manifest import Manifest
from captionlab.progress import track


def read_pixels(manifest: Manifest, folder: Path, rows: np.ndarray, side: int) -> np.ndarray:
    """[N, side, side, 3] bytes: the central square of each row's picture, which is what CLIP sees of it."""
    distinct, order = np.unique(rows, return_inverse=True)
    pixels = np.empty((len(distinct), side, side, 3), np.uint8)
    for number, place in enumerate(track(manifest.places(distinct).to_pylist(), "reading pictures")):
        picture = pictures.decode(pictures.read_bytes(folder, **place), place["file"], side)
        pixels[number] = np.asarray(ImageOps.fit(picture, (side, side), Image.Resampling.BOX))
    return pixels[order]
