"""The object categories that a caption names. `categories.json` lists other words for each of COCO's."""

import re
from collections.abc import Iterable
from pathlib import Path

from captionlab.files import read_json
from captionlab.text import words


class Mentions:
    """Finds COCO's categories, and any `others` by their own names. The longest phrase wins: a hot dog is no dog."""

    def __init__(self, others: Iterable[str] = ()) -> None:
        synonyms: dict[str, list[str]] = {name: [] for name in others} | read_json(Path(__file__).with_suffix(".json"))
        self.meaning = {" ".join(words(said)): name for name, own in synonyms.items() for said in (name, *own)}
        phrases = "|".join(map(re.escape, sorted(self.meaning, key=len, reverse=True)))
        self.pattern = re.compile(rf"\b({phrases})(?:s|(?<=[shxz])es)?\b")

    def __call__(self, caption: str) -> set[str]:
        return {self.meaning[said] for said in self.pattern.findall(" ".join(words(caption)))}
