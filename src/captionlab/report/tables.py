"""All of a study's tables: tidy, for programs, and shaped, for people."""

from typing import Any

import pandas as pd

from captionlab.report.changes import changes_grid, changes_table
from captionlab.report.claims import claims_table, findings_table
from captionlab.report.grid import Grid
from captionlab.report.layouts import claims_grid, findings_grid, paper_grids
from captionlab.report.leaderboard import leaderboard_grid
from captionlab.report.results import Results
from captionlab.report.rivals import Ablations, ablation_grid, ablation_table, comparison_grid, comparison_table
from captionlab.report.sweep import sweep_grid, sweep_table
from captionlab.report.tidy import tidy_tables

GRIDS = {
    "changes": changes_grid,
    "claims": claims_grid,
    "findings": findings_grid,
    "fusion_comparison": comparison_grid,
    "game_ablation": ablation_grid,
    "ablation": sweep_grid,
}


def study_tables(results: Results, ablations: Ablations, origins: dict[str, str]) -> dict[str, pd.DataFrame]:
    tables = tidy_tables(results)
    if origins:
        tables["changes"] = changes_table(results, origins)
    if results.agents or len(results.diffusion):
        tables["claims"] = claims_table(results, tables.get("new_words"))
    if "classifier_tuned" in set(results.diffusion["system"]):
        tables["findings"] = findings_table(results)
    if len(results.costs):
        tables["fusion_comparison"] = comparison_table(results.fusion, results.costs)
        tables["game_ablation"] = ablation_table(results.fusion_validation, ablations)
    if len(results.sweeps):
        tables["ablation"] = sweep_table(results.sweeps)
    return tables


def shaped_tables(
    results: Results, tables: dict[str, pd.DataFrame], notes: list[str], benchmarks: dict[str, str]
) -> dict[str, Grid]:
    """`notes` are what must be said of the study's data wherever its results appear.

    `benchmarks` says which of its datasets are ones that have published figures.
    """
    grids = paper_grids(results, tables, benchmarks)
    grids["leaderboard"] = leaderboard_grid(tables["leaderboard"], benchmarks)
    grids |= {name: shape(tables[name]) for name, shape in GRIDS.items() if name in tables}
    for grid in grids.values():
        grid.notes += notes
    return grids


def headline_values(tables: dict[str, pd.DataFrame]) -> dict[str, Any]:
    """For DVC: the leaderboard under `val` and `test`, and the papers' tables under their names."""
    values: dict[str, Any] = {}
    for row in tables["leaderboard"].itertuples():
        values.setdefault(row.split, {}).setdefault(f"{row.system}-{row.dataset}", {})[row.metric] = round(row.value, 4)
    for name in ("fusion", "agreement", "gap_closed", "diffusion"):
        for *keys, metric, value in tables[name].loc[:, :"value"].itertuples(index=False) if name in tables else ():
            values.setdefault(name, {}).setdefault("-".join(keys), {})[metric] = round(value, 4)
    return values
