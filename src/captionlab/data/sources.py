"""A dataset on disk, listed as one table row an image. No picture or vector is read here."""

import re
import tarfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from captionlab.config import Source
from captionlab.data.annotations import Entry, coco_entries, karpathy_entries
from captionlab.data.ids import IMAGE_SUFFIXES
from captionlab.data.objects import one_side
from captionlab.data.pictures import find_pictures
from captionlab.data.remote import needed_files, split_of
from captionlab.data.tables import FILE_COLUMNS, ID_COLUMNS, read_table
from captionlab.errors import CaptionlabError
from captionlab.files import read_json, read_text
from captionlab.progress import track

SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "split": pa.string(),
        "captions": pa.list_(pa.large_string()),
        "file": pa.string(),
        "offset": pa.int64(),  # The first byte within a tar shard, or the row within a file of vectors.
        "size": pa.int64(),  # Bytes, or -1 for a whole file.
    }
)
SPLITS = {"": "train", "restval": "train", "training": "train", "valid": "val", "validation": "val", "dev": "val"}


@dataclass
class Listing:
    table: pa.Table
    incomplete: int  # Images without a caption, and captions without an image.


def _listing(rows: Iterable[tuple[str, str, list[str], str, int, int]]) -> Listing:
    every = [(*row[:2], [c for c in row[2] if c], *row[3:]) for row in rows]
    whole = [dict(zip(SCHEMA.names, row, strict=True)) for row in every if row[2] and row[3]]
    return Listing(pa.Table.from_pylist(whole, SCHEMA), len(every) - len(whole))


def _joined(parts: list[Listing]) -> Listing:
    return Listing(pa.concat_tables(part.table for part in parts), sum(part.incomplete for part in parts))


def _annotated(entries: list[Entry], images: str, path: Path) -> Listing:
    if repeated := [name for name, count in Counter(entry.id for entry in entries).items() if count > 1]:
        raise CaptionlabError(f"{path}: the image {repeated[0]!r} is listed more than once.")
    rows = []
    for entry in entries:
        split = SPLITS.get(name := entry.split.strip().lower(), name)
        if split not in ("train", "val", "test"):
            raise CaptionlabError(f"{path}: {entry.id!r} has the split {entry.split!r}; use train, val or test.")
        rows.append((entry.id, split, entry.captions, entry.file and str(PurePosixPath(images, entry.file)), 0, -1))
    return _listing(rows)


def _table_entries(path: Path) -> list[Entry]:
    entries: dict[str, Entry] = {}
    for row in read_table(path, (*FILE_COLUMNS, *ID_COLUMNS)):
        if row.image.startswith(("http://", "https://")):
            raise CaptionlabError(
                f"{path} lists addresses and holds no images. Either download them with img2dataset and use the "
                "format img2dataset or webdataset, or fetch CC3M's ready shards as the `subset` preset does."
            )
        name = row.image.replace("\\", "/")
        entry = entries.setdefault(name, Entry(name, [], name, row.split))
        if entry.split.strip().lower() != row.split.strip().lower():
            raise CaptionlabError(f"{row.where}: {name!r} is in both the splits {entry.split!r} and {row.split!r}.")
        entry.captions += row.captions
    return list(entries.values())


def _shard(folder: Path, name: str) -> Listing:
    """A WebDataset tar: members that share a name up to its first dot form one sample."""
    pictures: dict[str, tarfile.TarInfo] = {}
    captions: dict[str, str] = {}
    try:
        with tarfile.open(folder / name, "r:") as shard:
            for member in shard:
                parent, slash, base = member.name.rpartition("/")
                key = parent + slash + base.partition(".")[0]
                if not member.isfile() or base.startswith("."):
                    continue
                if base.lower().endswith(IMAGE_SUFFIXES):
                    pictures[key] = member
                elif base.endswith(".txt") and (stream := shard.extractfile(member)):
                    captions[key] = " ".join(stream.read().decode("utf-8-sig").split())
    except (tarfile.TarError, UnicodeDecodeError) as error:
        raise CaptionlabError(f"{folder / name} is not a whole, plain tar of UTF-8 captions: {error}.") from None
    stem, split = name.removesuffix(".tar"), split_of(name)
    found = _listing(
        (f"{stem}/{key}", split, [captions.get(key, "")], name, member.offset_data, member.size)
        for key, member in pictures.items()
    )
    return Listing(found.table, found.incomplete + len(captions.keys() - pictures.keys()))


