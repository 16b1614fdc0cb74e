"""The page's data: every test image with every system's caption, and some game images with every turn."""

import base64
import io
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from captionlab.data import pictures
from captionlab.data.manifest import Manifest
from captionlab.report.results import Results, select
from captionlab.text import words

THUMBNAILS, SIDE = 1000, 176  # In the whole gallery; more would make the page slow to open and to send.
REPLAYED_IMAGES = 6  # Of each dataset.
Marked = str | list[tuple[str, bool]]


def data_uri(data: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


@dataclass
class Thumbnails:
    """One dataset's images."""

    manifest: Manifest
    folder: Path

    @cached_property
    def _rows(self) -> dict[str, int]:
        rows = self.manifest.rows("test", "game")
        return dict(zip(self.manifest.table["id"].take(rows).to_pylist(), rows.tolist(), strict=True))

    @cached_property
    def categories(self) -> dict[str, str]:
        """Of the test images, if the dataset has any."""
        if "category" not in (table := self.manifest.table).column_names:
            return {}
        return dict(
            zip(self.manifest.ids("test"), table["category"].take(self.manifest.rows("test")).to_pylist(), strict=True)
        )

    def thumbnail(self, image: str) -> str | None:
        """None for a dataset of vectors."""
        (place,) = self.manifest.places(np.array([self._rows[image]])).to_pylist()
        if place["file"].endswith(".npy"):
            return None
        picture = pictures.decode(pictures.read_bytes(self.folder, **place), image, SIDE)
        picture.thumbnail((SIDE, SIDE))
        picture.save(stream := io.BytesIO(), "JPEG", quality=60, optimize=True)
        return data_uri(stream.getvalue(), "image/jpeg")


def _marked(caption: str, known: set[str] | None) -> Marked:
    """If it has a word outside `known`, the caption in pieces, each with whether it is such a word."""
    if known is None or known.issuperset(words(caption)):
        return caption
    return [(piece, not known.issuperset(words(piece))) for piece in re.split(r"(\s+)", caption)]


def _pictured(scores: pd.DataFrame, images: list[str], count: int) -> set[str]:
    """Half are those that are captioned worst, since errors are what a gallery is for; the rest are the first."""
    worst = scores.groupby("image")["cider"].mean().nsmallest(count // 2).index if "cider" in scores else []
    return set(list(dict.fromkeys([*worst, *images]))[:count])


def _system(rows: pd.DataFrame, images: list[str], known: dict[str, set[str]]) -> dict[str, Any]:
    """With its first seed."""
    own, vocabulary = (
        select(rows, seed=rows["seed"].iloc[0]).set_index("image").reindex(images),
        known.get(rows["agent"].iloc[0]),
    )
    scores = own["cider"].round(2) if "cider" in own else pd.Series(np.nan, images)
    return {
        "captions": [_marked(caption, vocabulary) for caption in own["caption"].fillna("")],
        "scores": [None if np.isnan(score) else score for score in scores],
    }


def gallery(results: Results, datasets: dict[str, Thumbnails], known: dict[str, set[str]]) -> list[dict[str, Any]]:
    """For each dataset, lists with an entry for each test image."""
    tested, found = select(results.scores, split="test"), []
    for name in (names := [name for name in datasets if name in set(tested.get("dataset", ()))]):
        own, scores = datasets[name], select(tested, dataset=name)
        references = own.manifest.references("test")
        pictured = _pictured(scores, images := list(references), THUMBNAILS // len(names))
        found.append(
            {
                "name": name,
                "images": images,
                "pictures": [own.thumbnail(image) if image in pictured else None for image in images],
                "references": list(references.values()),
                "groups": list(own.categories.values()),
                "systems": [
                    {"name": system} | _system(rows, images, known)
                    for system, rows in scores.groupby("system", sort=False)
                ],
            }
        )
    return found


def replays(results: Results, datasets: dict[str, Thumbnails], known: dict[str, set[str]]) -> list[dict[str, Any]]:
    if results.turns.empty:
        return []
    turns = select(results.turns, seed=results.turns["seed"][0])
    images, facts = (
        turns["image"].unique(),
        ["round", "attempt", "listener", "own", "proposal", "probability", "accepted"],
    )
    return [
        {
            "name": name,
            "picture": own.thumbnail(name.removeprefix(f"{dataset}/")),
            "turns": [
                turn | {part: _marked(turn[part], known[turn["listener"]]) for part in ("own", "proposal")}
                for turn in select(turns, image=name)[facts].to_dict("records")
            ],
        }
        for dataset, own in datasets.items()
        for name in [image for image in images if image.startswith(f"{dataset}/")][:REPLAYED_IMAGES]
    ]
