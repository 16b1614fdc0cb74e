"""The report's pictures: test images with every system's caption, and game images with every turn."""

import base64
import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from captionlab.data import pictures
from captionlab.data.manifest import Manifest
from captionlab.report.results import Results, featured, select
from captionlab.text import words

GALLERY_IMAGES, REPLAYED_IMAGES, THUMBNAIL = 100, 3, 176  # The first two for each dataset.


def data_uri(data: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


@dataclass
class Thumbnails:
    """One dataset's images."""

    manifest: Manifest
    folder: Path

    def thumbnail(self, role: str, image: str) -> str | None:
        """None for a dataset of vectors."""
        row = self.manifest.rows(role)[[self.manifest.ids(role).index(image)]]
        (place,) = self.manifest.places(row).to_pylist()
        if place["file"].endswith(".npy"):
            return None
        picture = pictures.decode(pictures.read_bytes(self.folder, **place), image)
        picture.thumbnail((THUMBNAIL, THUMBNAIL))
        picture.save(stream := io.BytesIO(), "JPEG", quality=60, optimize=True)
        return data_uri(stream.getvalue(), "jpeg")


def _marked(caption: str, known: set[str] | None) -> list[tuple[str, bool]]:
    """The caption in pieces, each with whether it is a word outside `known`."""
    pieces: list[tuple[str, bool]] = []
    for piece in re.split(r"(\s+)", caption):
        new = known is not None and not known.issuperset(words(piece))
        if pieces and not (new or pieces[-1][1]):
            piece = pieces.pop()[0] + piece
        pieces.append((piece, new))
    return pieces


def gallery(results: Results, datasets: dict[str, Thumbnails], known: dict[str, set[str]]) -> list[dict[str, Any]]:
    tested = featured(select(results.scores, split="test"))
    if tested.empty:
        return []
    said = select(tested, seed=tested["seed"].iloc[0])
    return [
        {
            "name": f"{dataset}/{image}",
            "picture": own.thumbnail("test", image),
            "references": references,
            "captions": [
                (row.system, _marked(row.caption, known.get(row.agent)))
                for row in select(said, dataset=dataset, image=image).itertuples()
            ],
        }
        for dataset, own in datasets.items()
        for image, references in list(own.manifest.references("test").items())[:GALLERY_IMAGES]
    ]


def replays(results: Results, datasets: dict[str, Thumbnails], known: dict[str, set[str]]) -> list[dict[str, Any]]:
    if results.turns.empty:
        return []
    turns = select(results.turns, seed=results.turns["seed"][0])
    images = turns["image"].unique()
    return [
        {
            "name": name,
            "picture": own.thumbnail("game", name.removeprefix(f"{dataset}/")),
            "turns": [
                turn | {part: _marked(turn[part], known[turn["listener"]]) for part in ("own", "proposal")}
                for turn in select(turns, image=name).to_dict("records")
            ],
        }
        for dataset, own in datasets.items()
        for name in [image for image in images if image.startswith(f"{dataset}/")][:REPLAYED_IMAGES]
    ]
