"""METEOR 1.5: its Java program counts each caption's matches, and the formula is here."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

lazy import numpy as np

from captionlab.metrics.metric import Metric
from captionlab.registry import register
lazy from captionlab.metrics.corpus import Corpus
lazy from captionlab.metrics.ngrams import meteor_statistics
lazy from captionlab.metrics.paraphrases import usable_pairs

ALPHA, BETA, GAMMA, DELTA = 0.85, 0.2, 0.6, 0.75  # METEOR 1.5's parameters for English.
MODULE_WEIGHTS = (1.0, 0.6, 0.8, 0.6)  # Exact, stem, synonym and paraphrase matches.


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


@register("meteor")
class Meteor(Metric):
    label, rank = "METEOR", 2
    counts = "meteor_counts"
    cost = 1

    def obstacle(self, corpus: Corpus) -> str | None:
        return None if corpus.english else "knows only English"

    def prepare(self, corpus: Corpus) -> None:
        ours, theirs = corpus.tokenized
        thread = corpus.background.enter_context(ThreadPoolExecutor(1))
        self.paraphrases = thread.submit(usable_pairs, chain(ours, *theirs))

    def score(self, corpus: Corpus) -> Callable[[], np.ndarray]:
        return corpus.background.enter_context(meteor_statistics(*corpus.tokenized, self.paraphrases.result()))

    def signature(self, corpus: Corpus) -> str:
        return f"{corpus.ngram_signature}|meteor:1.5|lang:en|norm:yes"

    @classmethod
    def pool(cls, totals: np.ndarray) -> np.ndarray:
        return meteor(totals)
