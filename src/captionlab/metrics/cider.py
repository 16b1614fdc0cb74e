"""CIDEr-D, equal to pycocoevalcap's. The references are weighed once, for any number of systems."""

import math
from collections import Counter
from functools import cache
from itertools import chain

import numpy as np

ORDERS, SIGMA = 4, 6.0
Grams = Counter[tuple[str, ...]]


def _grams(text: str) -> list[Grams]:
    words = text.split()
    return [Counter(zip(*[words[i:] for i in range(n + 1)], strict=False)) for n in range(ORDERS)]


class Cider:
    """Document frequencies come from these `references`, a list for each image."""

    def __init__(self, references: tuple[tuple[str, ...], ...]) -> None:
        self.references, self.grams, self.norms = references, cache(_grams), cache(self._norms)
        images = Counter(chain.from_iterable(set().union(*chain(*map(self.grams, own))) for own in references))
        self.unseen = math.log(len(references)) ** 2
        self.weights = {gram: math.log(len(references) / count) ** 2 for gram, count in images.items()}

    def _norms(self, text: str) -> list[float]:
        weight, unseen = self.weights.get, self.unseen
        return [sum([n * n * weight(gram, unseen) for gram, n in own.items()]) ** 0.5 for own in self.grams(text)]

    def _likeness(self, candidate: str, reference: str) -> float:
        ours, theirs, total = self.grams(candidate), self.grams(reference), 0.0
        for a, b, norm_a, norm_b in zip(ours, theirs, self.norms(candidate), self.norms(reference), strict=True):
            if norm_a and norm_b:
                total += sum([min(a[g], b[g]) * b[g] * self.weights[g] for g in a if g in b]) / norm_a / norm_b
        longer = ours[1].total() - theirs[1].total()  # pycocoevalcap measures length in bigrams.
        return 10 * total / ORDERS * math.exp(-(longer**2) / (2 * SIGMA**2))

    def __call__(self, candidates: list[str]) -> np.ndarray:
        pairs = zip(candidates, self.references, strict=True)
        return np.array([sum(self._likeness(ours, one) for one in theirs) / len(theirs) for ours, theirs in pairs])
