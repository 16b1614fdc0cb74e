"""Caption tables as people save them: CSV, TSV, Flickr's text files and JSON Lines."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from captionlab.data.ids import IMAGE_SUFFIXES
from captionlab.errors import CaptionlabError
from captionlab.files import parse_json, read_text

FILE_COLUMNS = ("filename", "file", "imagepath", "imagefile", "imagename", "image", "img", "filepath", "path", "photo")
ID_COLUMNS = ("imageid", "cocoid", "imgid", *FILE_COLUMNS, "id", "key", "url", "imageurl")
CAPTION_COLUMNS = ("caption", "prediction", "candidate", "reference", "text", "sentence", "comment", "description")
CONTROLS = re.compile(
    r"\x1b\[[0-9;]*m|[\x00-\x1f\x7f\ud800-\udfff]"
)  # Terminal colours too, and half a pair of UTF-16.
HEADER_WITHIN = 20  # Rows that may stand above the header.


@dataclass
class Row:
    where: str
    image: str
    captions: list[str]
    split: str = ""


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def _columns(names: list[str], image_columns: tuple[str, ...]) -> tuple[int, list[int]] | None:
    """The image's column and the captions' columns (`caption`, `captions`, or `caption1`, `caption2`, ...)."""
    plain = [_plain(name) for name in names]
    image = next((plain.index(name) for name in image_columns if name in plain), None)
    for wanted in CAPTION_COLUMNS:
        captions = [i for i, name in enumerate(plain) if re.fullmatch(rf"{wanted}(s|\d*)", name)]
        if captions and image is not None:
            return image, captions
    return None


def as_id(value: Any, where: str) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float) or not str(value).strip():
        raise CaptionlabError(f"{where}: {value!r} is not an image id or file name.")
    return str(value).strip()


def as_captions(value: Any, where: str) -> list[str]:
    """A caption or a list of them, each as text or as an object with the text in `caption` or `raw`."""
    found: list[Any] = [
        v.get("caption", v.get("raw")) if isinstance(v, dict) else v
        for v in (value if isinstance(value, list) else [value])
    ]
    if not all(isinstance(caption, str) for caption in found):
        raise CaptionlabError(f"{where}: a caption must be text, not {str(value)[:80]}.")
    return [" ".join(CONTROLS.sub(" ", unicodedata.normalize("NFC", caption)).split()) for caption in found]


def record_row(record: Any, where: str, image_columns: tuple[str, ...] = ID_COLUMNS) -> Row:
    found = _columns(list(record), image_columns) if isinstance(record, dict) else None
    if found is None:
        raise CaptionlabError(f'{where}: expected an object with "image_id" and "caption", found {str(record)[:80]}.')
    values = list(record.values())
    captions = [caption for i in found[1] for caption in as_captions(values[i], where)]
    split = next((str(value) for key, value in record.items() if _plain(key) == "split" and value), "")
    return Row(where, as_id(values[found[0]], where), captions, split)


def _tab_cells(line: str) -> list[str]:
    """TSV has no quoting, so a quote is text; the exception is a cell that a spreadsheet had to quote."""
    cells = line.split("\t")
    whole = [re.fullmatch(r'"((?:[^"]|"")*)"', cell) for cell in cells]
    return [
        match[1].replace('""', '"') if match and (whole[0] or re.search(r'[",]', match[1])) else cell
        for cell, match in zip(cells, whole, strict=True)
    ]


def _cells(text: str, delimiter: str, path: Path, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    """Line numbers and cells of the rows that hold anything."""
    if delimiter == "\t":
        rows = ((number, _tab_cells(line)) for number, line in enumerate(text.split("\n"), 1))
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


def _layout(text: str, path: Path, image_columns: tuple[str, ...]) -> tuple[str, int, list[str]]:
    """The delimiter, the header's line (0 when there is none) and the column names."""
    head = "\n".join(text.lstrip("\n").split("\n", HEADER_WITHIN)[:HEADER_WITHIN])
    blank = len(text) - len(text.lstrip("\n"))
    for delimiter in "\t,;|":
        for number, cells in _cells(head, delimiter, path, strict=False):
            if _columns(cells, image_columns):
                return delimiter, number + blank, cells
    first = head.split("\n")[0]
    delimiter = "\t" if "\t" in first else min(",;", key=lambda d: (first + d).index(d))
    cells = next(_cells(head, delimiter, path, strict=False), (0, []))[1]
    if len([cell for cell in cells if cell.strip()]) != 2 or any(_plain(c) in image_columns for c in cells):
        raise CaptionlabError(
            f"{path}: no header row names an image column (image_id, image or file_name) and a caption column. "
            f"The file starts with {first[:80]!r}."
        )
    left, right = (cell.strip() for cell in cells[:2])
    caption_first = right.lower().startswith(("http://", "https://")) or right.lower().endswith(IMAGE_SUFFIXES)
    caption_first |= " " in left and right.isdigit()
    return delimiter, 0, ["caption", "image"] if caption_first else ["image", "caption"]


def _delimited_rows(text: str, path: Path, image_columns: tuple[str, ...]) -> Iterator[Row]:
    delimiter, header, names = _layout(text, path, image_columns)
    while not names[-1].strip():
        names.pop()
    image, captions = _columns(names, image_columns) or (0, [1])
    plain = [_plain(name) for name in names]
    for name in {plain[i] for i in (image, *captions)}:
        if plain.count(name) > 1:
            raise CaptionlabError(f"{path}, line {header}: the column {name!r} appears more than once.")
    for number, cells in _cells(text, delimiter, path):
        where = f"{path}, line {number}"
        if number <= header or [_plain(cell) for cell in cells[: len(names)]] == plain:
            continue
        if len(cells) <= max(image, captions[0]) or any(cell.strip() for cell in cells[len(names) :]):
            raise CaptionlabError(
                f"{where}: expected {len(names)} cells, found {len(cells)}: {delimiter.join(cells)[:80]!r}. "
                f"A caption that holds {delimiter!r} or a line break needs quotes, in a CSV file."
            )
        cells += [""] * (len(names) - len(cells))
        name = re.sub(r"(\.\w+)#\d+$", r"\1", as_id(cells[image], where))  # Flickr numbers captions: x.jpg#0
        split = cells[plain.index("split")] if "split" in plain else ""
        yield Row(where, name, as_captions([cells[i] for i in captions], where), split)


def read_table(path: Path, image_columns: tuple[str, ...] = ID_COLUMNS) -> list[Row]:
    """The first of `image_columns` that the table has names each row's image."""
    text = read_text(path)
    if path.suffix.lower() not in (".jsonl", ".ndjson"):
        return list(_delimited_rows(text, path, image_columns))
    lines = ((f"{path}, line {number}", line) for number, line in enumerate(text.split("\n"), 1) if line.strip())
    return [record_row(parse_json(line, where), where, image_columns) for where, line in lines]
