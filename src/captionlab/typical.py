"""The captions of a picture that its other captions agree with."""

from itertools import chain

import numpy as np

from captionlab.overlap import Grams
from captionlab.text import words


def most_typical(captions: list[list[str]], count: int) -> list[list[int]]:
    """For each picture, the places of the `count` captions with the highest CIDEr against its others."""
    plain = [[" ".join(words(caption)) for caption in own] for own in captions]
    grams, scores = Grams(chain(*plain)), [np.zeros(len(own)) for own in plain]
    for k in range(max(map(len, plain), default=0)):
        if rows := [row for row, own in enumerate(plain) if len(own) > max(k, 1)]:
            others = [plain[row][:k] + plain[row][k + 1 :] for row in rows]
            for row, score in zip(rows, grams.cider([plain[row][k] for row in rows], others, plain), strict=True):
                scores[row][k] = score
    return [np.argsort(-own.round(9), kind="stable")[:count].tolist() for own in scores]
