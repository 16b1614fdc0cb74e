"""The tables of `fusion_comparison`: every method on the test images, and the ablations on validation."""

from functools import partial
from itertools import product
from typing import Any

import pandas as pd

from captionlab.config import GameAblation
from captionlab.report.grid import Grid
from captionlab.report.layouts import INTERVALS, shown
from captionlab.report.results import bounds, measure, select
from captionlab.report.tidy import gap_closed

TUNED = "mhcg_tuned"


def _row(scores: pd.DataFrame, method: str) -> dict[str, Any]:
    """Gap closed on CIDEr, each agent's CIDEr on each dataset, and the least that any keeps of its own."""
    agents = scores["agent"].unique()
    cider = partial(measure, scores, "cider")
    kept = (cider(method=method, agent=a, dataset=a) / cider(method="pretrain", agent=a, dataset=a) for a in agents)
    return (
        {"method": method, **bounds(gap_closed(scores, method, "cider"))}
        | {"kept": min(share.value for share in kept), "images": len(scores.drop_duplicates(["dataset", "image"]))}
        | {f"{a} on {d}": cider(method=method, agent=a, dataset=d).value for a, d in product(agents, repeat=2)}
    )


def comparison_table(scores: pd.DataFrame, costs: pd.DataFrame) -> pd.DataFrame:
    """`lead` is the tuned game's gap closed minus the row's, paired over images."""
    rows, tuned = [], gap_closed(scores, TUNED, "cider")
    for method in costs["method"]:
        lead, seeds = tuned - gap_closed(scores, method, "cider"), select(scores, method=method)["seed"].nunique()
        rows.append(_row(scores, method) | bounds(lead, "lead") | {"p_value": lead.p_value, "seeds": seeds})
    return pd.DataFrame(rows).merge(costs)


def ablation_table(scores: pd.DataFrame, ablations: dict[str, GameAblation]) -> pd.DataFrame:
    """`gain` is a row's gap closed minus its base's."""
    rows = []
    for method in scores["method"].unique():
        base, change = (own.base, own.change) if (own := ablations.get(method)) else (method, {})
        gain = gap_closed(scores, method, "cider") - gap_closed(scores, base, "cider")
        label = ", ".join(f"{key}: {value}" for key, value in change.items())
        rows.append(_row(scores, method) | bounds(gain, "gain") | {"base": base, "change": label or "none"})
    return pd.DataFrame(rows)


def _cells(table: pd.DataFrame) -> list[str]:
    return [column for column in table if " on " in column]


def _scores(row: Any, cells: list[str]) -> list[str]:
    return [*(f"{row[cell]:.3f}" for cell in cells), f"{row['kept']:.0%}", shown(row, 2)]


def comparison_grid(table: pd.DataFrame, notes: list[str]) -> Grid:
    cells, tuned = _cells(table), select(table, method=TUNED).iloc[0]
    rows = [
        [row["method"], *_scores(row, cells), "-" if row["method"] == TUNED else shown(row, 2, "lead")]
        + [str(row["seeds"]), f"{row['decoders']} × {row['weights'] / row['decoders'] / 1e6:.1f} M"]
        for row in table.to_dict("records")
    ]
    note = (
        f"CIDEr of each agent on each test set, {tuned['images']} images in all; fusion.csv has these scores' "
        "intervals. Kept is the lowest share of its own pretrained score that an agent keeps. The lead is the "
        "difference in gap closed, paired over images. Inference cost is the decoders that run for each token, "
        "times their weights."
    )
    header = ["Method", *cells, "Kept", "Gap closed", f"Lead of {TUNED}", "Seeds", "Inference cost"]
    return Grid("Ways to fuse the agents", header, rows, [note, INTERVALS, *notes])


def ablation_grid(table: pd.DataFrame, notes: list[str]) -> Grid:
    cells = _cells(table)
    rows = [
        [row["method"], *([row["base"], row["change"]] if changed else ["-", "-"]), *_scores(row, cells)]
        + [shown(row, 2, "gain") if changed else "-"]
        for row in table.to_dict("records")
        for changed in [row["base"] != row["method"]]
    ]
    note = (
        f"CIDEr on {table['images'].max()} validation images, with one seed. Each row changes its base; the gain is "
        "the difference in gap closed, paired over images."
    )
    header = ["Game", "Base", "Change", *cells, "Kept", "Gap closed", "Gain"]
    return Grid("The tuned game: what each setting does", header, rows, [note, INTERVALS, *notes])


GRIDS = {"fusion_comparison": comparison_grid, "game_ablation": ablation_grid}
