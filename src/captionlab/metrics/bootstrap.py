"""Percentile bootstrap over images."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from captionlab.metrics.metric import METRICS

RESAMPLES = 2000


@dataclass(frozen=True)
class Estimate:
    """A score and its value in each resample.

    Scores of the same images, in the same order, share their resamples, so a difference is paired.
    """

    value: float
    resampled: np.ndarray

    @property
    def low(self) -> float:
        return float(np.quantile(self.resampled, 0.025))

    @property
    def high(self) -> float:
        return float(np.quantile(self.resampled, 0.975))

    @property
    def p_value(self) -> float:
        """Two-sided, against zero."""
        rarer = min((self.resampled <= 0).sum(), (self.resampled >= 0).sum())
        return float(min(1.0, 2 * (rarer + 1) / (len(self.resampled) + 1)))

    def __sub__(self, other: Estimate) -> Estimate:
        return Estimate(self.value - other.value, self.resampled - other.resampled)

    def __truediv__(self, other: Estimate) -> Estimate:
        with np.errstate(divide="ignore", invalid="ignore"):
            return Estimate(float(np.divide(self.value, other.value)), self.resampled / other.resampled)


def average(estimates: Sequence[Estimate]) -> Estimate:
    return Estimate(float(np.mean([e.value for e in estimates])), np.mean([e.resampled for e in estimates], 0))


@lru_cache(maxsize=4)
def _draws(count: int) -> np.ndarray:
    """[RESAMPLES, count]: how often each image is drawn."""
    rng = np.random.default_rng(count)
    rows = (np.bincount(rng.integers(count, size=count), minlength=count).astype(np.uint8) for _ in range(RESAMPLES))
    return np.stack(list(rows))


def resampled_totals(table: np.ndarray) -> np.ndarray:
    """Statistics [N, K] of N images to their sums in each resample [RESAMPLES, K]."""
    return np.concatenate([draws @ table for draws in np.array_split(_draws(len(table)), 20)])


def _mean(totals: np.ndarray) -> np.ndarray:
    return totals[..., 0] / totals[..., 1]


def estimate(images: pd.DataFrame, metric: str) -> Estimate:
    """`images` has one row an image."""
    if metric in METRICS and (counts := METRICS[metric].counts):
        table, pool = np.stack(images[counts].tolist()).astype(float), METRICS[metric].pool
    else:
        table, pool = np.column_stack([images[metric].to_numpy(float), np.ones(len(images))]), _mean
    return Estimate(float(pool(table.sum(0))), pool(resampled_totals(table)))
