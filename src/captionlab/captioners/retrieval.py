"""The nearest-neighbour baseline (Devlin et al. 2015): the caption that the most alike training images agree on."""

from pathlib import Path
from typing import Any

lazy import numpy as np

from captionlab.captioners.protocol import Kind
from captionlab.config.base import Count, Section
from captionlab.files import read_json, write_json
from captionlab.registry import register
lazy from captionlab.captioners.task import Task
lazy from captionlab.text import words

QUERIES = 64  # Images compared with all training images at once.


def consensus(captions: list[str]) -> str:
    """The first of those whose words overlap most with the others', by Dice's coefficient."""
    sets = [set(words(caption)) for caption in captions]
    overlaps = [sum(2 * len(own & other) / max(1, len(own) + len(other)) for other in sets) for own in sets]
    return captions[int(np.argmax(np.round(overlaps, 9)))]


@register("retrieval")
class Retrieval(Kind):
    sampling = Section()  # It draws nothing.

    class Settings(Section):
        neighbours: Count = 1

    def __init__(self, vectors: np.ndarray, captions: list[list[str]], neighbours: int) -> None:
        self.vectors, self.captions, self.neighbours = vectors, captions, neighbours

    @classmethod
    def train(cls, task: Task) -> Retrieval:
        return cls(*task.examples(), task.settings.neighbours)

    @classmethod
    def load(cls, folder: Path) -> Retrieval:
        return cls(np.load(folder / "vectors.npy").astype(np.float32), **read_json(folder / "examples.json"))

    def save(self, folder: Path) -> None:
        np.save(folder / "vectors.npy", self.vectors.astype(np.float16))
        write_json(folder / "examples.json", {"captions": self.captions, "neighbours": self.neighbours})

    def caption(self, images: np.ndarray, sampling: Any) -> list[str]:
        said, count = [], min(self.neighbours, len(self.vectors))
        for start in range(0, len(images), QUERIES):
            for similarity in images[start : start + QUERIES] @ self.vectors.T:
                nearest = np.argpartition(-similarity, count - 1)[:count]
                nearest = nearest[np.argsort(-similarity[nearest], kind="stable")]
                said.append(consensus([caption for row in nearest for caption in self.captions[row]]))
        return said

    def learn(self, images: np.ndarray, captions: list[str]) -> None:
        unit = images / np.linalg.norm(images, axis=1, keepdims=True)
        self.vectors, self.captions = np.concatenate([self.vectors, unit]), self.captions + [[c] for c in captions]
