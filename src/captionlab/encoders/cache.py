"""Vectors that any of a user's studies has computed, by the content that they are of.

A folder holds one encoder's packs: `X.npy`, with a row for each key in `X.keys.npy`. Packs are only ever added,
so studies that run at once need no lock.
"""

from pathlib import Path
from uuid import uuid4

import numpy as np

from captionlab.files import atomic

BLOCK = 4096  # Rows copied at a time.


class VectorCache:
    def __init__(self, folder: Path, keys: np.ndarray) -> None:
        """`keys` [N] are byte strings: what each wanted row is the vector of."""
        self.folder, self.keys = folder, keys
        self.packs: list[np.ndarray] = []
        self.pack_of, self.row_of = np.full(len(keys), -1), np.zeros(len(keys), int)
        for path in sorted(folder.glob("[!.]*.keys.npy")):
            try:
                stored, pack = np.load(path), np.load(path.with_name(path.name.replace(".keys", "")), mmap_mode="r")
            except OSError, ValueError, EOFError:  # Half deleted: its rows are computed again.
                continue
            order = stored.argsort()
            rows = order[np.searchsorted(stored, keys, sorter=order).clip(max=len(stored) - 1)]
            if (found := (stored[rows] == keys) & (self.pack_of < 0)).any():
                self.pack_of[found], self.row_of[found] = len(self.packs), rows[found]
                self.packs.append(pack)

    @property
    def missing(self) -> np.ndarray:
        return np.flatnonzero(self.pack_of < 0)

    def new_pack(self) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder / f"{uuid4().hex}.npy"

    def add(self, pack: Path) -> None:
        """`pack` holds the vectors of the missing rows."""
        missing = self.missing
        with atomic(pack.with_suffix(".keys.npy")) as scratch:
            np.save(scratch, self.keys[missing])
        self.pack_of[missing], self.row_of[missing] = len(self.packs), np.arange(len(missing))
        self.packs.append(np.load(pack, mmap_mode="r"))

    def write(self, path: Path) -> None:
        """All wanted rows, in order. Plain writes report a full disk, where a memory map would crash."""
        first = self.packs[0]
        with path.open("wb") as stream:
            header = {"descr": first.dtype.str, "fortran_order": False, "shape": (len(self.keys), *first.shape[1:])}
            np.lib.format.write_array_header_1_0(stream, header)
            for start in range(0, len(self.keys), BLOCK):
                packs, rows = self.pack_of[start : start + BLOCK], self.row_of[start : start + BLOCK]
                block = np.empty((len(rows), *first.shape[1:]), first.dtype)
                for pack in np.unique(packs):
                    block[packs == pack] = self.packs[pack][rows[packs == pack]]
                stream.write(block.tobytes())
