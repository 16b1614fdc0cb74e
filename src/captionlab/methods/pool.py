"""The game's images, which are every dataset's game subset without its captions, and an agent's memory."""

import numpy as np

from captionlab.captioners.task import Data, Task


class Pool:
    def __init__(self, data: list[Data]) -> None:
        self.data = data
        self.ids = [f"{own.name}/{image}" for own in data for image in own.manifest.ids("game")]

    def sample(self, count: int) -> np.ndarray:
        """Places in the pool: the same for every agent and method."""
        return np.sort(np.random.default_rng(0).permutation(len(self.ids))[:count])

    def features(self, share: float = 1.0) -> np.ndarray:
        """The vectors [N, D] of a `share` of the images."""
        every = np.concatenate([own.images(own.manifest.rows("game")) for own in self.data])
        return every[self.sample(round(share * len(every)))]


def memory_of(task: Task, size: int) -> tuple[np.ndarray, list[str]]:
    """What an agent brings to the game: the vectors and captions of some of its own pretraining pairs."""
    pairs = task.pairs("pretrain").sample(size, task.seed)
    return task.images(pairs.rows), pairs.captions.to_pylist()
