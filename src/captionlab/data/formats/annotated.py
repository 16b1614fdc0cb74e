"""Pictures that a caption file lists: Karpathy's JSON, COCO's annotations, or any table."""

import os
import posixpath
from pathlib import Path

import pyarrow as pa

from captionlab.config import Source
from captionlab.data import columns
from captionlab.data.annotations import Annotations, read_table, require_columns
from captionlab.data.format import Format
from captionlab.data.ids import Lookup, identity, without_roots
from captionlab.data.listing import Item, Listing
from captionlab.data.names import folder_split
from captionlab.data.pictures import find_pictures
from captionlab.data.table import Choices, Table
from captionlab.errors import CaptionlabError
from captionlab.registry import register

PROBED = 20  # Rows that show whether a column names files that exist.


def _files(annotations: Annotations, images: Path) -> list[str]:
    """Each row's picture within `images`: by the column that names files there, or else by its id."""
    origin = annotations.table.origin
    local = {n: own for n, own in annotations.images.items() if not own[0].startswith(("http://", "https://"))}
    if not local:
        raise CaptionlabError(
            f"{origin} lists addresses and holds no images. Either download them with img2dataset and use the "
            "format img2dataset or webdataset, or fetch CC3M's ready shards as the `subset` preset does."
        )
    present = [n for n, own in local.items() if any(os.path.isfile(images / name) for name in own[:PROBED])]  # noqa: PTH113
    if len({tuple(local[name]) for name in present}) > 1 and not annotations.chosen:
        raise CaptionlabError(
            f"{origin}: the pictures could be the column {present[0]!r} or the column {present[1]!r}, and they "
            "differ. Name one with id_column."
        )
    if named := present or [name for name, own in local.items() if columns.holds_files(own)]:
        return local[named[0]]
    lookup = Lookup(2 * (path.relative_to(images).as_posix(),) for path in find_pictures(images))
    return [lookup.find(name) or name for name in annotations.ids]


def _folder_splits(files: list[str], images: Path) -> list[str]:
    """By the folders within the dataset, unless that would leave nothing to train on."""
    root = f"{images.absolute().as_posix()}/"
    within = (name.removeprefix(root) for name in files)
    found = [(None if name.startswith(("/", "..")) else folder_split(name)) or "train" for name in within]
    return found if "train" in found else ["train"] * len(files)


def _categories(table: Table, named: str | None) -> list[str]:
    """Each row's, or none if the table has no such column."""
    found = columns.named(table, named or "category")
    if named and not found:
        raise CaptionlabError(f"There is no column {named!r}: {table.origin} has {list(table.columns)[:12]}.")
    return ["" if value is None else str(value).strip() for value in table.columns[found[0]]] if found else []


def list_annotated(source: Source, folder: Path) -> Listing:
    choices = Choices(source.id_column, source.caption_column, source.split_column, source.language)
    table = read_table(folder / (source.annotations or "dataset.json"), choices)
    require_columns([table], choices)
    annotations = Annotations.of(table, choices, "references")
    files = _files(annotations, folder / source.images)
    ids = without_roots(files if source.format == "table" and not annotations.chosen else annotations.ids)
    splits = columns.splits(table, choices) or _folder_splits(files, folder / source.images)
    items: dict[str, Item] = {}
    for row, (name, file, split) in enumerate(zip(ids, files, splits, strict=True)):
        file = file and posixpath.normpath(posixpath.join(source.images, file))
        item = items.setdefault(identity(name), Item(name, [], file, split))
        if item.split != split:
            raise CaptionlabError(f"{table.where(row)}: {name!r} is in both the splits {item.split!r} and {split!r}.")
        item.captions += annotations.captions[row]
    listing = Listing.of(items.values())
    if categories := _categories(table, source.category_column):
        first = dict(zip(map(identity, reversed(ids)), reversed(categories), strict=True))
        own = [first[identity(name)] for name in listing.table["id"].to_pylist()]
        listing.table = listing.table.append_column("category", pa.array(own, pa.string()))
    listing.notes = [note.replace(table.origin, source.annotations or "") for note in annotations.notes]
    return listing


@register("table")
class CaptionTable(Format):
    needs = ("path", "annotations")
    takes = ("images", "id_column", "caption_column", "split_column", "category_column", "objects", "download")

    @classmethod
    def listing(cls, source: Source, folder: Path, width: int | None) -> Listing:
        return list_annotated(source, folder)


@register("karpathy")
class Karpathy(CaptionTable):
    pass


@register("coco")
class Coco(CaptionTable):
    pass
