"""Rows of cells as people save them: CSV, TSV, Flickr's text files and spreadsheets."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from captionlab.data.ids import is_picture
from captionlab.data.names import CAPTION, LABEL, names_caption, names_image, names_key, plain
from captionlab.data.table import Choices, Table
from captionlab.errors import CaptionlabError
from captionlab.files import read_text

HEADER_WITHIN = 20  # Rows that may stand above the header.
Line = tuple[int, list[str]]


def _tab_cells(line: str) -> list[str]:
    """TSV has no quoting, so a quote is text; the exception is a cell that a spreadsheet had to quote."""
    cells = line.split("\t")
    if '"' not in line:
        return cells
    whole = [re.fullmatch(r'"((?:[^"]|"")*)"', cell) for cell in cells]
    return [
        match[1].replace('""', '"') if match and (whole[0] or re.search(r'[",]', match[1])) else cell
        for cell, match in zip(cells, whole, strict=True)
    ]


def _ragged(rows: list[Line]) -> int:
    """How many rows have another number of cells than most have."""
    widths = Counter(len(cells) for _, cells in rows if any(cells))
    return widths.total() - max(widths.values(), default=0)


def _tab_rows(text: str) -> list[Line]:
    """One a line, unless that leaves rows ragged which are whole when quotes may hold tabs and line breaks."""
    rows = [(number, _tab_cells(line)) for number, line in enumerate(text.split("\n"), 1)]
    if '"' not in text or not (ragged := _ragged(rows)):
        return rows
    reader = csv.reader(io.StringIO(text), delimiter="\t", strict=True)
    try:
        quoted = [(reader.line_num, cells) for cells in reader]
    except csv.Error:
        return rows
    return quoted if _ragged(quoted) < ragged else rows


def _lines(text: str, delimiter: str, path: Path, strict: bool = True) -> Iterator[Line]:
    """Line numbers and cells of the rows that hold anything."""
    rows: Iterable[Line]
    if delimiter == "\t":
        rows = _tab_rows(text)
    else:
        lines = io.StringIO(re.sub(r'"[ \t]+$', '"', text, flags=re.MULTILINE))
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
        rows = ((reader.line_num, cells) for cells in reader)
    last = 0
    try:
        for last, cells in rows:
            if any(cell.strip() for cell in cells):
                yield last, cells
    except csv.Error as error:
        raise CaptionlabError(
            f'{path}, line {last + 1}: {error}. In CSV, a caption with a quote is written "like ""this"" one".'
        ) from None


def header_evidence(cells: Iterable[str], choices: Choices) -> int:
    """2 for a row that names an image column and a caption column, 1 for a row that names either, and else 0."""
    names = [cell.strip() for cell in cells if cell.strip()]
    if len(names) < 2 or any(map(is_picture, names)):
        return 0
    image = any(names_image(name) or names_key(name) or name == choices.id_column for name in names)
    caption = any(plain(name).removesuffix("s") in CAPTION | LABEL or name == choices.caption_column for name in names)
    if image and not caption:  # A longer name, such as "Model's caption", could as well be a caption itself.
        caption = any(map(names_caption, names))
    elif caption and any(name.isdigit() for name in names):
        return 0
    return image + caption


def _header(lines: Iterable[Line], choices: Choices) -> tuple[int, Line]:
    """The evidence for the likeliest header, and its line."""
    return max(((header_evidence(line[1], choices), line) for line in lines), key=lambda x: x[0], default=(0, (0, [])))


def _unnamed_columns(cells: list[str], origin: str) -> list[str]:
    if len([cell for cell in cells if cell.strip()]) != 2:
        raise CaptionlabError(
            f"{origin}: no header row names an image column (image_id, image or file_name) and a caption column. "
            f"The first row is {cells!r:.80}. Name them with --id-column and --caption-column, or in a dataset "
            "with id_column and caption_column."
        )
    left, right = (cell.strip() for cell in cells[:2])
    caption_first = right.lower().startswith(("http://", "https://")) or is_picture(right)
    return ["caption", "image"] if caption_first or (" " in left and right.isdigit()) else ["image", "caption"]


def _mended(cells: list[str], above: list[str]) -> list[str] | None:
    """A row that lost the delimiter after a number, as a line of Flickr30k's results.csv did."""
    for i, (cell, upper) in enumerate(zip(cells, above, strict=False)):
        if upper.strip().isdigit() and (parts := re.fullmatch(r"\s*(\d+)\s+(\S.*)", cell)):
            return [*cells[:i], *parts.groups(), *cells[i + 1 :]]
    return None


