"""Files that pair images with captions, in any of the field's formats."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from captionlab.data import columns
from captionlab.data.names import FLAGS, terms
from captionlab.data.records import from_value, is_flag, read_json_table, read_parquet
from captionlab.data.sheets import read_delimited, read_workbook
from captionlab.data.table import Choices, Table
from captionlab.errors import CaptionlabError

Captions = str | PathLike[str] | Mapping[Any, str | list[str]]
READERS = {
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), read_json_table),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), read_workbook),
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
}
ID_OPTION = "--id-column, or a dataset's id_column"
CAPTION_OPTION = "--caption-column, or a dataset's caption_column"


def read_table(source: Captions, choices: Choices, origin: str = "") -> Table:
    """`origin` names a dictionary in messages."""
    if isinstance(source, Mapping):
        table = from_value(source, origin, choices)
    else:
        table = READERS.get(Path(source).suffix.lower(), read_delimited)(Path(source), choices)
    if not table.places:
        raise CaptionlabError(f"{table.origin} holds no captions.")
    return table


@dataclass
class Annotations:
    """A table's rows by their roles. An image may have several rows."""

    table: Table
    images: dict[str, list[str]]  # By column: each row's name for its image. The first column serves as the id.
    captions: list[list[str]]
    chosen: bool  # Whether the user named that column.

    @classmethod
    def of(cls, table: Table, choices: Choices, side: columns.Side, option: str = CAPTION_OPTION) -> Annotations:
        images = columns.images(table, choices, ID_OPTION)
        captions = columns.captions(table, columns.caption_readings(table, choices, side, images), option)
        if side == "references":
            flags = [name for name in table.columns if terms(name) & FLAGS]
            for row in {row for name in flags for row, v in enumerate(table.columns[name]) if is_flag(name, v)}:
                table.flagged += len(captions[row])
                captions[row] = []
        return cls(table, images, captions, bool(columns.named(table, choices.id_column)))

    @property
    def ids(self) -> list[str]:
        return next(iter(self.images.values()))

    @property
    def notes(self) -> list[str]:
        flagged = f"{self.table.origin}: {self.table.flagged} captions that it flags as bad were left out"
        return self.table.notes + ([flagged] if self.table.flagged else [])


def require_columns(tables: list[Table], choices: Choices) -> None:
    """A column that the user names must be in one of the files."""
    for column in (choices.id_column, choices.caption_column, choices.split_column):
        if column and not any(columns.named(table, column) for table in tables):
            have = "; ".join(f"{t.origin} has {list(t.columns)[:12] if t.headed else 'no header'}" for t in tables)
            raise CaptionlabError(f"There is no column {column!r}: {have}.")
