"""Seeded, disjoint test, validation, game and pretraining subsets."""

import hashlib
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from captionlab.config import Source
from captionlab.data import pictures
from captionlab.data.manifest import ROLES, read_vectors
from captionlab.data.sources import Listing
from captionlab.errors import CaptionlabError
from captionlab.progress import track

CHUNK = 8192


def plan_roles(name: str, source: Source, listing: Listing) -> dict[str, tuple[str, int | None]]:
    """The source's own split that each role draws from, and how many images (None for all that are left)."""
    counts = {row["values"]: row["counts"] for row in pc.value_counts(listing.table["split"]).to_pylist()}
    fallbacks = {"test": ("test", "val", "train"), "val": ("val", "train"), "game": ("mixed", "train")}
    plan = {}
    for role in ROLES:
        split = next((split for split in fallbacks.get(role, ()) if split in counts), "train")
        size, left = getattr(source, role), counts.get(split, 0)
        if size is None and role not in (split, "pretrain"):
            raise CaptionlabError(
                f"datasets.{name}.{role}: the dataset has no {role} split, so give a number of images."
            )
        if (1 if size is None else size) > left:
            raise CaptionlabError(
                f"datasets.{name}.{role}: {size or 'some'} images are wanted, but only {left} of the "
                f"dataset's {split} images are left for it."
            )
        counts[split] = left - (left if size is None else size)
        plan[role] = split, size
    return plan


def _digest(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=12).digest()


class _Splitter:
    """Deals one dataset's images to the roles, in seeded order, passing over any that cannot be used."""

    def __init__(self, name: str, source: Source, folder: Path, listing: Listing, seed: int, threads: int) -> None:
        self.name, self.source, self.folder, self.listing, self.threads = name, source, folder, listing, threads
        self.plan = plan_roles(name, source, listing)
        self.places = listing.table.select(["file", "offset", "size"]).combine_chunks()
        order = np.random.default_rng([seed, zlib.crc32(name.encode())]).permutation(len(listing.table))
        self.waiting = {
            split: order[np.asarray(pc.equal(listing.table["split"], split))[order]] for split, _ in self.plan.values()
        }
        self.dealt: dict[str, tuple[np.ndarray, pa.Array]] = {}
        self.unreadable: list[str] = []
        self.repeated = 0

    def _picture(self, place: dict[str, Any]) -> bytes | str:
        name = place["file"] + (f" at byte {place['offset']}" if place["size"] >= 0 else "")
        try:
            pictures.check(data := pictures.read_bytes(self.folder, **place), name)
        except OSError as error:
            return f"{name}: {error.strerror}."
        except CaptionlabError as error:
            return str(error)
        return _digest(data)

    def _inspect(self, rows: np.ndarray) -> list[bytes | str]:
        """Each image's digest, or why it cannot be used."""
        places = self.places.take(rows)
        if self.source.format != "embeddings":
            with ThreadPoolExecutor(self.threads) as pool:
                return list(pool.map(self._picture, places.to_pylist()))
        vectors = read_vectors(self.folder, places)
        sound = np.isfinite(vectors).all(1) & vectors.any(1)
        return [
            _digest(vector.tobytes()) if ok else f"{places['file'][i]}, row {places['offset'][i]}: zero or not finite."
            for i, (vector, ok) in enumerate(zip(vectors, sound, strict=True))
        ]

    def deal(self, role: str, seen: set[bytes]) -> None:
        split, size = self.plan[role]
        kept: list[int] = []
        digests: list[bytes] = []
        while len(self.waiting[split]) and (size is None or len(kept) < size):
            drawn, self.waiting[split] = np.split(self.waiting[split], [size - len(kept) if size else len(self.places)])
            drawn = np.sort(drawn)
            for start in track(range(0, len(drawn), CHUNK), f"checking {self.name} {role}"):
                rows = drawn[start : start + CHUNK]
                for row, found in zip(rows.tolist(), self._inspect(rows), strict=True):
                    if isinstance(found, str):
                        self.unreadable.append(found)
                    elif found in seen:
                        self.repeated += 1
                    else:
                        seen.add(found)
                        kept.append(row)
                        digests.append(found)
        self.dealt[role] = np.array(kept, np.int64), pa.array(digests, pa.binary(12))

    def finish(self) -> tuple[pa.Table, dict[str, Any]]:
        counts = {role: len(rows) for role, (rows, _) in self.dealt.items()}
        read = sum(counts.values()) + len(self.unreadable) + self.repeated
        if len(self.unreadable) > self.source.max_unreadable * read:
            raise CaptionlabError(
                f"{len(self.unreadable)} of {read} images of {self.name} in {self.folder} cannot be read, over "
                f"max_unreadable ({self.source.max_unreadable:.0%}). The first: {' '.join(self.unreadable[:3])}"
            )
        for role, (_, size) in self.plan.items():
            if counts[role] < (1 if size is None else size):
                raise CaptionlabError(
                    f"datasets.{self.name}.{role}: only {counts[role]} images are left, without the "
                    f"{len(self.unreadable)} unreadable and {self.repeated} repeated ones. Ask for fewer."
                )
        parts = [
            self.listing.table.drop_columns("split")
            .take(rows)
            .append_column("role", pa.repeat(role, len(rows)))
            .append_column("digest", digests)
            for role, (rows, digests) in self.dealt.items()
        ]
        summary = {
            "found": len(self.listing.table),
            "incomplete": self.listing.incomplete,
            "repeated": self.repeated,
            "unreadable": self.unreadable,
            "images": counts,
        }
        return pa.concat_tables(parts), summary


def split_datasets(
    datasets: dict[str, tuple[Source, Path, Listing]], seed: int, threads: int = 1
) -> dict[str, tuple[pa.Table, dict[str, Any]]]:
    """A manifest and a summary for each dataset.

    An image's bytes appear once in the whole study. Test images are dealt first, so a copy is dropped
    from training rather than from the test, and the test set does not move with the other sizes.
    """
    splitters = {name: _Splitter(name, *dataset, seed, threads) for name, dataset in datasets.items()}
    seen: set[bytes] = set()
    for role in ROLES:
        for splitter in splitters.values():
            splitter.deal(role, seen)
    return {name: splitter.finish() for name, splitter in splitters.items()}
