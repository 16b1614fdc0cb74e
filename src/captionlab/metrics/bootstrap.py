"""Percentile bootstrap over images, widened to cover seeds where there are several."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.special import ndtri, stdtrit

from captionlab.metrics.metric import METRICS

RESAMPLES = 2000
UNLIMITED, SHARE = (-np.inf, np.inf), (0.0, 1.0)


@dataclass(frozen=True)
class Estimate:
    """A score and its value in each resample.

    Scores of the same images, in the same order, share their resamples, so a difference is paired.
    One made by `over_seeds` keeps each seed's own in `runs`, and arithmetic on it is paired by seed too.
    """

    value: float
    resampled: np.ndarray
    runs: Mapping[int, Estimate] = field(default_factory=dict)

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
        return _seed_by_seed(np.subtract, [self, other])

    def __truediv__(self, other: Estimate) -> Estimate:
        with np.errstate(divide="ignore", invalid="ignore"):
            return _seed_by_seed(np.divide, [self, other])


def average(estimates: Sequence[Estimate]) -> Estimate:
    """Of different scores, such as each agent's. The mean of one score's seeds is `over_seeds`."""
    return _seed_by_seed(lambda *each: np.mean(each, 0), estimates)


def _seed_by_seed(function: Callable[..., Any], estimates: Sequence[Estimate]) -> Estimate:
    """Within each seed that all of them have. One without `runs` is the same in every seed."""
    if not (seeded := [e.runs for e in estimates if e.runs]):
        return Estimate(float(function(*(e.value for e in estimates))), function(*(e.resampled for e in estimates)))
    shared = [seed for seed in seeded[0] if all(seed in runs for runs in seeded)]
    return over_seeds({seed: _seed_by_seed(function, [e.runs.get(seed, e) for e in estimates]) for seed in shared})


@lru_cache
def _quantiles(resamples: int, seeds: int) -> tuple[np.ndarray, np.ndarray]:
    """The normal's and Student's, at the level of each resample once they are sorted."""
    levels = np.linspace(0, 1, resamples).clip(0.5 / resamples, 1 - 0.5 / resamples)
    return ndtri(levels), stdtrit(seeds - 1, levels)


def over_seeds(runs: Mapping[int, Estimate], limits: tuple[float, float] = UNLIMITED) -> Estimate:
    """The mean of several seeds' scores of the same images. Its interval covers other seeds as well as other images.

    Each side's squared width is the image bootstrap's plus that of Student's interval over the seeds. Both hold the
    noise of one seed on one image, so it is taken out of the second, though never to less than nothing.
    """
    if not runs:
        raise ValueError("There is no seed to take an estimate from.")
    values, each = np.array([e.value for e in runs.values()]), np.array([e.resampled for e in runs.values()])
    value, resampled, count = float(values.mean()), each.mean(0), len(runs)
    if count == 1:
        return Estimate(value, resampled, runs)
    between_seeds = values.var(ddof=1) / count
    counted_twice = (each - resampled).var(1).sum() / (count - 1) / count
    normal, student = _quantiles(len(resampled), count)
    seed_width = np.sqrt((student**2 * between_seeds - normal**2 * counted_twice).clip(0))
    ordered = np.sort(resampled)
    image_width = np.abs(ordered - value)
    widened = ordered + np.sign(normal) * (np.hypot(image_width, seed_width) - image_width)
    return Estimate(value, widened.clip(*limits), runs)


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
