"""BLEU-1 to BLEU-4, as pycocoevalcap computes them."""

lazy import numpy as np

from captionlab.metrics.metric import Metric
from captionlab.registry import register
lazy from captionlab.metrics.corpus import Corpus


def bleu(totals: np.ndarray, order: int) -> np.ndarray:
    """[..., 10] summed `Grams.bleu_statistics` to [...], with pycocoevalcap's guards against zero."""
    tiny, small = 1e-15, 1e-9
    precision = ((totals[..., 2 : 2 + order] + tiny) / (totals[..., 6 : 6 + order] + small)).prod(-1) ** (1 / order)
    ratio = (totals[..., 0] + tiny) / (totals[..., 1] + small)
    return np.asarray(precision * np.exp(np.minimum(0, 1 - 1 / ratio)))


@register("bleu1")
class Bleu1(Metric):
    label, rank, order = "BLEU-1", 1, 1
    counts = "bleu_counts"

    def score(self, corpus: Corpus) -> np.ndarray:
        if self.counts not in corpus.shared:
            corpus.shared[self.counts] = corpus.grams.bleu_statistics(*corpus.tokenized)
        return np.asarray(corpus.shared[self.counts])

    def signature(self, corpus: Corpus) -> str:
        return corpus.ngram_signature

    @classmethod
    def pool(cls, totals: np.ndarray) -> np.ndarray:
        return bleu(totals, cls.order)


@register("bleu2")
class Bleu2(Bleu1):
    label, order = "BLEU-2", 2


@register("bleu3")
class Bleu3(Bleu1):
    label, order = "BLEU-3", 3


@register("bleu4")
class Bleu4(Bleu1):
    label, order = "BLEU-4", 4
