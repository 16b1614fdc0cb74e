"""Resized or re-encoded copies of a picture. A perceptual hash proposes them, and their pixels decide."""

import numpy as np
from imagehash import phash
from PIL import Image
from scipy.ndimage import gaussian_filter

SIDE = 64
HASH_BITS = 12  # Of 64, that may differ.
MEAN_ERROR, WORST_ERROR = 4.5, 40  # In blurred colour values of 0 to 255: root mean square, and largest.
DETAIL_CORRELATION = 0.85


class Likeness:
    """What is kept of a picture to know it again."""

    def __init__(self, picture: Image.Image) -> None:
        thumbnail = picture.resize((SIDE, SIDE), Image.Resampling.LANCZOS)
        self.pixels = np.asarray(thumbnail)
        self.hash = np.packbits(phash(thumbnail).hash).view(np.uint64)[0]

    def _detail(self) -> np.ndarray:
        grey = self.pixels.mean(2)
        return np.asarray(gaussian_filter(grey, 1) - gaussian_filter(grey, 3)).ravel()

    def matches(self, other: Likeness) -> bool:
        """The colours must agree, and so must the detail, which is all that tells two ploughed fields apart."""
        difference = self.pixels.astype(np.float32) - other.pixels
        if np.abs(difference.mean((0, 1))).max() > 2 * MEAN_ERROR:
            return False
        blurred = gaussian_filter(difference, (1.5, 1.5, 0))
        if np.sqrt(np.square(blurred).mean()) > MEAN_ERROR or np.abs(blurred).max() > WORST_ERROR:
            return False
        ours, theirs = self._detail(), other._detail()
        return bool(ours @ theirs > DETAIL_CORRELATION * np.linalg.norm(ours) * np.linalg.norm(theirs) + 1e-6)


class Originals:
    """The pictures that later roles may hold no copy of."""

    def __init__(self) -> None:
        self.known: list[tuple[str, Likeness]] = []
        self.hashes = np.empty(0, np.uint64)

    def add(self, named: list[tuple[str, Likeness]]) -> None:
        self.known += named
        self.hashes = np.array([likeness.hash for _, likeness in self.known], np.uint64)

    def original_of(self, likeness: Likeness) -> str | None:
        near = np.flatnonzero(np.bitwise_count(self.hashes ^ likeness.hash) <= HASH_BITS)
        return next((self.known[i][0] for i in near if likeness.matches(self.known[i][1])), None)
