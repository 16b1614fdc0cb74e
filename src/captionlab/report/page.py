"""The report: one page that needs no network."""

import json
import re
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from captionlab.report.gallery import data_uri
from captionlab.report.grid import Grid, csv_text
from captionlab.report.terms import terms_in

MOST_LABELS = 3
NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")
MEASURED = re.compile(r"(\S+)(?: ±\S+)?\n\[(?P<low>\S+), (?P<high>\S+)\]")
USED = {"test": "Test", "val": "Validation", "game": "Game", "pretrain": "Pretraining"}
LEFT_OUT = ("merged", "unreadable", "repeated", "near_duplicates", "incomplete")


def data_grid(summaries: dict[str, Any]) -> Grid:
    """From the split's summary of each dataset."""
    rows = []
    for name, summary in summaries.items():
        left_out = [len(found) if isinstance(found, list) else found for found in map(summary.get, LEFT_OUT)]
        rows.append([name, *(f"{count:,}" for count in (*map(summary["images"].get, USED), *left_out))])
    header = ["Dataset", *USED.values(), *(key.replace("_", "-").capitalize() for key in LEFT_OUT)]
    return Grid("Images", header, rows, ["Counts of images. The last five columns were merged or left out."])


def label_columns(grid: Grid) -> int:
    """How many leading columns name a row. They are shown as one cell, which stays in sight."""

    def names(column: int) -> bool:
        return column not in grid.prose and not any(re.match(r"[-+]?\d", row[column]) for row in grid.rows)

    most = min(MOST_LABELS, len(grid.header) - 1)
    return next((column for column in range(1, most) if not names(column)), max(1, most))


def downloads(grid: Grid) -> dict[str, str]:
    """By suffix. In the CSV, a value with an interval takes three columns."""
    columns: list[tuple[str, list[str]]] = []
    for number, name in enumerate(grid.header):
        cells = [row[number] for row in grid.rows]
        found = [MEASURED.fullmatch(cell) for cell in cells]
        columns.append((name, [own[1] if own else cell for own, cell in zip(found, cells, strict=True)]))
        if any(found):
            columns += [(f"{name} {end}", [own[end] if own else "" for own in found]) for end in ("low", "high")]
    rows = [[float(cell) if NUMBER.fullmatch(cell) and cell[0] in "+-" else cell for cell in own] for _, own in columns]
    table = pd.DataFrame(zip(*rows, strict=True), columns=[name for name, _ in columns], dtype=object)
    texts = {"csv": ("text/csv", csv_text(table, None)), "tex": ("application/x-tex", grid.latex())}
    return {suffix: data_uri(text.encode(), kind) for suffix, (kind, text) in texts.items()}


def render_page(**content: Any) -> str:
    loader = FileSystemLoader(Path(__file__).parent)
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.globals |= {"label_columns": label_columns, "downloads": downloads, "terms_in": terms_in}
    settings = json.dumps(content["settings"], indent=1, ensure_ascii=False)
    saved = {"settings_text": settings, "settings_file": data_uri(settings.encode(), "application/yaml")}
    return environment.get_template("page.html.j2").render(content | saved)
