"""The tidy tables: one row a key, with its value and 95% interval."""

from collections import Counter
from collections.abc import Iterable
from itertools import product
from statistics import stdev
from typing import Any

import numpy as np
import pandas as pd

from captionlab.metrics.bootstrap import Estimate, average
from captionlab.report.categories import categories_table
from captionlab.report.results import Results, bounds, by_seed, featured, measure, select


def _summaries(frame: pd.DataFrame, keys: list[str], metrics: Iterable[str], label: str = "metric") -> pd.DataFrame:
    """Mean over seeds for each key and metric; `seeds` keeps each seed's own estimate."""
    rows = []
    for (values, own), metric in product(frame.groupby(keys, sort=False), metrics):
        if seeds := by_seed(own, metric):
            spread = stdev(e.value for e in seeds.values()) if len(seeds) > 1 else np.nan
            row = dict(zip(keys, values, strict=True)) | {label: metric} | bounds(average(list(seeds.values())))
            rows.append(row | {"seed_sd": spread, "images": own["image"].nunique(), "seeds": seeds})
    return pd.DataFrame(rows)


def gap_closed(fusion: pd.DataFrame, method: str, metric: str) -> Estimate:
    """(S - S_pretrain) / (1 - S_pretrain), where S is the mean of every agent's scores over the specialists'."""

    def score(method: str, agent: str, dataset: str) -> Estimate:
        return measure(fusion, metric, method=method, agent=agent, dataset=dataset)

    cells = list(product(fusion["agent"].unique(), repeat=2))
    before, after = (
        average([score(m, a, d) / score("pretrain", d, d) for a, d in cells]) for m in ("pretrain", method)
    )
    return (after - before) / (Estimate(1.0, np.ones(1)) - before)


def _new_words(results: Results) -> pd.DataFrame:
    """Counts are summed over all test sets and all seeds."""
    rows: list[tuple[Any, ...]] = []
    for (agent, method), own in featured(results.fusion).groupby(["agent", "method"], sort=False):
        used, right = (Counter(" ".join(own[column]).split()) for column in ("new_words", "right_new_words"))
        rows += [(agent, method, w, used[w], right[w]) for w in sorted(used, key=lambda w: (-right[w], -used[w], w))]
    return pd.DataFrame(rows, columns=["agent", "method", "word", "used", "right"])


def tidy_tables(results: Results) -> dict[str, pd.DataFrame]:
    keys = {"fusion": ["agent", "method", "dataset"], "agreement": ["method"], "diffusion": ["system"]}
    scored = {name: results.signatures[name] for name in keys if name in results.signatures}
    tables = {name: _summaries(getattr(results, name), keys[name], metrics) for name, metrics in scored.items()}
    seeds = pd.DataFrame(
        {"table": name, **{key: row[key] for key in (*keys[name], "metric")}, "seed": seed, **bounds(estimate)}
        for name, table in tables.items()
        for row in table.to_dict("records")
        for seed, estimate in row["seeds"].items()
    )
    curve = ["method", "agent", "kind", "round"]
    tables["likelihood"] = _summaries(results.likelihoods, curve, ["current", "frozen"], "adapters")
    tables["acceptance"] = _summaries(results.turns, ["listener", "round"], ["accepted"]).drop(columns="metric")
    gaps = (
        {"method": method, "metric": metric, **bounds(gap_closed(results.fusion, method, metric))}
        for method in results.fusion["method"].unique()
        for metric in ("cider", "bleu4")
        if method != "pretrain" and not select(tables["fusion"], method=method, metric=metric).empty
    )
    labelled = {"categories": categories_table(results.fusion)} if "present" in results.fusion else {}
    return {name: table.drop(columns="seeds") for name, table in tables.items()} | {
        "seeds": seeds.reindex(columns=["table", *keys["fusion"], "system", "metric", "seed", "value", "low", "high"]),
        "gap_closed": pd.DataFrame(gaps),
        "new_words": _new_words(results),
        **labelled,
    }
