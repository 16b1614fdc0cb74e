"""The tables of `fusion_comparison`: every method on the test images, and the ablations on validation."""

from functools import partial
from itertools import product
from statistics import fmean
from typing import Any

import pandas as pd

from captionlab.metrics.bootstrap import Estimate, average, over_seeds
from captionlab.report.gap import NoGap, gap_closed, starting_seeds
from captionlab.report.grid import Grid
from captionlab.report.layouts import INTERVALS, shown
from captionlab.report.results import bounds, by_seed, measure, select

TUNED = "mhcg_tuned"
PLAIN = ["reached", "cider_lead", "cider_lead_low", "cider_lead_high"]
Ablations = dict[str, tuple[str, dict[str, Any]]]  # Each one's base and change.


def _lead(ahead: Estimate, behind: Estimate, starts: dict[int, int]) -> Estimate:
    """Between runs that began from the same pretrained agents. `starts` has those of each seed of `ahead`."""
    rivals = {seed: behind.runs.get(seed) or behind.runs.get(start) for seed, start in starts.items()}
    return over_seeds({seed: ahead.runs[seed] - rival for seed, rival in rivals.items() if rival})


def _share(scores: pd.DataFrame, method: str, agent: str, dataset: str) -> float:
    """The agent's CIDEr on a dataset, over that of the pretrained specialist that the method started from."""
    before = by_seed(scores, "cider", method="pretrain", agent=dataset, dataset=dataset)
    after = by_seed(scores, "cider", method=method, agent=agent, dataset=dataset)
    return fmean(after[seed].value / before[start].value for seed, start in starting_seeds(scores, method).items())


def _mean_cider(scores: pd.DataFrame, method: str) -> Estimate:
    """Of every agent on every dataset, each counting alike."""
    cells = product(scores["agent"].unique(), repeat=2)
    return average([measure(scores, "cider", method=method, agent=agent, dataset=dataset) for agent, dataset in cells])


def _plain_scores(scores: pd.DataFrame, method: str) -> dict[str, float]:
    """Gap closed weighs a dataset by its specialist's score, and hides the weakest cell. These do neither."""
    reached = min(_share(scores, method, *cell) for cell in product(scores["agent"].unique(), repeat=2))
    lead = _lead(_mean_cider(scores, TUNED), _mean_cider(scores, method), starting_seeds(scores, TUNED))
    return {"reached": reached} | bounds(lead, "cider_lead")


def _row(scores: pd.DataFrame, method: str, against: str, difference: str) -> dict[str, Any]:
    """Gap closed on CIDEr and its `difference` from another method's, each agent's CIDEr on each dataset, and the
    least share of its own that any keeps. A `note` says why gap closed is missing.
    """
    agents, covered = scores["agent"].unique(), select(scores, method=method)["dataset"].unique()
    cider = partial(measure, scores, "cider")
    row: dict[str, Any] = {"method": method} | dict.fromkeys(["value", "low", "high", "kept"])
    row["images"] = len(scores.drop_duplicates(["dataset", "image"]))
    for agent, dataset in product(agents, agents):
        own = cider(method=method, agent=agent, dataset=dataset).value if dataset in covered else None
        row[f"{agent} on {dataset}"] = own
    row |= dict.fromkeys([difference, f"{difference}_low", f"{difference}_high", "p_value", "note"])
    row["lead_seeds"] = 0
    try:
        closed, other = gap_closed(scores, method, "cider"), gap_closed(scores, against, "cider")
    except NoGap as reason:
        return row | {"note": str(reason)}
    gap = _lead(other, closed, starting_seeds(scores, against)) if difference == "lead" else closed - other
    row |= {"kept": min(_share(scores, method, agent, agent) for agent in agents), "lead_seeds": len(gap.runs)}
    return row | bounds(closed) | bounds(gap, difference) | {"p_value": gap.p_value}


