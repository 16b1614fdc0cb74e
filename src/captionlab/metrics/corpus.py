"""From per-image statistics to a corpus score. BLEU and METEOR pool counts; the others are means."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

ALPHA, BETA, GAMMA, DELTA = 0.85, 0.2, 0.6, 0.75  # METEOR 1.5's parameters for English.
MODULE_WEIGHTS = np.array([1.0, 0.6, 0.8, 0.6])  # Exact, stem, synonym and paraphrase matches.


def bleu(totals: np.ndarray, order: int) -> np.ndarray:
    """[..., 10] summed `Grams.bleu_statistics` to [...], with pycocoevalcap's guards against zero."""
    tiny, small = 1e-15, 1e-9
    precision = ((totals[..., 2 : 2 + order] + tiny) / (totals[..., 6 : 6 + order] + small)).prod(-1) ** (1 / order)
    ratio = (totals[..., 0] + tiny) / (totals[..., 1] + small)
    return np.asarray(precision * np.exp(np.minimum(0, 1 - 1 / ratio)))


def meteor(totals: np.ndarray) -> np.ndarray:
    """[..., 23] summed counts to [...].

    In pairs of (candidate, reference): words; function words; for each module, matched content words
    and matched function words. Then chunks, and a last pair, matched words.
    """
    words, function = totals[..., :2], totals[..., 2:4]
    matches = totals[..., 4:20].reshape(*totals.shape[:-1], 4, 2, 2)
    matched = np.einsum("...mks,m,k->...s", matches, MODULE_WEIGHTS, [DELTA, 1 - DELTA])
    with np.errstate(divide="ignore", invalid="ignore"):
        share = matched / (DELTA * (words - function) + (1 - DELTA) * function)
        mean = 1 / ((1 - ALPHA) / share[..., 0] + ALPHA / share[..., 1])
        fragmentation = totals[..., 20] / totals[..., 21:23].mean(-1)
        return np.asarray(np.nan_to_num(mean * (1 - GAMMA * fragmentation**BETA)))


POOLED: dict[str, tuple[str, Callable[[np.ndarray], np.ndarray]]] = {
    **{f"bleu{order}": ("bleu_counts", partial(bleu, order=order)) for order in (1, 2, 3, 4)},
    "meteor": ("meteor_counts", meteor),
}


def statistics(images: pd.DataFrame, metric: str) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """Statistics [N, K] that add over images, and the function from their sums to the score."""
    if metric in POOLED:
        column, finish = POOLED[metric]
        return np.stack(images[column].tolist()).astype(float), finish
    return np.column_stack([images[metric].to_numpy(float), np.ones(len(images))]), lambda t: t[..., 0] / t[..., 1]
