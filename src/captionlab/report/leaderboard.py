"""Every system of a study in one table."""

import pandas as pd

from captionlab.metrics.metric import label_of
from captionlab.report.grid import Grid
from captionlab.report.layouts import INTERVALS, shown
from captionlab.report.published import UCM_SOURCES, published
from captionlab.report.results import select


def leaderboard_grid(table: pd.DataFrame, benchmarks: dict[str, str]) -> Grid:
    """By dataset and split, in order of CIDEr. A column holds only scores that were computed alike."""
    ways = table.groupby(["metric", "dataset"], sort=False)["signature"].nunique().groupby("metric", sort=False).max()
    metrics, mixed = list(ways.index[ways == 1]), list(ways.index[ways > 1])
    rows = []
    for (dataset, split), board in table.groupby(["dataset", "split"]):
        cider = select(board, metric="cider").set_index("system")["value"]
        for system in sorted(board["system"].unique(), key=lambda name: -cider.get(name, 0)):
            own = {row["metric"]: shown(row) for row in select(board, system=system).to_dict("records")}
            counts = select(board, system=system)[["images", "seeds"]].max()
            rows.append([system, dataset, split, *map(str, counts), *(own.get(metric, "-") for metric in metrics)])
        if split == "test" and benchmarks.get(str(dataset)) == "ucm":
            for system, figures in published("ucm").groupby("system", sort=False):
                own = {row["metric"]: shown(row) for row in figures.to_dict("records")}
                rows.append([f"{system} (published)", dataset, split, "-", "-", *(own.get(m, "-") for m in metrics)])
    notes = ["Choose between systems and settings on val, and report test.", INTERVALS]
    if "ucm" in benchmarks.values():
        notes.append(UCM_SOURCES)
    if mixed:
        notes.append(
            f"Left out, since systems were scored in different ways: {', '.join(mixed)}. The CSV has each signature."
        )
    return Grid("Leaderboard", ["System", "Dataset", "Split", "Images", "Seeds", *map(label_of, metrics)], rows, notes)
