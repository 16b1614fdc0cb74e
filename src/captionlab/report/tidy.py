"""The tidy tables: one row a key, with its value and 95% interval."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import product
from typing import Any

import pandas as pd

from captionlab.report.categories import categories_table
from captionlab.report.gap import NoGap, gap_closed
from captionlab.report.results import Results, bounds, by_seed, featured, mean_of_seeds, seed_sd

GAP_METRICS = ("cider", "bleu4")


def _summaries(frame: pd.DataFrame, keys: list[str], metrics: Iterable[str], label: str = "metric") -> pd.DataFrame:
    """Mean over seeds for each key and metric; `runs` keeps each seed's own estimate."""
    rows = []
    for (values, own), metric in product(frame.groupby(keys, sort=False), metrics):
        if runs := by_seed(own, metric):
            mean = mean_of_seeds(runs, metric)
            row = dict(zip(keys, values, strict=True)) | {label: metric} | bounds(mean)
            rows.append(row | {"seed_sd": seed_sd(mean), "images": own["image"].nunique(), "runs": runs})
    return pd.DataFrame(rows)


def _new_words(results: Results) -> pd.DataFrame:
    """Counts are summed over all test sets and all seeds."""
    rows: list[tuple[Any, ...]] = []
    for (agent, method), own in (
        featured(results.fusion).dropna(subset="new_words").groupby(["agent", "method"], sort=False)
    ):
        used, right = (Counter(" ".join(own[column]).split()) for column in ("new_words", "right_new_words"))
        rows += [(agent, method, w, used[w], right[w]) for w in sorted(used, key=lambda w: (-right[w], -used[w], w))]
    return pd.DataFrame(rows, columns=["agent", "method", "word", "used", "right"])


def _gaps(fusion: pd.DataFrame) -> pd.DataFrame:
    """Where gap closed has no meaning there is no row, and the shaped table says why."""
    rows = []
    for method, metric in product(fusion["method"].unique(), GAP_METRICS):
        with suppress(NoGap):
            if method != "pretrain":
                closed = gap_closed(fusion, method, metric)
                seeds = {"seed_sd": seed_sd(closed), "seeds": len(closed.runs)}
                rows.append({"method": method, "metric": metric, **bounds(closed), **seeds})
    return pd.DataFrame(rows, columns=["method", "metric", "value", "low", "high", "seed_sd", "seeds"])


def _leaderboard(results: Results) -> pd.DataFrame:
    keys = ["system", "dataset", "split"]
    table = _summaries(results.scores, keys, results.signatures["leaderboard"])
    table = table.merge(results.scores[["system", "agent", "method"]].drop_duplicates())
    signed = (results.signed[row.method, row.dataset, row.split][row.metric] for row in table.itertuples())
    return table.assign(signature=list(signed))


def tidy_tables(results: Results) -> dict[str, pd.DataFrame]:
    if results.scores.empty:
        columns = ["system", "dataset", "split", "metric", "value", "low", "high", "signature"]
        return dict.fromkeys(("leaderboard", "seeds"), pd.DataFrame(columns=columns))
    keys = {"fusion": ["agent", "method", "dataset"], "agreement": ["method"], "diffusion": ["system"]}
    scored = {name: results.signatures[name] for name in keys if name in results.signatures}
    tables = {name: _summaries(getattr(results, name), keys[name], metrics) for name, metrics in scored.items()}
    tables["leaderboard"], keys["leaderboard"] = _leaderboard(results), ["system", "dataset", "split"]
    seeds = pd.DataFrame(
        {"table": name, **{key: row[key] for key in (*keys[name], "metric")}, "seed": seed, **bounds(estimate)}
        for name, table in tables.items()
        for row in table.to_dict("records")
        for seed, estimate in row["runs"].items()
    )
    if results.agents:
        curve = ["method", "agent", "kind", "round"]
        tables["likelihood"] = _summaries(results.likelihoods, curve, ["current", "frozen"], "adapters")
        tables["acceptance"] = _summaries(results.turns, ["listener", "round"], ["accepted"]).drop(columns="metric")
    tables = {name: table.assign(seeds=table["runs"].map(len)).drop(columns="runs") for name, table in tables.items()}
    tables["seeds"] = seeds.reindex(
        columns=["table", *keys["fusion"], "system", "metric", "seed", "value", "low", "high", "split"]
    )
    if results.agents:
        tables |= {"gap_closed": _gaps(results.fusion), "new_words": _new_words(results)}
        if "present" in results.fusion and results.fusion["present"].notna().any():
            tables["categories"] = categories_table(results.fusion)
    return tables