def _loose_files(folder: Path) -> Listing:
    """img2dataset's `files` layout: `00000/000000001.jpg` beside `00000/000000001.txt`."""
    rows = []
    texts = set(folder.rglob("[!.]*.txt"))
    for path in track(find_pictures(folder), "listing"):
        name, text = path.relative_to(folder), path.with_suffix(".txt")
        caption = " ".join(read_text(text).split()) if text in texts else ""
        rows.append((name.as_posix(), split_of(name.parent.as_posix()), [caption], name.as_posix(), 0, -1))
    found = _listing(rows)
    paired = {(folder / row[0]).with_suffix(".txt") for row in rows}
    return Listing(found.table, found.incomplete + len(texts - paired))


def _vectors(folder: Path, width: int | None) -> Listing:
    """clip-retrieval's layout: `img_emb/img_emb_N.npy` beside `metadata/metadata_N.parquet`."""
    files = [*folder.glob("img_emb/img_emb_*.npy"), *folder.glob("metadata/metadata_*.parquet")]
    parts = []
    for number in sorted({re.sub(r".*_", "", path.stem) for path in files}, key=lambda n: (len(n), n)):
        name, metadata = f"img_emb/img_emb_{number}.npy", folder / f"metadata/metadata_{number}.parquet"
        try:
            vectors = np.load(folder / name, mmap_mode="r")
            table = pq.read_table(metadata, columns=["image_path", "caption"])
        except (ValueError, FileNotFoundError, EOFError) as error:
            raise CaptionlabError(f"Cannot pair {folder / name} with {metadata}: {error}") from None
        width = width or vectors.shape[-1]
        if vectors.shape != (len(table), width):
            raise CaptionlabError(
                f"{folder / name} has the shape {vectors.shape}, but {metadata.name} has {len(table)} rows "
                f"and the encoder gives {width} numbers an image."
            )
        count = len(table)
        captions = pc.utf8_trim_whitespace(table["caption"].cast(pa.large_string()).fill_null("")).combine_chunks()
        lists = pa.ListArray.from_arrays(np.arange(count + 1, dtype=np.int32), captions)
        ids = table["image_path"].cast(pa.string())
        columns = [ids, pa.repeat("train", count), lists, pa.repeat(name, count), np.arange(count), np.full(count, -1)]
        whole = pa.table(columns, schema=SCHEMA).filter(pc.not_equal(captions, ""))
        parts.append(Listing(whole, count - len(whole)))
    if not parts:
        raise CaptionlabError(f"{folder} holds no img_emb/img_emb_N.npy files.")
    found = _joined(parts)
    if pc.count_distinct(found.table["id"]).as_py() < len(found.table):
        raise CaptionlabError(f"{folder}: each row of the metadata needs an image_path of its own.")
    return found


def list_source(source: Source, folder: Path, width: int | None = None) -> Listing:
    """`width` is what the declared encoder gives, where that is known."""
    if source.objects:
        whole = list_source(source.changed(objects=None), folder)
        return Listing(one_side(whole.table, folder / source.objects.labels, source.objects.side), whole.incomplete)
    path = folder / (source.annotations or "dataset.json")
    if not folder.is_dir() or (source.annotations and not path.is_file()):
        raise CaptionlabError(f"{path if folder.is_dir() else folder} is missing. Check `data_root` and `path`.")
    match source.format:
        case "karpathy" | "scenes":
            return _annotated(karpathy_entries(read_json(path), path), source.images, path)
        case "coco":
            return _annotated(coco_entries(read_json(path), path), source.images, path)
        case "table":
            return _annotated(_table_entries(path), source.images, path)
        case "img2dataset":
            return _loose_files(folder)
        case "embeddings":
            return _vectors(folder, width)
        case "webdataset":
            # A study reads the shards that it would fetch, however many more the folder holds.
            names = [file.provides for file in needed_files(source) if file.provides.endswith(".tar")]
            names = names or sorted(p.relative_to(folder).as_posix() for p in folder.rglob("[!.]*.tar"))
            if not names:
                raise CaptionlabError(f"{folder} holds no .tar shards.")
            return _joined([_shard(folder, name) for name in track(names, "listing shards")])
