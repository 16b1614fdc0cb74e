"""Image features on disk: float16 unit vectors in manifest order, memory-mapped from `.npy` shards."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from captionlab.errors import CaptionlabError


class Features:
    """A shard is [N, D], or [N, 1 + patches, D] with the pooled vector first. Only `patches` reads the rest."""

    def __init__(self, shards: Sequence[Path], patches: bool = False) -> None:
        stored = (np.load(path, mmap_mode="r") for path in shards)
        self.shards = [shard[:, 0] if shard.ndim == 3 and not patches else shard for shard in stored]
        if patches and self.shards[0].ndim != 3:
            raise CaptionlabError("A model reads patches, and the study's encoder lacks its `grid` or `depths`.")
        self.starts = np.cumsum([0, *map(len, self.shards)])
        self.width: int = self.shards[0].shape[-1]

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        """[N] manifest rows to their features, in float32."""
        found = np.empty((len(rows), *self.shards[0].shape[1:]), np.float32)
        owners = np.searchsorted(self.starts, rows, side="right") - 1
        for owner in np.unique(owners):
            found[owners == owner] = self.shards[owner][rows[owners == owner] - self.starts[owner]]
        return found
