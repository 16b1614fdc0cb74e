"""The figures. Series differ in marker or dash as well as in colour, which is Okabe and Ito's."""

import math
from collections import defaultdict
from itertools import cycle
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from captionlab.report.results import select

BLUE, ORANGE, GREEN, PURPLE = "#0072B2", "#D55E00", "#009E73", "#CC79A7"
MARKERS = "o^sDv"
CURVES = {
    ("mhcg", "held"): ("MHCG, held", BLUE, "-"),
    ("mhcg", "spoken"): ("MHCG, fresh", GREEN, ":"),
    ("finetune", "spoken"): ("Fine-tune, fresh", ORANGE, "--"),
}


def _band(axes: Any, rows: pd.DataFrame, label: str, colour: str, dash: str, marker: str) -> None:
    axes.plot(rows["round"], rows["value"], color=colour, linestyle=dash, marker=marker, markersize=4, label=label)
    axes.fill_between(rows["round"], rows["low"], rows["high"], color=colour, alpha=0.12, linewidth=0)
    axes.set_xlabel("Round")


def save(figure: Figure, path: Path) -> None:
    for axes in figure.axes:
        if axes.get_xlabel() in ("Round", "Epoch"):
            axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def likelihood_figure(table: pd.DataFrame, path: Path) -> None:
    figure = Figure(figsize=(9, 4.4), layout="constrained")
    titles = {"current": "Under each round's adapters (as in the paper)", "frozen": "Under the pretrained adapters"}
    for axes, (adapters, title) in zip(figure.subplots(1, 2, sharey=True), titles.items(), strict=True):
        for (method, kind), (label, colour, dash) in CURVES.items():
            for agent, marker in zip(table["agent"].unique(), cycle(MARKERS)):
                rows = select(table, adapters=adapters, method=method, kind=kind, agent=agent)
                _band(axes, rows, f"{label}: {agent}", colour, dash, marker)
        axes.set_title(title, fontsize=11)
    figure.axes[0].set_ylabel(r"$\log p(z^A, z^B \mid c, \phi^A, \phi^B)$")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    save(figure, path)


def acceptance_figure(table: pd.DataFrame, path: Path) -> None:
    figure = Figure(figsize=(6, 3.4), layout="constrained")
    axes = figure.subplots()
    styles = zip(cycle([BLUE, ORANGE, GREEN, PURPLE]), cycle(["-", "--", ":"]), cycle(MARKERS))
    for listener, style in zip(table["listener"].unique(), styles, strict=False):
        _band(axes, select(table, listener=listener), f"{listener} listens", *style)
    axes.set(ylabel="Share of proposals accepted", ylim=(0, 1))
    axes.legend(frameon=False)
    save(figure, path)


def _loss_panel(axes: Any, seeds: dict[int, pd.DataFrame]) -> None:
    for rows in seeds.values():
        style = {"linewidth": 1, "marker": "." if len(rows) == 1 else ""}
        axes.plot(rows["epoch"], rows["train"], color=BLUE, linestyle="--", label="training", **style)
        if "val" in rows:
            axes.plot(rows["epoch"], rows["val"], color=ORANGE, label="validation", **style)
    axes.set_ylabel("Loss")


def _cider_panel(axes: Any, seeds: dict[int, pd.DataFrame]) -> None:
    for (seed, rows), marker in zip(seeds.items(), cycle(MARKERS)):
        checks = rows.dropna(subset="val_cider")
        style = {"color": GREEN, "linewidth": 1, "marker": marker, "markersize": 3}
        axes.plot(checks["epoch"], checks["val_cider"], label=f"seed {seed}", **style)
    axes.set(ylabel="Validation CIDEr", ylim=(0, None))


def training_figure(histories: dict[str, dict[int, Path]], path: Path) -> Figure:
    """A panel of losses for each part of each system, with a line a seed; then one of CIDEr for each that has it."""
    losses: dict[str, dict[int, pd.DataFrame]] = defaultdict(dict)
    ciders: dict[str, dict[int, pd.DataFrame]] = defaultdict(dict)
    for system, seeds in histories.items():
        for seed, file in seeds.items():
            for part, rows in pd.read_csv(file).groupby("model", sort=False):
                losses[f"{system}: {part}"][seed] = rows
                if "val_cider" in rows and rows["val_cider"].notna().any():
                    ciders[system][seed] = rows
    panels = [(draw, *own) for draw, each in ((_loss_panel, losses), (_cider_panel, ciders)) for own in each.items()]
    columns = min(3, len(panels))
    lines = math.ceil(len(panels) / columns)
    figure = Figure(figsize=(3 * max(2, columns), 2.5 * lines), layout="constrained")
    for place, (draw, title, curves) in enumerate(panels):
        axes = figure.add_subplot(lines, columns, place + 1)
        draw(axes, curves)
        axes.set_xlabel("Epoch")
        axes.set_title(title + (f", {len(curves)} seeds" if len(curves) > 1 else ""), fontsize=10)
        if place in (0, len(losses)):  # The first of each kind.
            by_label = {line.get_label(): line for line in axes.lines}
            axes.legend(handles=list(by_label.values()), frameon=False)
    save(figure, path)
    return figure
