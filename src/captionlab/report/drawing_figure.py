"""Test pictures above what a listener draws of them."""

import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

EXAMPLES = 8
ROWS = {
    "before": "Before\nthe game",
    "theta_frozen": "After, with the\npretrained θ",
    "after": "After\nthe game",
    "own_latent": "After, from the\nimage itself",
}


@dataclass
class Sheet:
    """What one listener draws of one split's images, from one speaker. Pictures are bytes [N, side, side, 3]."""

    listener: str
    speaker: str
    dataset: str
    split: str
    images: list[str]
    captions: dict[str, list[str]]  # Before and after the game.
    pictures: np.ndarray
    drawings: dict[str, np.ndarray]  # By the way that they were drawn.


def _panel(panel: Any, sheet: Sheet) -> None:
    rows: list[tuple[str, np.ndarray, list[str] | None]] = [("Picture", sheet.pictures, None)]
    rows += [(label, sheet.drawings[way], sheet.captions.get(way)) for way, label in ROWS.items()]
    cells = panel.subplots(len(rows), min(EXAMPLES, len(sheet.images)), squeeze=False)
    for line, (label, pictures, captions) in zip(cells, rows, strict=True):
        line[0].set_ylabel(label, rotation=0, ha="right", va="center", fontsize=9)
        for number, axes in enumerate(line):
            axes.imshow(pictures[number], interpolation="nearest")
            axes.set(xticks=[], yticks=[])
            if captions:
                axes.set_xlabel(textwrap.fill(captions[number], 16, max_lines=3), fontsize=7, parse_math=False)
    panel.suptitle(f"{sheet.listener} draws {sheet.dataset}'s test images from {sheet.speaker}'s captions", fontsize=11)


def drawings_figure(sheets: list[Sheet], path: Path) -> None:
    """The first images of each sheet, whatever came of them."""
    figure = Figure(figsize=(9, 6 * len(sheets)), layout="constrained")
    for panel, sheet in zip(figure.subfigures(len(sheets), squeeze=False)[:, 0], sheets, strict=True):
        _panel(panel, sheet)
    figure.savefig(path, dpi=110)
