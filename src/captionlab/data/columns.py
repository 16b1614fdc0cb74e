"""Which of a table's columns hold the image, the captions and the split. Two readings that differ are refused."""

import re
from collections.abc import Iterable
from itertools import combinations
from typing import Any, Literal

from captionlab.data import names
from captionlab.data.cells import as_captions, as_id
from captionlab.data.ids import identity, is_picture
from captionlab.data.table import Choices, Table
from captionlab.errors import CaptionlabError
from captionlab.text import words

Side = Literal["candidates", "references"]
SAMPLE = 200  # Rows that show what a column holds.


def named(table: Table, column: str | None) -> list[str]:
    """The columns that a user's name stands for: itself in any spelling, or `caption1`, `caption2`, ..."""
    if not column or not table.headed:
        return []
    if column in table.columns:
        return [column]
    return [name for name in table.columns if names.plain(column) in (names.plain(name), _family(name))]


def _family(name: str) -> str:
    return names.plain(name).rstrip("0123456789")


def _sample(values: list[Any]) -> list[Any]:
    return [value for value in values[:: len(values) // SAMPLE + 1] if value not in (None, "", [])]


def _mostly(values: list[Any], test: Any) -> bool:
    sample = _sample(values)
    return 2 * sum(map(bool, map(test, sample))) > len(sample)


def holds_files(values: list[Any]) -> bool:
    return _mostly(values, lambda value: isinstance(value, str) and is_picture(value.partition("#")[0].strip()))


def _is_text(value: Any) -> bool:
    first = value[0] if isinstance(value, list | tuple) and value else value
    return isinstance(first, str) and not re.fullmatch(r"[-+\d.,\s]*|true|false", first.lower())


def _is_prose(name: str, values: list[Any]) -> bool:
    """Sentences that differ from row to row, whatever their column is called."""
    return (
        names.terms(name).isdisjoint(names.NOT_CAPTION)
        and _mostly(values, lambda v: isinstance(v, str) and " ".join(words(v)).count(" ") > 1 and _is_text(v))
        and _mostly(values, lambda v: not v.isascii() or " " in v.strip() if isinstance(v, str) else False)
        and (len(values) == 1 or len(set(map(str, _sample(values)))) > 1)
        and not holds_files(values)
    )


def _two_readings(table: Table, role: str, found: Iterable[str], option: str) -> CaptionlabError:
    first, second, *others = map(repr, found)
    return CaptionlabError(
        f"{table.origin}: the {role} could be the column {first} or the column {second}"
        f"{f' (or {", ".join(others[:4])})' if others else ''}, and they differ. "
        f"Name one with {option}."
    )


def _columns_are(table: Table) -> str:
    return f"Its columns are {', '.join(map(repr, list(table.columns)[:12]))}."


def caption_readings(table: Table, choices: Choices, side: Side, taken: Iterable[str] = ()) -> list[list[str]]:
    """Each reading is a column, or several that differ only by a number. `taken` columns have another role."""
    if chosen := named(table, choices.caption_column):
        return [chosen]
    free = {name: values for name, values in table.columns.items() if name not in taken}
    by_name = [name for name in free if names.names_caption(name)]
    found = [name for name in by_name if _mostly(free[name], _is_text)]
    prose = [name for name in free if name not in found and _is_prose(name, free[name])]
    if side == "candidates":  # A system's column may have any name, and stand beside the truth's.
        found += prose
    found = found or [name for name in free if names.names_caption(name, names.LABEL)] or by_name or prose
    # A column that is nearly empty holds remarks, and one of the other side's is not this side's.
    other_side = names.TRUE if side == "candidates" else names.PREDICTED
    filled = {name: sum(value not in (None, "", []) for value in free[name]) for name in found}
    families: dict[str, list[str]] = {}
    for name in found:
        families.setdefault(_family(name) if name in by_name else name, []).append(name)
    readings = list(families.values())
    for keep in (
        lambda own: 4 * filled[own[0]] > max(filled.values()) or names.plain(own[0]) == "caption",
        lambda own: names.terms(own[0]).isdisjoint(other_side),
        lambda own: choices.language in names.terms(own[0]),
    ):
        readings = list(filter(keep, readings)) or readings
    return readings


def _read_captions(table: Table, columns: list[str]) -> list[list[str]]:
    optional = len(columns) > 1 or "." in columns[0]  # A nested field may be absent, as a language's is.
    found = []
    for row, cells in enumerate(zip(*(table.columns[name] for name in columns), strict=True)):
        if cells[0] is None and not optional:
            raise CaptionlabError(f"{table.where(row)}: {columns[0]!r} is missing, and a caption must be text.")
        found.append([*as_captions(cell, table.where(row)) for cell in cells if cell is not None])
    return found


def captions(table: Table, readings: list[list[str]], option: str) -> list[list[str]]:
    """Each row's captions. `option` is how the user can choose a reading."""
    if not readings:
        raise CaptionlabError(f"{table.origin} has no column of captions. {_columns_are(table)} Name it with {option}.")
    cells = [[table.columns[name] for name in reading] for reading in readings]
    if any(own != cells[0] for own in cells):
        raise _two_readings(table, "captions", (reading[0] for reading in readings), option)
    return _read_captions(table, readings[0])


def _with_folders(table: Table, found: list[str]) -> dict[str, list[Any]]:
    """Where a path column holds only folders, as Karpathy's `filepath` does, they go before the file names."""
    columns = {name: table.columns[name] for name in found}
    files = [name for name in found if holds_files(columns[name])]
    for name in found:
        if files and name not in files and names.plain(name).endswith("path"):
            folders = columns.pop(name)
            columns[files[0]] = [f"{a}/{b}" if a and b else b for a, b in zip(folders, columns[files[0]], strict=True)]
    return columns


def _same_groups(first: list[str], second: list[str]) -> bool:
    pairs = {(identity(a), identity(b)) for a, b in set(zip(first, second, strict=True)) if a and b}
    return len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs})


