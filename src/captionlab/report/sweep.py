"""The ablation table: each change to a system, against the same system unchanged."""

import pandas as pd

from captionlab.report.grid import Grid
from captionlab.report.layouts import INTERVALS, shown
from captionlab.report.results import bounds, measure


def sweep_table(scores: pd.DataFrame) -> pd.DataFrame:
    """`value` is CIDEr, and `gain` its paired difference."""
    rows = []
    for system, every in scores.groupby("system", sort=False):
        unchanged = measure(every, "cider", change="none")
        for change, own in every.groupby("change", sort=False):
            cider = measure(own, "cider")
            rows.append(
                {"system": system, "change": change, **bounds(cider)}
                | bounds(cider - unchanged, "gain")
                | {"images": own["image"].nunique()}
                | own[["dist1", "self_bleu", "steps", "temperature", "seconds"]].astype(float).mean().to_dict()
            )
    return pd.DataFrame(rows)


def sweep_grid(table: pd.DataFrame) -> Grid:
    rows = [
        [
            row["system"],
            row["change"],
            shown(row).replace("\n", " "),  # One line a row keeps the table within a page.
            shown(row, name="gain").replace("\n", " "),
            f"{row['dist1']:.3f}",
            f"{row['self_bleu']:.3f}",
            f"{1000 * row['seconds']:.0f}",
        ]
        for row in table.to_dict("records")
    ]
    method = (
        f"Measured on {table['images'].max()} validation images. Each row makes one change to plain sampling, which is "
        "the study's without consensus; candidates turns consensus on. Times are taken beside the study's other jobs."
    )
    header = ["System", "Change", "CIDEr", "Gain", "dist-1", "self-BLEU", "ms a caption"]
    return Grid("The diffusion comparison: what each setting does", header, rows, [method, INTERVALS])
