"""A dataset's manifest: one Parquet row an image, with its role in the study (docs/formats.md)."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from captionlab.text import words

ROLES = ("test", "val", "game", "pretrain")  # Rows are stored in this order.


@dataclass
class Pairs:
    """Image-caption pairs: caption `i` describes the image in manifest row `rows[i]`."""

    rows: np.ndarray
    captions: pa.Array

    def __len__(self) -> int:
        return len(self.rows)

    def texts(self, index: np.ndarray) -> list[str]:
        return list(self.captions.take(index).to_pylist())

    def lengths(self) -> np.ndarray:
        return np.asarray(pc.utf8_length(self.captions))

    def sample(self, count: int | None, seed: int) -> Pairs:
        """At most `count` pairs, drawn without replacement."""
        if count is None or count >= len(self):
            return self
        index = np.sort(np.random.default_rng(seed).choice(len(self), count, replace=False))
        return Pairs(self.rows[index], self.captions.take(index))


def read_vectors(folder: Path, places: pa.Table) -> np.ndarray:
    """The stored vectors [N, D] of rows that name a `.npy` file and a row in it."""
    files, offsets = places["file"].combine_chunks().dictionary_encode(), np.asarray(places["offset"])
    owners = np.asarray(files.indices)
    used = np.unique(owners)
    parts = [np.load(folder / files.dictionary[i].as_py(), mmap_mode="r")[offsets[owners == i]] for i in used]
    return np.concatenate(parts).astype(np.float32)[np.argsort(np.argsort(owners, kind="stable"))]


class Manifest:
    def __init__(self, path: Path) -> None:
        self.table = pq.read_table(path, read_dictionary=["file", "role"]).combine_chunks()

    def places(self, rows: np.ndarray) -> pa.Table:
        return self.table.select(["file", "offset", "size"]).take(rows)

    def rows(self, *roles: str) -> np.ndarray:
        return np.flatnonzero(np.asarray(pc.is_in(self.table["role"], pa.array(roles))))

    def ids(self, role: str) -> list[str]:
        return list(self.table["id"].take(self.rows(role)).to_pylist())

    def references(self, role: str) -> dict[str, list[str]]:
        return dict(zip(self.ids(role), self.table["captions"].take(self.rows(role)).to_pylist(), strict=True))

    def pretraining_words(self) -> set[str]:
        return {word for caption in self.pairs("pretrain").captions for word in words(caption.as_py())}

    def pairs(self, *roles: str) -> Pairs:
        rows = self.rows(*roles)
        captions = self.table["captions"].take(rows).combine_chunks()
        return Pairs(rows[np.asarray(pc.list_parent_indices(captions))], pc.list_flatten(captions))
