"""The dataset that a file or a folder holds, for a command that is given no settings."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from captionlab.config import Source
from captionlab.data.album import Pictures, Place
from captionlab.data.annotations import READERS
from captionlab.data.contents import content_digests
from captionlab.data.formats.samples import TEXT_SUFFIXES
from captionlab.data.ids import is_picture
from captionlab.data.shards import SHARD_SUFFIXES
from captionlab.data.sources import list_source
from captionlab.errors import CaptionlabError
from captionlab.files import files_below

TABLE_SUFFIXES = (*READERS, ".csv", ".tsv", ".txt", ".token")
TRIED = 20  # The largest files of a folder that might hold its captions.
PROBED = 50  # Rows that show whether a caption file's pictures are in a folder.
PLACE = "Put the file in their folder. `captionlab train` can also be given that folder, as --images."


@dataclass
class Found:
    settings: dict[str, Any]  # A dataset's, without sizes.
    table: pa.Table  # Its listing.

    @property
    def folder(self) -> Path:
        return Path(self.settings["path"])

    @property
    def holds_vectors(self) -> bool:
        return "encoder" in self.settings

    def split(self, name: str) -> pa.Table:
        return self.table.filter(pc.equal(self.table["split"], name))

    def digests(self, rows: pa.Table) -> list[bytes | None]:
        """None for a picture that cannot be read."""
        return list(content_digests(rows, self.folder, 1)[0].to_pylist())

    def sample(self, count: int) -> tuple[Pictures, list[list[str]]]:
        """Up to so many of its pictures, spread through it, with their captions."""
        rows = self.table.take(np.unique(np.linspace(0, len(self.table) - 1, count).astype(int)))
        sound = [(row, digest) for row, digest in zip(rows.to_pylist(), self.digests(rows), strict=True) if digest]
        places = [Place(self.folder, row["file"], row["offset"], row["size"], digest) for row, digest in sound]
        return Pictures(places), [row["captions"] for row, _ in sound]

    def pairs(self) -> set[tuple[Path, tuple[str, ...]]]:
        return {((self.folder / row["file"]).resolve(), tuple(row["captions"])) for row in self.table.to_pylist()}

    def __str__(self) -> str:
        file = self.settings.get("annotations")
        return str(self.folder / file) if file else f"the {self.settings['format']} files in {self.folder}"


def _read(folder: Path, form: str, **keys: Any) -> Found:
    settings = {"format": form, "path": str(folder)} | {key: value for key, value in keys.items() if value}
    source = Source(**settings | {"only": "pretrain"})
    return Found(settings, list_source(source, folder).table)


def _caption_file(file: Path, images: Path | None, columns: dict[str, Any]) -> Found:
    """Its pictures are in `images`, beside it, or in a folder that is beside it or beside its own."""
    found = _read(file.parent, "table", annotations=file.name, images=images and str(images), **columns)
    names = found.table["file"].take(np.linspace(0, len(found.table) - 1, PROBED).astype(int)) if found.table else []
    if not len(names):
        raise CaptionlabError(f"{file} pairs no picture with a caption.")

    def holds(folder: Path) -> bool:
        return 2 * sum((folder / name.as_py()).is_file() for name in names) >= len(names)

    if holds(file.parent):
        return found
    near = [] if images else sorted(filter(Path.is_dir, file.parent.iterdir()))
    if file.parent.name.lower() in ("annotations", "captions") and not images:
        near += [file.parents[1], *sorted(filter(Path.is_dir, file.parents[1].iterdir()))]
    match list(dict.fromkeys(folder.resolve() for folder in near if holds(folder))):
        case [folder]:
            return _caption_file(file, folder, columns)
        case [first, second, *_]:
            raise CaptionlabError(f"The pictures of {file} could be in {first} or in {second}. {PLACE}")
    where = images or f"{file.parent} or the folders there"
    raise CaptionlabError(f"Most pictures of {file}, such as {names[0]}, are not in {where}. {PLACE}")


def _readings(folder: Path, images: Path | None, columns: dict[str, Any]) -> Iterator[Found | CaptionlabError]:
    """Every way to read a folder as captioned pictures, and why each caption file that cannot serve fails."""
    files = files_below(folder)
    named = {key: value for key, value in columns.items() if key != "id_column"}
    if (folder / "img_emb").is_dir():
        yield _read(folder, "embeddings", encoder="clip", **named)
        return
    pictures = {name for file in files if is_picture(file.name) for name in (file, file.with_suffix(""))}
    if not pictures and any(file.name.lower().endswith(SHARD_SUFFIXES) for file in files):
        yield _read(folder, "webdataset", **columns)
        return
    beside = {file for file in files if {file.with_suffix(""), file.with_suffix("").with_suffix("")} & pictures}
    if any(file.suffix.lower() in TEXT_SUFFIXES for file in beside):
        yield _read(folder, "img2dataset", **named)
    near = (file for file in files if file.suffix.lower() in TABLE_SUFFIXES and folder in file.parents[:2])
    for file in heapq.nlargest(TRIED, (file for file in near if file not in beside), lambda file: file.stat().st_size):
        try:
            yield _caption_file(file, images, columns)
        except CaptionlabError as error:
            yield error


def recognise(data: Path, images: Path | None = None, captioned: bool = True, **columns: Any) -> Found:
    """`data` is absolute. Unless it must be `captioned`, a folder of plain pictures will do."""
    if not data.exists():
        raise CaptionlabError(f"{data} is missing.")
    if data.name.lower().endswith(SHARD_SUFFIXES):
        raise CaptionlabError(f"{data} is one shard. Give the folder that holds the shards.")
    if data.is_file():
        return _caption_file(data, images, columns)
    every = list(_readings(data, images, columns))
    if readings := [own for own in every if isinstance(own, Found) and len(own.table)]:
        if other := next((own for own in readings[1:] if own.pairs() != readings[0].pairs()), None):
            raise CaptionlabError(
                f"The captions of {data} could be {readings[0]} or {other}, and they differ. Give a caption file "
                "itself, or move the other away."
            )
        if images and "annotations" not in readings[0].settings:
            raise CaptionlabError(f"--images goes with a caption file, and {data} holds its own pictures.")
        return readings[0]
    faults = [str(own) for own in every if isinstance(own, CaptionlabError)]
    if not captioned and not faults and len((found := _read(data, "pictures")).table):
        return found
    raise CaptionlabError(
        "\n  ".join([f"{data} holds no {'captioned ' * (captioned or bool(faults))}pictures.", *faults[:5]])
    )


def recognise_pool(data: Path) -> Found:
    """A folder's pictures, whatever lies beside them; or else those of a dataset."""
    if data.is_dir() and len((found := _read(data, "pictures")).table):
        return found
    return recognise(data, captioned=False)