def _note_last(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(note=table.pop("note"))


def comparison_table(scores: pd.DataFrame, costs: pd.DataFrame) -> pd.DataFrame:
    """`lead` is the tuned game's gap closed minus the row's, paired over images and over `lead_seeds` seeds."""
    seeds = scores.groupby("method")["seed"].nunique()
    rows = [_row(scores, method, TUNED, "lead") | {"seeds": seeds[method]} for method in costs["method"]]
    table = _note_last(pd.DataFrame(rows).merge(costs))
    plain = [{} if row.note else _plain_scores(scores, row.method) for row in table.fillna({"note": ""}).itertuples()]
    return table.assign(lead_seeds=table.pop("lead_seeds")).join(pd.DataFrame(plain, columns=PLAIN))


def ablation_table(scores: pd.DataFrame, ablations: Ablations) -> pd.DataFrame:
    """With the first seed. `gain` is a row's gap closed minus its base's."""
    rows, scores = [], select(scores, seed=scores["seed"].iloc[0])
    for method in ("pretrain", TUNED, *ablations):
        base, change = ablations.get(method, (method, {}))
        label = ", ".join(f"{key}: {value}" for key, value in change.items())
        rows.append(_row(scores, method, base, "gain") | {"base": base, "change": label or "none"})
    return _note_last(pd.DataFrame(rows).drop(columns=["p_value", "lead_seeds"]))


def _cells(table: pd.DataFrame) -> list[str]:
    return [column for column in table if " on " in column]


def _scores(row: Any, cells: list[str], difference: str) -> list[str]:
    """Its CIDEr in each cell, kept, gap closed and the difference."""
    ciders = ["-" if pd.isna(row[cell]) else f"{row[cell]:.3f}" for cell in cells]
    if pd.isna(row["value"]):
        return [*ciders, "-", row["note"], "-"]
    compared = row["method"] != row.get("base", TUNED)
    return [*ciders, f"{row['kept']:.0%}", shown(row, 2), shown(row, 2, difference) if compared else "-"]


def _plain_cells(row: Any) -> list[str]:
    if pd.isna(row["reached"]):
        return ["-", "-"]
    return ["-" if row["method"] == TUNED else shown(row, 3, "cider_lead"), f"{row['reached']:.0%}"]


def comparison_grid(table: pd.DataFrame) -> Grid:
    cells, tuned = _cells(table), select(table, method=TUNED).iloc[0]
    rows = [
        [row["method"], *_scores(row, cells, "lead"), *_plain_cells(row), str(row["seeds"])]
        + [f"{row['decoders']} × {row['weights'] / row['decoders'] / 1e6:.1f} M" if row["weights"] else "-"]
        for row in table.to_dict("records")
    ]
    note = (
        f"CIDEr of each agent on each test set, {tuned['images']} images in all; fusion.csv has these scores' "
        "intervals. Kept is the lowest share of its own pretrained score that an agent keeps, and Reached the lowest "
        "share of a specialist's score that any agent has. A lead is the difference in gap closed, or in the mean of "
        "these CIDErs, paired over images, between runs that began from the same pretrained agents; so it need not be "
        "the difference of two rows with unlike seeds. Inference cost is the decoders that run for each token, times "
        "their weights."
    )
    leads = [f"Lead of {TUNED}", "Its lead in CIDEr"]
    header = ["Method", *cells, "Kept", "Gap closed", *leads, "Reached", "Seeds", "Inference cost"]
    return Grid("Ways to fuse the agents", header, rows, [note, INTERVALS])


def ablation_grid(table: pd.DataFrame) -> Grid:
    cells = _cells(table)
    rows = []
    for row in table.to_dict("records"):
        change = [row["base"], row["change"]] if row["base"] != row["method"] else ["-", "-"]
        rows.append([row["method"], *change, *_scores(row, cells, "gain")])
    note = (
        f"CIDEr on {table['images'].max()} validation images, with one seed. Each row changes its base; the gain is "
        "the difference in gap closed, paired over images."
    )
    header = ["Game", "Base", "Change", *cells, "Kept", "Gap closed", "Gain"]
    return Grid("The tuned game: what each setting does", header, rows, [note, INTERVALS])
