"""Gap closed: how far a method takes every agent towards the specialist on each test set."""

from itertools import product

import numpy as np
import pandas as pd

from captionlab.metrics.bootstrap import Estimate, average, over_seeds
from captionlab.report.results import by_seed, select

NOTHING = 1e-6  # BLEU's guards against zero give about this much.
Cell = tuple[str, str]  # An agent, and the test set that it is scored on.


class NoGap(Exception):
    """Gap closed has no meaning here. The message says why."""


def starting_seeds(fusion: pd.DataFrame, method: str) -> dict[int, int]:
    """For each seed of a method, that of the agents that it started from: the same, or else their first."""
    pretrained = select(fusion, method="pretrain")["seed"].unique()
    seeds = select(fusion, method=method)["seed"].unique()
    return {seed: seed if seed in pretrained else pretrained[0] for seed in seeds}


def gap_closed(fusion: pd.DataFrame, method: str, metric: str) -> Estimate:
    """The mean over the method's seeds, each measured against the pretrained agents that it started from."""

    def scores(method: str) -> dict[Cell, dict[int, Estimate]]:
        found = {}
        for agent, dataset in product(fusion["agent"].unique(), repeat=2):
            found[agent, dataset] = by_seed(fusion, metric, method=method, agent=agent, dataset=dataset)
            if not found[agent, dataset]:
                raise NoGap(f"{method} has no score on {dataset}")
        return found

    before, after = scores("pretrain"), scores(method)
    return over_seeds(
        {
            seed: gap_closed_once(
                {cell: before[cell][start] for cell in before}, {cell: after[cell][seed] for cell in after}
            )
            for seed, start in starting_seeds(fusion, method).items()
        }
    )


def gap_closed_once(pretrained: dict[Cell, Estimate], fused: dict[Cell, Estimate]) -> Estimate:
    """(S - S_pretrain) / (1 - S_pretrain), where S is the mean of every agent's scores over the specialists'."""
    specialists = {dataset: own for (agent, dataset), own in pretrained.items() if agent == dataset}
    for dataset, own in specialists.items():
        if own.value < NOTHING:
            raise NoGap(f"the {dataset} specialist scores 0 on its own data")
        if own.resampled.min() < NOTHING:
            raise NoGap(f"the {dataset} specialist scores on too few images to give an interval")

    def relative(scores: dict[Cell, Estimate]) -> Estimate:
        return average([own / specialists[dataset] for (_, dataset), own in scores.items()])

    before = relative(pretrained)
    if before.value > 1 - NOTHING:
        raise NoGap("there is no gap: the pretrained agents already match the specialists")
    closed = (relative(fused) - before) / (Estimate(1.0, np.ones(1)) - before)
    if not np.isfinite(closed.resampled).all():
        raise NoGap("the gap rests on too few images to give an interval")
    return closed


def why_no_gap(fusion: pd.DataFrame, method: str, metric: str) -> str:
    """Empty where gap closed has a meaning."""
    try:
        gap_closed(fusion, method, metric)
    except NoGap as reason:
        return str(reason)
    return ""
