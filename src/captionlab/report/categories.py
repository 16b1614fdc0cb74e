"""The object split's table: precision, recall and F1 of the categories that captions name."""

import numpy as np
import pandas as pd

from captionlab.metrics.bootstrap import SHARE, Estimate, over_seeds, resampled_totals
from captionlab.report.results import bounds

METRICS = ("precision", "recall", "f1")


def _rates(counts: np.ndarray) -> np.ndarray:
    """Right, named and present counts [..., 3] to METRICS [..., 3]. A rate of nothing is 0."""
    right, named, present = np.moveaxis(counts, -1, 0)
    return right[..., None] / np.stack([named, present, (named + present) / 2], -1).clip(1e-9)


def _one_seed(images: pd.DataFrame, shown: list[str]) -> np.ndarray:
    """[1 + resamples, pooled + mean + categories, metric]. Naming a category that no image has only costs precision."""
    marks = [
        [[c in named and c in present, c in named, c in present] for c in shown] + [[0, len({*named} - {*shown}), 0]]
        for named, present in zip(images["named"], images["present"], strict=True)
    ]
    table = np.array(marks, float).reshape(len(images), -1)
    totals = np.vstack([table.sum(0), resampled_totals(table)]).reshape(-1, len(shown) + 1, 3)
    each = _rates(totals[:, :-1])
    # A resample that draws no image of a category says nothing about it.
    drawn = totals[:, :-1, 2:] > 0
    mean = (each * drawn).sum(1, keepdims=True) / drawn.sum(1, keepdims=True).clip(1)
    return np.concatenate([_rates(totals.sum(1, keepdims=True)), mean, each], 1)


def categories_table(fusion: pd.DataFrame) -> pd.DataFrame:
    """On all labelled test images together. `pooled` sums counts over categories; `mean` averages their rates."""
    labelled = fusion.dropna(subset="present").sort_values(["dataset", "image"], kind="stable")
    shown = sorted({name for present in labelled["present"] for name in present})
    rows = []
    for (agent, method), own in labelled.groupby(["agent", "method"], sort=False):
        seeds = {seed: _one_seed(images, shown) for seed, images in own.groupby("seed")}
        rows += [
            {"agent": agent, "method": method, "category": category, "metric": metric}
            | bounds(over_seeds({seed: Estimate(r[0, i, j], r[1:, i, j]) for seed, r in seeds.items()}, SHARE))
            | {"images": len(own) // len(seeds), "seeds": len(seeds)}
            for i, category in enumerate(["pooled", "mean", *shown])
            for j, metric in enumerate(METRICS)
        ]
    return pd.DataFrame(rows)
