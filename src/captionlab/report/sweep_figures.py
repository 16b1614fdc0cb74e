"""The figures of the diffusion comparison."""

from itertools import zip_longest
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from captionlab.report.figures import BLUE, GREEN, ORANGE, PURPLE, save

STYLES = ((BLUE, "-", "o"), (ORANGE, "--", "^"), (GREEN, "-.", "s"), (PURPLE, ":", "D"))


def _curves(axes: Any, table: pd.DataFrame, setting: str, x: str, label: str) -> None:
    """CIDEr against the column `x`, as `setting` moves."""
    table = table[table["change"].str.match(f"none|{setting}:")].sort_values(setting, kind="stable")
    for (system, own), (colour, dash, marker) in zip(table.groupby("system"), STYLES, strict=True):
        errors = [own["value"] - own["low"], own["high"] - own["value"]]
        style = {"color": colour, "linestyle": dash, "marker": marker, "elinewidth": 0.5}
        axes.errorbar(own[x], own["value"], errors, label=system, **style)
    axes.set(xlabel=label, ylabel="CIDEr")


def steps_figure(table: pd.DataFrame, path: Path) -> None:
    figure = Figure(figsize=(9, 4), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    _curves(left, table, "steps", "steps", "Sampling steps")
    _curves(right, table.assign(ms=1000 * table["seconds"]), "steps", "ms", "Milliseconds a caption")
    figure.legend(*right.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    save(figure, path)


def diversity_figure(table: pd.DataFrame, path: Path) -> None:
    figure = Figure(figsize=(6, 4), layout="constrained")
    _curves(axes := figure.subplots(), table, "temperature", "self_bleu", "self-BLEU (lower is more diverse)")
    axes.legend(frameon=False)
    save(figure, path)


def emergence_figure(traces: dict[str, list[str]], path: Path) -> None:
    """`traces` holds each system's caption after each step."""
    figure = Figure(figsize=(9, 0.2 * sum(len(t) + 2 for t in traces.values())), layout="constrained")
    panels = figure.subplots(len(traces), height_ratios=[len(t) for t in traces.values()])
    for axes, (system, captions) in zip(panels, traces.items(), strict=True):
        rows = [caption.replace("UNK", "_").split() for caption in captions]
        for step, (before, now) in enumerate(zip([[], *rows], rows, strict=False), 1):
            for place, (old, word) in enumerate(zip_longest(before, now)):
                weight = "bold" if word != old else "normal"
                axes.text(place + 0.1, step, word or "", weight=weight, va="center", size=8, parse_math=False)
        axes.set(xlim=(0, max(1, *map(len, rows))), ylim=(len(rows) + 0.6, 0.4), xticks=[], ylabel="Step")
        axes.set_yticks(sorted({1, len(rows)}))
        axes.set_title(system, fontsize=10, loc="left")
    save(figure, path)
