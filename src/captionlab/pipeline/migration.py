"""From the results that format 1's release stored to today's. Models are unchanged; scores are regrouped."""

import re
from pathlib import Path

lazy import pandas as pd
lazy import pyarrow.parquet as pq

from captionlab.files import STATE, atomic
from captionlab.jobs.layout import seed_suffix
from captionlab.pipeline.adoption import adopt, earlier_receipts
from captionlab.pipeline.store import link_output
from captionlab.progress import log
from captionlab.study.systems import PAPERS_METHODS

EARLIER_SCORES = re.compile(r"(fusion-|diffusion|outside-|validation-).*\.parquet")
SINGLE_SYSTEMS = ("joint", "averaged", "ensemble", "packllm")  # Their rows stood once for each agent.
RIVALS = ("mhcg_tuned", "accept_all", "alone", "mhcg_psi", "twins", "distillation", *SINGLE_SYSTEMS)


def _with_identity(scores: pd.DataFrame, split: str) -> pd.DataFrame:
    """The rows of one method, with the columns that say whose they are."""
    if "agent" not in scores:
        return scores.assign(agent="", method=scores["system"], table="diffusion", split=split)
    method = scores["method"].iloc[0]
    table = "fusion" if method in PAPERS_METHODS else "fusion_comparison" if method in RIVALS else "game_ablation"
    if method in SINGLE_SYSTEMS:
        scores = scores[scores["agent"] == scores["agent"].iloc[0]].drop(
            columns=["new_words", "right_new_words"], errors="ignore"
        )
        return scores.assign(system=method, agent="", table=table, split=split)
    return scores.assign(system=method + "-" + scores["agent"], table=table, split=split)


def _regroup(files: list[Path], dataset_order: list[str]) -> None:
    """One file for each method, seed and split."""
    groups: dict[Path, dict[str, tuple[pd.DataFrame, dict]]] = {}
    for path in files:
        scores, prefix = pd.read_parquet(path), "validation" if path.name.startswith("validation") else "test"
        attrs, scores.attrs = scores.attrs, {}
        for (method, seed, dataset), own in scores.groupby(
            ["method" if "agent" in scores else "system", "seed", "dataset"], sort=False
        ):
            if prefix == "test" or method not in SINGLE_SYSTEMS:  # Those validation scores were of the twins.
                rows = _with_identity(own, "test" if prefix == "test" else "val")
                groups.setdefault(path.with_name(f"{prefix}-{method}{seed_suffix(seed)}.parquet"), {})[dataset] = (
                    rows,
                    attrs,
                )
    for path, datasets in groups.items():
        ordered = {name: datasets[name] for name in (*dataset_order, *datasets) if name in datasets}
        joined = pd.concat([rows for rows, _ in ordered.values()], ignore_index=True)
        joined.attrs = {
            key: {name: attrs[key] for name, (_, attrs) in ordered.items()} for key in ("signatures", "skipped")
        }
        with atomic(path) as scratch:
            joined.to_parquet(scratch, compression="zstd")
    for path in set(files) - groups.keys():
        path.unlink()


def migrate_study(name: str) -> None:
    """Does nothing to a study that has nothing of format 1's release."""
    results, backup = Path("results", name), STATE / name / "before-upgrade"
    named = (path for path in sorted(results.glob("scores/*")) if EARLIER_SCORES.fullmatch(path.name))
    files, receipts = [path for path in named if "split" not in pq.read_schema(path).names], earlier_receipts(name)
    if not files and not receipts:
        return
    if not backup.exists():
        with atomic(backup) as scratch:
            link_output(results, scratch)
    agents = [
        *pd.read_parquet(path, columns=["agent"])["agent"].unique() for path in files if path.name.startswith("fusion-")
    ]
    adopted = adopt(name, receipts, agents)
    _regroup(files, agents)
    log.info(
        "%s: %d score files are upgraded, and %d jobs keep their results. %s has the files as they were.",
        results,
        len(files),
        adopted,
        backup,
    )
