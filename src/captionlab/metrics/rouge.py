"""ROUGE-L, as pycocoevalcap computes it."""

from captionlab.metrics.metric import Metric
from captionlab.registry import register
lazy from captionlab.metrics.corpus import Corpus
lazy from captionlab.overlap import rouge_l


@register("rouge_l")
class RougeL(Metric):
    label, rank = "ROUGE-L", 3

    def score(self, corpus: Corpus) -> list[float]:
        return list(map(rouge_l, *corpus.tokenized, strict=True))

    def signature(self, corpus: Corpus) -> str:
        return corpus.ngram_signature
