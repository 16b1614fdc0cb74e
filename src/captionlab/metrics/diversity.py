"""Length and diversity of one image's captions, as DiffuSeq (Gong et al. 2023) defines them."""

from itertools import combinations
from statistics import fmean

lazy from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu

from captionlab.metrics.metric import Metric
from captionlab.registry import register
lazy from captionlab.metrics.corpus import Corpus, versions

Samples = list[list[str]]


def length(samples: Samples) -> float:
    return fmean(map(len, samples))


def dist1(samples: Samples) -> float:
    """Distinct words over words, within a caption."""
    return fmean(len(set(words)) / max(1, len(words)) for words in samples)


def self_bleu(samples: Samples) -> float:
    """Mean sentence BLEU-4 over pairs of samples, with smoothing method 4."""
    smoothing = SmoothingFunction().method4
    return fmean(sentence_bleu([a], b, smoothing_function=smoothing) for a, b in combinations(samples, 2))


def div4(samples: Samples) -> float:
    """Distinct 4-grams over 4-grams, across the samples."""
    grams = [tuple(words[i : i + 4]) for words in samples for i in range(len(words) - 3)]
    return len(set(grams)) / max(1, len(grams))


class OfSamples(Metric):
    fewest = 1  # Samples an image.

    def measure(self, samples: Samples) -> float:
        raise NotImplementedError

    def obstacle(self, corpus: Corpus) -> str | None:
        return "needs several captions an image" if min(map(len, corpus.samples)) < self.fewest else None

    def score(self, corpus: Corpus) -> list[float]:
        return [self.measure([corpus.words(sample) for sample in samples]) for samples in corpus.samples]

    def signature(self, corpus: Corpus) -> str:
        return corpus.language.signature


@register("dist1")
class Dist1(OfSamples):
    label, rank = "dist-1", 9
    measure = staticmethod(dist1)


@register("self_bleu")
class SelfBleu(OfSamples):
    label, rank, fewest = "self-BLEU", 10, 2
    measure = staticmethod(self_bleu)

    def signature(self, corpus: Corpus) -> str:
        return f"{super().signature(corpus)}|smooth:4|{versions('nltk')}"


@register("div4")
class Div4(OfSamples):
    label, rank, fewest = "div-4", 11, 2
    measure = staticmethod(div4)


@register("length")
class Length(OfSamples):
    rank = 12
    measure = staticmethod(length)
