"""What a kind is given to train on."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
lazy from PIL.Image import Image

from captionlab.config import Encoder
from captionlab.data.manifest import Manifest, Pairs
from captionlab.encoders.store import Features
lazy from captionlab.data.album import Pictures
lazy from captionlab.training.checkpoints import Checkpoint


@dataclass
class Data:
    """One dataset as a system sees it: as its encoder's vectors, or without `feature_files` as pictures."""

    name: str
    manifest: Manifest
    folder: Path
    feature_files: list[Path]
    language: str | None = None
    caption_files: dict[str, Path] = field(default_factory=dict)  # The vectors of its captions, by role.

    def pictures(self, rows: np.ndarray) -> Pictures:
        return Pictures.of(self.manifest, self.folder, rows)

    def picture(self, row: int) -> Image:
        found: Image = self.pictures(np.array([row]))[0]
        return found

    def images(self, rows: np.ndarray, patches: bool = False) -> Any:
        """What `caption` takes for these rows of the manifest."""
        return Features(self.feature_files, patches)[rows] if self.feature_files else list(self.pictures(rows))


@dataclass
class Task:
    """One system to train, with one seed. Rows count through the datasets' manifests, one after another."""

    settings: Any
    seed: int
    encoder: Encoder | None
    data: list[Data]  # What it learns from.
    needs: list[Path]  # The folders of the models that it starts from.
    agent: str | None
    pool_data: list[Data]  # For a fusion method: every agent's dataset, of which it may use the game's images.
    scratch: Path
    checkpoint_seconds: float
    records: dict[str, Any] = field(default_factory=dict)  # By name, a DataFrame or a list of rows.

    def checkpoint(self, name: str) -> Checkpoint:
        return Checkpoint(self.scratch / name, self.checkpoint_seconds)

    def features(self, patches: bool = False) -> Features:
        return Features([file for data in self.data for file in data.feature_files], patches)

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.cumsum([0, *(len(data.manifest.table) for data in self.data)])

    def pairs(self, *roles: str, each: int | None = None) -> Pairs:
        """The pairs of these roles, or a fixed sample of `each` from every dataset."""
        parts = [data.manifest.pairs(*roles).sample(each, 0) for data in self.data]
        rows = [part.rows + start for part, start in zip(parts, self._starts[:-1], strict=True)]
        return Pairs(np.concatenate(rows), pa.concat_arrays([part.captions for part in parts]))

    def pictures(self, rows: np.ndarray) -> Pictures:
        owners = np.searchsorted(self._starts, rows, side="right") - 1
        parts = [data.pictures(rows[owners == k] - self._starts[k]) for k, data in enumerate(self.data)]
        found: Pictures = sum(parts, Pictures([]))[np.argsort(np.argsort(owners, kind="stable"))]
        return found

    def images(self, rows: np.ndarray, patches: bool = False) -> Any:
        return self.features(patches)[rows] if self.encoder else list(self.pictures(rows))

    def some_rows(self, count: int | None, role: str) -> tuple[np.ndarray, list[list[str]]]:
        """A fixed sample of a role's images, which holds every smaller sample, and each one's captions."""
        rows, captions = [], []
        for data, start in zip(self.data, self._starts[:-1], strict=True):
            rows.append(own := data.manifest.rows(role) + start)
            captions.append(data.manifest.table["captions"].take(own - start).combine_chunks())
        chosen = np.sort(np.random.default_rng(0).permutation(sum(map(len, rows)))[:count])
        return np.concatenate(rows)[chosen], pa.concat_arrays(captions).take(chosen).to_pylist()

    def some_pictures(self, count: int | None, role: str) -> tuple[Pictures, list[list[str]]]:
        rows, captions = self.some_rows(count, role)
        return self.pictures(rows), captions

    def examples(self, split: str = "train", patches: bool = False) -> tuple[Any, list[list[str]]]:
        """All images of `train` or `val` at once, and each one's captions."""
        if split not in ("train", "val"):
            raise ValueError(f"A system learns from train and val, not from {split!r}.")
        pairs = self.pairs(*(["val"] if split == "val" else ["game", "pretrain"]))
        captions: dict[int, list[str]] = {}
        for row, caption in zip(pairs.rows.tolist(), pairs.captions.to_pylist(), strict=True):
            captions.setdefault(row, []).append(caption)
        return self.images(np.array(list(captions)), patches), list(captions.values())
