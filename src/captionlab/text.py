"""What counts as a word outside the scorers' own tokenizers."""

import re


def words(caption: str) -> list[str]:
    return re.findall(r"\w+(?:'\w+)?", caption.lower())
