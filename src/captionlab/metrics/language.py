"""Which language a set of references is in, as far as the scorers need to know."""

from collections.abc import Sequence
from dataclasses import dataclass

import regex

from captionlab.text import SAMPLE, SEGMENTERS, UNSPACED, word_signature, words

OTHER_SCRIPTS = 0.1  # The share of captions in them past which the Penn Treebank tokenizer will not do.
NOT_LATIN = regex.compile(r"[\p{L}--\p{Latin}]", regex.V1)
ENGLISH_WORDS = {"the", "and", "with", "of", "are", "at", "this", "there"}
FEWEST_WORDS, SURE_NATS = 12, 20  # What it takes to overrule English for a text in Latin letters.


@dataclass(frozen=True)
class Language:
    code: str | None  # None where only the script is known.
    treebank: bool  # Whether the n-gram scores use the Penn Treebank tokenizer, and not `text.words`.
    signature: str  # Of `text.words` on this text.


def _identify(texts: Sequence[str]) -> str:
    """English, unless the text lacks English's commonest words and a language identifier is sure of another."""
    said = [word for text in texts for word in words(text) if word.isalpha()]
    if len(set(said)) < FEWEST_WORDS or sum(word in ENGLISH_WORDS for word in said) > 0.02 * len(said):
        return "en"
    from py3langid import rank

    scores = dict(rank(" ".join(dict.fromkeys(texts))))
    best = max(scores, key=scores.__getitem__)
    return str(best) if scores[best] - scores["en"] > SURE_NATS else "en"


def language_of(references: Sequence[str], code: str | None = None) -> Language:
    """`code` is the language that the user named."""
    texts = references[:: len(references) // SAMPLE + 1]
    foreign = [text for text in texts if 2 * len(NOT_LATIN.findall(text)) > sum(map(str.isalpha, text))]
    latin = len(foreign) <= OTHER_SCRIPTS * len(texts)
    by_character = code not in SEGMENTERS and any(map(UNSPACED.search, foreign))
    return Language(
        code or (_identify(texts) if latin else None),
        latin and code not in SEGMENTERS,
        "tok:characters" if by_character and not latin else word_signature(code),
    )