def _has_unknown_header(lines: list[Line]) -> bool:
    """Whether the first row is only words, in any language, above rows that each name a picture's file."""
    first, *others = (cells for _, cells in lines[:HEADER_WITHIN])
    names_file = [any(is_picture(cell.strip()) for cell in cells) for cells in others]
    return bool(others) and all(names_file) and not any(re.search(r"[\d.]", cell) for cell in first)


def _table(origin: str, lines: list[Line], choices: Choices, unit: str) -> Table:
    evidence, (header, cells) = _header(lines[:HEADER_WITHIN], choices)
    if evidence == 1 and any(is_picture(c) for number, row in lines[:HEADER_WITHIN] if number < header for c in row):
        evidence = 0
    table = Table(origin, headed=bool(evidence))
    if not evidence and lines and _has_unknown_header(lines):
        header, cells = lines[0]
        table.notes.append(f"{origin}, {unit} {header} was read as the header")
        table.headed = len([cell for cell in lines[1][1] if cell.strip()]) != 2
        cells = cells if table.headed else _unnamed_columns(lines[1][1], origin)
    elif not evidence:
        header, cells = 0, _unnamed_columns(lines[0][1], origin) if lines else []
    names, above = [cell.strip() for cell in cells], list[str]()
    while names and not names[-1]:
        names.pop()
    for name in names:
        if (names_image(name) or names_key(name) or names_caption(name)) and [*map(plain, names)].count(
            plain(name)
        ) > 1:
            raise CaptionlabError(f"{origin}, {unit} {header}: the column {name!r} appears more than once.")
    rows, first = [], plain(names[0]) if names else ""
    for number, cells in lines:
        repeats_header = plain(cells[0]) == first and [*map(plain, cells[: len(names)])] == [*map(plain, names)]
        if number <= header or repeats_header:
            continue
        if any(cell.strip() for cell in cells[len(names) :]):
            raise CaptionlabError(
                f"{origin}, {unit} {number}: expected {len(names)} cells, found {len(cells)}: {cells!r:.80}. "
                "A caption that holds the delimiter or a line break needs quotes."
            )
        if len(cells) == len(names) - 1 and (mended := _mended(cells, above)):
            table.notes.append(f"{origin}, {unit} {number} lacks a delimiter, and was read as {mended!r:.200}")
            cells = mended
        rows.append((f"{unit} {number}", dict(zip(names, above := cells, strict=False))))
    return table.filled(rows)


def read_delimited(path: Path, choices: Choices) -> Table:
    text = read_text(path)
    head = "\n".join(text.lstrip("\n").split("\n", HEADER_WITHIN)[:HEADER_WITHIN])
    evidence = {d: _header(_lines(head, d, path, strict=False), choices)[0] for d in "\t,;|"}
    delimiter, first = max(evidence, key=evidence.__getitem__), head.split("\n")[0]
    if evidence[delimiter] < 2 and (delimiter not in first or not evidence[delimiter]):
        delimiter = "\t" if "\t" in first else min(",;|", key=lambda d: (first + d).index(d))
    return _table(str(path), list(_lines(text, delimiter, path)), choices, "line")


def _cell_text(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _sheet_cells(book: Any, name: str, has_merges: bool) -> list[list[object]]:
    """A cell that is merged down several rows, as an image's name beside its captions, is in each of them."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
    rows: list[list[object]] = sheet.to_python(skip_empty_area=False)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges if has_merges else ():
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    return rows


def read_workbook(path: Path, choices: Choices) -> Table:
    """The one sheet that holds captions."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        cells = {name: _sheet_cells(book, name, path.suffix.lower() != ".ods") for name in book.sheet_names}
    except CalamineError as error:
        raise CaptionlabError(f"{path} is not a readable spreadsheet: {error}.") from None
    sheets = {
        name: lines
        for name, rows in cells.items()
        if (lines := [(n, texts) for n, row in enumerate(rows, 1) if any(texts := [*map(_cell_text, row)])])
    }
    fitting = [name for name, lines in sheets.items() if _header(lines[:HEADER_WITHIN], choices)[0] == 2] or [*sheets]
    if len(fitting) > 1:
        raise CaptionlabError(f"{path} has captions in the sheets {fitting[0]!r} and {fitting[1]!r}. Save one alone.")
    return _table(str(path), sheets[fitting[0]] if fitting else [], choices, "row")
