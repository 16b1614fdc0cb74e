"""Minimum-Bayes-risk choice among a model's own samples."""

import torch
from torch import Tensor

from captionlab.captioners.diffusion.vocabulary import PAD


def agreement(tokens: Tensor) -> Tensor:
    """Samples [K, L] to each one's summed likeness to the others [K].

    Likeness is the cosine between counts of 1- to 4-grams, as in CIDEr. A word weighs the logarithm of
    its rank in the vocabulary, which by Zipf's law is close to its inverse frequency.
    """
    total = torch.zeros(len(tokens), len(tokens))
    for order in range(1, min(4, tokens.shape[1]) + 1):
        windows = tokens.unfold(1, order, 1)
        grams, numbers = windows.flatten(0, 1).unique(dim=0, return_inverse=True)
        weights = grams.clamp_min(1).log().sum(1) * (grams != PAD).all(1)
        counts = torch.zeros(len(tokens), len(grams)).scatter_add_(
            1, numbers.view(windows.shape[:2]), torch.ones(windows.shape[:2])
        )
        vectors = counts * weights
        # A word said twice matches no more than the other caption holds, as in CIDEr-D.
        shared = (torch.minimum(vectors[:, None], vectors) * vectors).sum(2)
        lengths = vectors.norm(dim=1).clamp_min(1e-9)
        total += shared / lengths / lengths[:, None]
    return total.fill_diagonal_(0).sum(1)


def by_consensus(tokens: Tensor) -> Tensor:
    """Samples [K, L], the most agreed first."""
    return tokens[agreement(tokens).argsort(descending=True, stable=True)]
