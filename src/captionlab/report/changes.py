"""Each fine-tuned or fused model beside the one that it was made from."""

import pandas as pd

from captionlab.report.grid import Grid
from captionlab.report.layouts import INTERVALS, shown
from captionlab.report.results import Results, bounds, measure, select


def changes_table(results: Results, origins: dict[str, str]) -> pd.DataFrame:
    """On CIDEr, with both resampled on the same test images."""
    rows, scores = [], select(results.scores, split="test")
    for system, origin in origins.items():
        for dataset, own in scores.groupby("dataset", sort=False):
            if {system, origin} <= set(own["system"]):
                before, after = (measure(own, "cider", system=name) for name in (origin, system))
                change = after - before
                verdict = "better" if change.low > 0 else "worse" if change.high < 0 else "no clear change"
                keys = {"system": system, "made_from": origin, "dataset": dataset, "metric": "cider"}
                facts = {"images": select(own, system=system)["image"].nunique(), "verdict": verdict}
                rows.append(keys | bounds(change) | bounds(before, "before") | bounds(after, "after") | facts)
    return pd.DataFrame(rows)


def changes_grid(table: pd.DataFrame) -> Grid:
    rows = [
        [row["system"], row["made_from"], row["dataset"], str(row["images"])]
        + [shown(row, name="before"), shown(row, name="after"), shown(row), row["verdict"]]
        for row in table.to_dict("records")
    ]
    header = ["Model", "Made from", "Test set", "Images", "Before", "After", "Change", "Verdict"]
    return Grid("CIDEr before and after", header, rows, [INTERVALS])


def worse(table: pd.DataFrame) -> list[str]:
    """A sentence for each score that fell."""
    return [
        f"{row.system} {'got worse' if row.verdict == 'worse' else 'may have got worse'} on {row.dataset}: its CIDEr "
        f"fell from {row.before:.3f} to {row.after:.3f}"
        + ("." if row.verdict == "worse" else f", which is within the noise of {row.images} images.")
        for row in table[table["value"] < 0].itertuples()
    ]
