"""CIDEr-D, as pycocoevalcap computes it. Each system's document frequencies are those of its images' references."""

lazy import numpy as np

from captionlab.metrics.metric import Metric
from captionlab.registry import register
lazy from captionlab.metrics.corpus import Corpus


@register("cider")
class Cider(Metric):
    label, rank = "CIDEr", 4

    def obstacle(self, corpus: Corpus) -> str | None:
        return "needs a corpus of two images or more" if min(map(len, corpus.systems)) < 2 else None

    def score(self, corpus: Corpus) -> np.ndarray:
        (ours, theirs), values = corpus.tokenized, np.zeros(len(corpus.captions))
        for rows in corpus.systems:
            values[rows] = corpus.grams.cider([ours[i] for i in rows], [theirs[i] for i in rows])
        return values

    def signature(self, corpus: Corpus) -> str:
        return f"{corpus.ngram_signature}|cider-d|idf:scored-references"
