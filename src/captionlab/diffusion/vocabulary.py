"""Whole words at a fixed length; padding is an ordinary word."""

from collections import Counter
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from captionlab.text import words

PAD, UNKNOWN = 0, 1


class Vocabulary:
    def __init__(self, entries: list[str]) -> None:
        self.entries = entries
        self.numbers = {word: i for i, word in enumerate(entries)}

    @classmethod
    def learn(cls, captions: Iterable[str], size: int) -> "Vocabulary":
        counts = Counter(word for caption in captions for word in words(caption))
        return cls(["PAD", "UNK", *sorted(counts, key=lambda word: (-counts[word], word))[: size - 2]])

    def encode(self, captions: Sequence[str], length: int) -> Tensor:
        rows = ([self.numbers.get(word, UNKNOWN) for word in words(caption)] for caption in captions)
        return torch.tensor([(row + [PAD] * length)[:length] for row in rows])

    def decode(self, tokens: Tensor) -> list[str]:
        return [" ".join(self.entries[i] for i in row if i != PAD) for row in tokens.tolist()]
