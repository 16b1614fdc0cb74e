"""A dataset on disk, as one table row an image. No picture or vector is read to make it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import pyarrow as pa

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


@dataclass
class Item:
    id: str
    captions: list[str]
    file: str
    split: str = "train"
    offset: int = 0
    size: int = -1


@dataclass
class Listing:
    table: pa.Table
    incomplete: int = 0  # Images without a caption, and captions without an image.
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, items: Iterable[Item], incomplete: int = 0) -> Listing:
        every = [vars(item) | {"captions": list(filter(None, item.captions))} for item in items]
        whole = [row for row in every if row["captions"] and row["file"]]
        return cls(pa.Table.from_pylist(whole, SCHEMA), incomplete + len(every) - len(whole))

    @classmethod
    def joined(cls, parts: list[Listing]) -> Listing:
        return cls(pa.concat_tables(part.table for part in parts), sum(part.incomplete for part in parts))
