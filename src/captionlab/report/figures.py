"""The figures. Series differ in marker or dash as well as in colour, which is Okabe and Ito's."""

import math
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
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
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


def training_figure(histories: dict[str, pd.DataFrame], path: Path) -> None:
    curves = {f"{name}: {part}": own for name, h in histories.items() for part, own in h.groupby("model", sort=False)}
    columns = min(3, len(curves))
    lines = math.ceil(len(curves) / columns)
    figure = Figure(figsize=(3 * max(2, columns), 2.5 * lines), layout="constrained")
    for place, (title, rows) in enumerate(curves.items(), 1):
        axes = figure.add_subplot(lines, columns, place)
        axes.plot(rows["epoch"], rows["train"], color=BLUE, linestyle="--", label="training")
        if "val" in rows:
            axes.plot(rows["epoch"], rows["val"], color=ORANGE, label="validation")
        axes.set(xlabel="Epoch", ylabel="Loss")
        axes.set_title(title, fontsize=10)
    figure.axes[0].legend(frameon=False)
    save(figure, path)
