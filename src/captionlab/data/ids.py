"""Matching the many spellings of an image's id."""

import re
import unicodedata
from collections.abc import Iterable

from captionlab.errors import CaptionlabError

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".avif")


def canonical(image: str) -> str:
    """`42`, `042`, `42.0` and `COCO_val2014_000000000042.jpg` all give `42`; folders are kept."""
    folder, slash, name = unicodedata.normalize("NFC", image).replace("\\", "/").rpartition("/")
    if name.lower().endswith(IMAGE_SUFFIXES):
        name = name.rpartition(".")[0]
    number = re.fullmatch(r"(?:COCO_[a-z]+\d{4}_)?0*([0-9]+)(?:\.0+)?", name)
    return folder + slash + (number[1] if number else name)


class Lookup:
    """Finds the one image that a spelling means: by exact name, by canonical id, then without its folder."""

    def __init__(self, names: Iterable[tuple[str, str]]) -> None:
        """`names` pairs each known spelling with the image that it stands for."""
        self.levels: list[dict[str, set[str]]] = [{}, {}, {}]
        for name, image in names:
            for level, key in zip(self.levels, self._keys(name), strict=True):
                level.setdefault(key, set()).add(image)

    @staticmethod
    def _keys(name: str) -> tuple[str, str, str]:
        plain = canonical(name)
        return name, plain, plain.rpartition("/")[2]

    def find(self, name: str) -> str | None:
        for level, key in zip(self.levels, self._keys(name), strict=True):
            if len(found := level.get(key, ())) > 1:
                raise CaptionlabError(f"The image {name!r} could be any of {sorted(found)[:3]}. Give its full name.")
            if found:
                return next(iter(found))
        return None
