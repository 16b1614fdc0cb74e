"""The report: one page that needs no network."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from captionlab.report.grid import Grid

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


def render_page(**content: Any) -> str:
    loader = FileSystemLoader(Path(__file__).parent)
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return environment.get_template("page.html.j2").render(content)
