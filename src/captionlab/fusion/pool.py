"""The game's images: every dataset's game subset, without its captions."""

from pathlib import Path

import numpy as np

from captionlab.data.manifest import Manifest
from captionlab.encoders.store import Features


class Pool:
    """`manifests` follow the agents' order. `monitored` indexes the images on which play is recorded."""

    def __init__(self, agents: list[str], manifests: list[Path], monitored: int = 0) -> None:
        self.manifests = dict(zip(agents, map(Manifest, manifests), strict=True))
        self.ids = [f"{name}/{image}" for name, manifest in self.manifests.items() for image in manifest.ids("game")]
        self.monitored = self.sample(monitored)

    def sample(self, count: int) -> np.ndarray:
        return np.sort(np.random.default_rng(0).permutation(len(self.ids))[:count])

    def features(self, files: list[Path], share: float = 1.0) -> np.ndarray:
        """One agent's view [N, D] of a `share` of the images, from its feature file of each dataset."""
        parts = zip(self.manifests.values(), files, strict=True)
        every = np.concatenate([Features([file])[manifest.rows("game")] for manifest, file in parts])
        return every[self.sample(round(share * len(every)))]

    def memory(self, agent: str, files: list[Path], size: int, seed: int) -> tuple[np.ndarray, list[str]]:
        """What an agent brings to the game: the features and captions of some of its own pretraining pairs."""
        pairs = self.manifests[agent].pairs("pretrain").sample(size, seed)
        return Features(files)[pairs.rows], pairs.captions.to_pylist()
