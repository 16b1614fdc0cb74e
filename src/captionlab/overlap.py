"""BLEU's counts, CIDEr-D and ROUGE-L of tokenized captions, each equal to pycocoevalcap's."""

from collections.abc import Iterable
from functools import reduce
from itertools import chain, zip_longest

import numpy as np
import pandas as pd
from rapidfuzz.distance import LCSseq
from scipy.sparse import csr_array, diags_array, hstack

ORDERS, SIGMA, BETA = 4, 6.0, 1.2


class Grams:
    """The 1- to 4-grams of `texts`, counted once for any number of systems: a matrix [texts, grams] an order."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.numbers = {text: number for number, text in enumerate(dict.fromkeys(["", *texts]))}
        split = [text.split() for text in self.numbers]
        self.lengths = np.array(list(map(len, split)))
        words = pd.factorize(np.array(list(chain(*split)), object))[0]
        owners, ends = np.arange(len(split)).repeat(self.lengths), self.lengths.cumsum()
        starts, grams = np.arange(len(words)), np.zeros(len(words), np.int64)
        self.counts = []
        for last in range(ORDERS):
            fits = starts + last < ends[owners[starts]]
            starts = starts[fits]
            grams, distinct = pd.factorize(grams[fits] * len(words) + words[starts + last])
            self.counts.append(csr_array((np.ones(len(grams)), (owners[starts], grams)), (len(split), len(distinct))))

    def _find(self, texts: Iterable[str]) -> np.ndarray:
        return np.array([self.numbers[text] for text in texts])

    def _most(self, references: list[list[str]]) -> list[csr_array]:
        """Each gram's highest count in any one reference of an image, [images, grams] an order."""
        columns = [self._find(column) for column in zip_longest(*references, fillvalue="")]
        return [reduce(csr_array.maximum, (counts[column] for column in columns)) for counts in self.counts]

    def bleu_statistics(self, candidates: list[str], references: list[list[str]]) -> np.ndarray:
        """[N, 10]: length, closest reference length, matched 1- to 4-grams, all 1- to 4-grams."""
        ours, length = self._find(candidates), dict(zip(self.numbers, self.lengths.tolist(), strict=True))
        pairs = zip(candidates, references, strict=True)
        closest = [min((abs(length[text] - length[own]), length[text]) for text in theirs)[1] for own, theirs in pairs]
        matched = [c[ours].minimum(most).sum(1) for c, most in zip(self.counts, self._most(references), strict=True)]
        every = (self.lengths[ours, None] - np.arange(ORDERS)).clip(0)
        return np.column_stack([self.lengths[ours], closest, *matched, every]).astype(np.int64)

    def _weights(self, references: list[list[str]]) -> list[np.ndarray]:
        """Each gram's squared inverse document frequency, [grams] an order."""
        return [np.log(len(references) / (most > 0).sum(0).clip(1)) ** 2 for most in self._most(references)]

    def _penalty(self, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        bigrams = (self.lengths - 1).clip(0)  # pycocoevalcap measures length in these.
        return np.asarray(np.exp(-((bigrams[ours] - bigrams[theirs]) ** 2) / (2 * SIGMA**2)))

    def cider(
        self, candidates: list[str], references: list[list[str]], documents: list[list[str]] | None = None
    ) -> np.ndarray:
        """Document frequencies come from the `documents`, or else from the `references`."""
        sizes = np.array(list(map(len, references)))
        images = np.arange(len(sizes)).repeat(sizes)
        ours, theirs, cosines = self._find(candidates)[images], self._find(chain(*references)), np.zeros(len(images))
        for counts, weights in zip(self.counts, self._weights(documents or references), strict=True):
            a, b = counts[ours], counts[theirs]
            norms = np.sqrt(((a * a) @ weights) * ((b * b) @ weights))
            cosines += (a.minimum(b) * b) @ weights / np.where(norms > 0, norms, 1)
        return 10 / ORDERS * np.bincount(images, cosines * self._penalty(ours, theirs)) / sizes

    def weighted_cider(
        self, candidates: list[list[str]], references: list[list[str]], weights: np.ndarray
    ) -> list[np.ndarray]:
        """For each group of candidates, each one's CIDEr against every image's `references`, summed by that group's
        `weights` [groups, images].
        """
        ours, theirs = [], []
        for counts, squared in zip(self.counts, self._weights(references), strict=True):
            norms = np.sqrt((counts * counts) @ squared)
            scale = diags_array(1 / np.where(norms > 0, norms, 1))
            for level in range(1, int(counts.data.max(initial=0)) + 1):  # min(a, b) counts the levels that both reach.
                reached = counts >= level
                used = np.unique(reached.indices)
                ours.append(scale @ reached[:, used])
                theirs.append(scale @ (counts * reached)[:, used] @ diags_array(squared[used]))
        if not ours:
            return [np.zeros(len(own)) for own in candidates]
        sizes, known = np.array(list(map(len, references))), self._find(chain(*references))
        images = np.arange(len(sizes)).repeat(sizes)
        queries, by_gram = hstack(ours, "csr"), hstack(theirs, "csr")[known].T.tocsr()
        _, alike, lengths = np.unique(self.lengths[known], return_index=True, return_inverse=True)
        found = []
        for own, weight in zip(map(self._find, candidates), weights, strict=True):
            asked = queries[own]
            grams = np.unique(asked.indices)
            by_length = csr_array(((weight / sizes)[images], (np.arange(len(known)), lengths)))
            cosines = asked[:, grams] @ (by_gram[grams] @ by_length).toarray()
            found.append(10 / ORDERS * (cosines * self._penalty(own[:, None], known[alike])).sum(1))
        return found


def rouge_l(candidate: str, references: list[str]) -> float:
    """The F-measure of the best precision and the best recall of the longest common subsequence."""
    ours, theirs = candidate.split(" "), [text.split(" ") for text in references]
    common = [LCSseq.similarity(ours, words) for words in theirs]
    if not candidate or not any(common):
        return 0.0
    precision, recall = max(common) / len(ours), max(n / len(words) for n, words in zip(common, theirs, strict=True))
    return (1 + BETA**2) * precision * recall / (recall + BETA**2 * precision)
