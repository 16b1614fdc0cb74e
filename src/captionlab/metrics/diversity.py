"""Length and diversity of one image's captions, as DiffuSeq (Gong et al. 2023) defines them."""

from itertools import combinations
from statistics import fmean

Samples = list[list[str]]


def length(samples: Samples) -> float:
    return fmean(map(len, samples))


def dist1(samples: Samples) -> float:
    """Distinct words over words, within a caption."""
    return fmean(len(set(words)) / max(1, len(words)) for words in samples)


def self_bleu(samples: Samples) -> float:
    """Mean sentence BLEU-4 over pairs of samples, with smoothing method 4."""
    from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu

    smoothing = SmoothingFunction().method4
    return fmean(sentence_bleu([a], b, smoothing_function=smoothing) for a, b in combinations(samples, 2))


def div4(samples: Samples) -> float:
    """Distinct 4-grams over 4-grams, across the samples."""
    grams = [tuple(words[i : i + 4]) for words in samples for i in range(len(words) - 3)]
    return len(set(grams)) / max(1, len(grams))
