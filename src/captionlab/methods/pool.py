"""The game's images, which are every dataset's game subset without its captions, and an agent's memory."""

import numpy as np

from captionlab.captioners.task import Data, Task
from captionlab.data.album import Pictures
from captionlab.data.manifest import Pairs
lazy from captionlab.data.pixels import read_pixels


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

    def pictures(self, share: float = 1.0) -> Pictures:
        """The same images."""
        every = sum((own.pictures(own.manifest.rows("game")) for own in self.data), Pictures([]))
        return Pictures([every.places[place] for place in self.sample(round(share * len(every)))])


def _remembered(task: Task, size: int) -> Pairs:
    return task.pairs("pretrain").sample(size, task.seed)


def memory_of(task: Task, size: int) -> tuple[np.ndarray, list[str]]:
    """What an agent brings to the game: the vectors and captions of some of its own pretraining pairs."""
    pairs = _remembered(task, size)
    return task.images(pairs.rows), pairs.captions.to_pylist()


def pixels_of(task: Task, size: int, side: int) -> tuple[np.ndarray, np.ndarray]:
    """The pictures [N, side, side, 3] of the whole pool, and of the agent's memory."""
    pool = [read_pixels(data.manifest, data.folder, data.manifest.rows("game"), side) for data in task.pool_data]
    (own,) = task.data
    return np.concatenate(pool), read_pixels(own.manifest, own.folder, _remembered(task, size).rows, side)
