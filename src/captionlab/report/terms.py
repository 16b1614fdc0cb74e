"""The glossary, from which the page explains each term where it appears."""

import re
from functools import cache
from pathlib import Path

from captionlab.files import read_json


@cache
def glossary() -> dict[str, str]:
    return dict(read_json(Path(__file__).with_suffix(".json")))


def terms_in(*texts: str) -> dict[str, str]:
    whole = "\n".join(texts)
    return {term: meaning for term, meaning in glossary().items() if re.search(rf"(?i)\b{re.escape(term)}s?\b", whole)}
