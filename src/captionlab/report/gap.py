"""Gap closed: how far a method takes every agent towards the specialist on each test set."""

from itertools import product

import numpy as np
import pandas as pd

from captionlab.metrics.bootstrap import Estimate, average
from captionlab.report.results import by_seed

NOTHING = 1e-6  # BLEU's guards against zero give about this much.


class NoGap(Exception):
    """Gap closed has no meaning here. The message says why."""


def gap_closed(fusion: pd.DataFrame, method: str, metric: str) -> Estimate:
    """(S - S_pretrain) / (1 - S_pretrain), where S is the mean of every agent's scores over the specialists'."""

    def score(method: str, agent: str, dataset: str) -> Estimate:
        if not (seeds := by_seed(fusion, metric, method=method, agent=agent, dataset=dataset)):
            raise NoGap(f"{method} has no score on {dataset}")
        return average(list(seeds.values()))

    agents = fusion["agent"].unique()
    specialists = {dataset: score("pretrain", dataset, dataset) for dataset in agents}
    for dataset, own in specialists.items():
        if own.value < NOTHING:
            raise NoGap(f"the {dataset} specialist scores 0 on its own data")
        if own.resampled.min() < NOTHING:
            raise NoGap(f"the {dataset} specialist scores on too few images to give an interval")

    def relative(method: str) -> Estimate:
        return average(
            [score(method, agent, dataset) / specialists[dataset] for agent, dataset in product(agents, agents)]
        )

    before = relative("pretrain")
    if before.value > 1 - NOTHING:
        raise NoGap("there is no gap: the pretrained agents already match the specialists")
    closed = (relative(method) - before) / (Estimate(1.0, np.ones(1)) - before)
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
