"""Whole words at a fixed length; padding is an ordinary word."""

from collections import Counter
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from captionlab.errors import CaptionlabError
from captionlab.text import join_words, unspaced_language, words

PAD, UNKNOWN = 0, 1


class Vocabulary:
    def __init__(self, entries: list[str], language: str | None = None) -> None:
        self.entries, self.language = entries, language
        self.numbers = {word: i for i, word in enumerate(entries)}

    @classmethod
    def learn(cls, captions: Iterable[str], size: int, language: str | None = None) -> Vocabulary:
        captions = list(captions)
        language = language or unspaced_language(captions)  # By characters, most captions would pass the fixed length.
        counts = Counter(word for caption in captions for word in words(caption, language))
        return cls(["PAD", "UNK", *sorted(counts, key=lambda word: (-counts[word], word))[: size - 2]], language)

    def encode(self, captions: Sequence[str], length: int) -> Tensor:
        rows = ([self.numbers.get(word, UNKNOWN) for word in words(caption, self.language)] for caption in captions)
        return torch.tensor([(row + [PAD] * length)[:length] for row in rows])

    def template(self, text: str, length: int) -> Tensor:
        """Such as "a _ on a _", with UNKNOWN at each blank."""
        parts = words(text, self.language)
        if not 1 <= len(parts) <= length:
            raise CaptionlabError(f"This model writes 1 to {length} words.")
        if unknown := [word for word in parts if word.strip("_") and word not in self.numbers]:
            raise CaptionlabError(f"The model does not know the word {unknown[0]!r} of the template.")
        return torch.tensor([self.numbers[word] if word.strip("_") else UNKNOWN for word in parts])

    def decode(self, tokens: Tensor) -> list[str]:
        return [join_words(self.entries[i] for i in row if i != PAD) for row in tokens.tolist()]
