"""Image features on disk: float16 unit vectors in manifest order, memory-mapped from `.npy` shards."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np


class Features:
    def __init__(self, shards: Sequence[Path]) -> None:
        self.shards = [np.load(path, mmap_mode="r") for path in shards]
        self.starts = np.cumsum([0, *map(len, self.shards)])
        self.width: int = self.shards[0].shape[1]

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        """[N] manifest rows to [N, width] float32."""
        found = np.empty((len(rows), self.width), np.float32)
        owners = np.searchsorted(self.starts, rows, side="right") - 1
        for owner in np.unique(owners):
            found[owners == owner] = self.shards[owner][rows[owners == owner] - self.starts[owner]]
        return found
