"""A caption file as columns, whatever its format. Nothing here knows which column is which."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Choices:
    """What the user has said of a file's columns. A file that lacks a named column is read without it."""

    id_column: str | None = None
    caption_column: str | None = None
    split_column: str | None = None
    language: str | None = None


@dataclass
class Table:
    """A nested field's column is named by its path, as `en.caption`. A cell that a row lacks is None."""

    origin: str
    places: list[str] = field(default_factory=list)  # Each row's, as "line 3".
    columns: dict[str, list[Any]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    flagged: int = 0  # Captions left out because the file marks them as bad.
    headed: bool = True  # Whether the columns' names are the file's own.

    def where(self, row: int) -> str:
        return f"{self.origin}, {self.places[row]}"

    def filled(self, rows: Iterable[tuple[str, dict[str, Any]]]) -> Table:
        places, records = [], []
        for place, record in rows:
            places.append(place)
            records.append(record)
        self.places = places
        self.columns = {name: [record.get(name) for record in records] for name in {**record for record in records}}
        return self
