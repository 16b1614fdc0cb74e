"""A dataset's pictures, each read only when it is looked at."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL.Image import Image

from captionlab.data import pictures
from captionlab.data.manifest import Manifest


class Place(NamedTuple):
    folder: Path
    file: str
    offset: int
    size: int
    digest: bytes  # Of its content.


@dataclass
class Pictures(Sequence[Image]):
    """A slice or an array of indices gives `Pictures` again."""

    places: list[Place]

    @classmethod
    def of(cls, manifest: Manifest, folder: Path, rows: np.ndarray) -> Pictures:
        listed = manifest.table.select(Place._fields[1:]).take(np.asarray(rows, int))
        return cls([Place(folder, **row) for row in listed.to_pylist()])

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Pictures(self.places[index])
        if np.ndim(index):
            return Pictures([self.places[i] for i in index])
        folder, file, offset, size, _ = self.places[index]
        return pictures.decode(pictures.read_bytes(folder, file, offset, size), file)

    def __add__(self, other: Pictures) -> Pictures:
        return Pictures(self.places + other.places)


def places_of(keys: Iterable[Hashable]) -> list[list[int]]:
    """The places of equal keys."""
    places: dict[Hashable, list[int]] = {}
    for place, key in enumerate(keys):
        places.setdefault(key, []).append(place)
    return list(places.values())


def repeats(pictures: Sequence[Image]) -> list[list[int]]:
    """The places of each distinct picture."""
    if isinstance(pictures, Pictures):
        return places_of(place.digest for place in pictures.places)
    return places_of(map(id, list(pictures)))
