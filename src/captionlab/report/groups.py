"""Test CIDEr by group, for a dataset that gives its pictures a category."""

import pandas as pd

from captionlab.metrics.bootstrap import Estimate
from captionlab.report.grid import Grid
from captionlab.report.layouts import INTERVALS, shown
from captionlab.report.results import Results, bounds, featured, measure, select

MOST_GROUPS = 50


def groups_grid(results: Results, dataset: str, categories: dict[str, str]) -> Grid:
    """`categories` has each test image's. Words are as rare as they are in the whole test set."""
    scores = featured(select(results.scores, dataset=dataset, split="test")).dropna(subset="cider")
    scores = scores.assign(group=scores["image"].map(categories))
    sizes, systems = pd.Series(categories).value_counts(), list(scores["system"].unique())

    def cell(rows: pd.DataFrame) -> str:
        found: Estimate = measure(rows, "cider")
        return shown(bounds(found)) if rows["image"].nunique() > 1 else f"{found.value:.3f}"

    cells = {
        key: cell(own)
        for key, own in scores[scores["group"].isin(sizes.index[:MOST_GROUPS])].groupby(["group", "system"])
    }
    rows = [
        [str(group) or "(none)", str(size), *(cells.get((group, system), "-") for system in systems)]
        for group, size in sizes[:MOST_GROUPS].items()
    ]
    notes = [INTERVALS, f"These are the largest {MOST_GROUPS} of {len(sizes)} groups."][
        : 1 + (len(sizes) > MOST_GROUPS)
    ]
    return Grid(f"CIDEr by group on {dataset}", ["Group", "Images", *systems], rows, notes)