def images(table: Table, choices: Choices, option: str) -> dict[str, list[str]]:
    """Every column that names each row's image, the one that serves as its id first."""
    single = [name for name, own in table.columns.items() if not _mostly(own, lambda v: isinstance(v, list))]
    single = [name for name in single if _sample(table.columns[name])]
    chosen, keys = named(table, choices.id_column)[:1], list(filter(names.names_key, single))
    found = list(filter(names.names_image, single))
    if not any(holds_files(table.columns[name]) for name in found):
        found += [name for name in single if name not in keys and holds_files(table.columns[name])]
    if not (chosen or found or keys):
        raise CaptionlabError(f"{table.origin} has no column of images. {_columns_are(table)} Name it with {option}.")

    def rank(name: str) -> tuple[bool, ...]:
        is_id = names.plain(name) in ("imageid", "cocoid")
        return name not in chosen, name in keys, not is_id, not holds_files(table.columns[name]), "url" in name.lower()

    cells = _with_folders(table, sorted({*chosen, *found, *keys}, key=lambda name: (rank(name), name)))
    first = next(iter(cells))
    columns = {
        name: [
            as_id(value, table.where(row)) if name == first or isinstance(value, str | int) and value != "" else ""
            for row, value in enumerate(values)
        ]
        for name, values in cells.items()
        if name == first or not _mostly(values, lambda value: isinstance(value, bool) or not str(value).strip())
    }
    rivals = [] if chosen else [name for name in columns if name in found] or [n for n in columns if "url" not in n]
    for one, other in combinations(rivals, 2):
        if not _same_groups(columns[one], columns[other]):
            raise _two_readings(table, "image", (one, other), option)
    return {name: own for name, own in columns.items() if name == first or _same_groups(columns[first], own)}


def splits(table: Table, choices: Choices) -> list[str] | None:
    """Each row's split, or None where the table gives none. A blank is training data."""
    readings = {}
    chosen = named(table, choices.split_column)[:1]
    for name in chosen or (n for n in table.columns if names.terms(n) & names.SPLIT_COLUMNS):
        given = ["" if value is None else str(value).strip() for value in table.columns[name]]
        meant = {value: names.split_named(value) for value in set(given) if value}
        if not any(meant.values()) and not chosen and (names.plain(name) != "split" or not meant):
            continue  # Such as a `set` of photographs.
        for row, value in enumerate(given):
            if value and not meant[value]:
                raise CaptionlabError(f"{table.where(row)}: {name!r} is {value!r}; a split is train, val or test.")
        readings[name] = [meant.get(value) or "train" for value in given]
    if len(set(map(tuple, readings.values()))) > 1:
        raise _two_readings(table, "split", readings, "split_column")
    return next(iter(readings.values()), None)
