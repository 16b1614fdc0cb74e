"""What counts as a word outside the Penn Treebank tokenizer."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib.metadata import version
from itertools import pairwise

import regex

_SCRIPTS = "".join(rf"\p{{scx={name}}}" for name in ("Han", "Hiragana", "Katakana")) + r"\p{Line_Break=SA}"
_UNSPACED = rf"[[{_SCRIPTS}]&&[\p{{L}}\p{{Nl}}]]"  # A letter of a script that puts no spaces between words.
_SPACED = rf"[[\p{{L}}\p{{N}}_]--{_UNSPACED}]"
_RUN = rf"{_SPACED}[{_SPACED}\p{{M}}\u200c\u200d]*"
UNSPACED = regex.compile(_UNSPACED, regex.V1)
WORD = regex.compile(rf"{_UNSPACED}\p{{M}}*|{_RUN}(?:'{_RUN})?", regex.V1)
SEGMENTERS = {"ja": "janome", "zh": "rjieba", "th": "pythainlp"}
SCRIPT_OF = {"ja": r"[\p{Hiragana}\p{Katakana}]", "zh": r"\p{Han}", "th": r"\p{Thai}"}
SAMPLE = 1000  # Captions enough to tell their language.


@cache
def _segmenter(language: str) -> Callable[[str], Iterable[str]]:
    if language == "ja":
        from janome.tokenizer import Tokenizer

        tokenizer = Tokenizer(wakati=True)
        return lambda text: map(str, tokenizer.tokenize(text))
    if language == "zh":
        from rjieba import cut

        return cut
    from pythainlp.tokenize.newmm import segment

    return segment


def words(caption: str, language: str | None = None) -> list[str]:
    """In lower case, without punctuation. In a script without spaces each character is a word, unless `language` has
    a segmenter."""
    if language in SEGMENTERS:
        pieces = _segmenter(language)(unicodedata.normalize("NFC", caption.lower()))
        return [word for piece in pieces for word in piece.split() if WORD.search(word)]
    return WORD.findall(caption.lower())


def plain(caption: str) -> str:
    """Its words, parted by spaces."""
    return " ".join(words(caption))


def plain_groups(groups: Iterable[Iterable[str]]) -> list[list[str]]:
    return [list(map(plain, own)) for own in groups]


def unspaced_language(captions: Sequence[str]) -> str | None:
    """Japanese, Chinese or Thai, where most captions are in its script. Kana tell Japanese from Chinese."""
    sample = captions[:: len(captions) // SAMPLE + 1]
    for language, script in SCRIPT_OF.items():
        if 2 * sum(bool(regex.search(script, caption)) for caption in sample) > len(sample):
            return language
    return None


def join_words(parts: Iterable[str]) -> str:
    """With spaces, but none beside a script that has none."""
    text = ""
    for before, word in pairwise(["", *parts]):
        text += word if not before or UNSPACED.search(before + word) else f" {word}"
    return text


def word_signature(language: str | None) -> str:
    if language in SEGMENTERS:
        return f"tok:{SEGMENTERS[language]}-{version(SEGMENTERS[language])}"
    return "tok:words"
