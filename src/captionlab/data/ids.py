"""Matching the many spellings of an image's id."""

import posixpath
import re
import unicodedata
from collections.abc import Iterable

from captionlab.errors import CaptionlabError

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".pjpeg", ".mpo", ".jp2", ".png", ".apng", ".webp", ".gif", ".bmp"),
    *(".tif", ".tiff", ".avif", ".heic", ".heif", ".hif", ".ppm", ".pgm", ".pbm", ".pnm", ".tga"),
)


def is_picture(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


def identity(image: str) -> str:
    """The same for spellings that can only be one image: `42`, `42.0` and `COCO_val2014_000000000042.jpg`."""
    name = unicodedata.normalize("NFC", image).removeprefix("./")
    number = re.fullmatch(r"COCO_[a-z]+\d{4}_0*([0-9]+)(?:\.\w+)?|([0-9]+)\.0+", name)
    return number[1] or number[2] if number else name


def without_roots(names: list[str]) -> list[str]:
    """An id goes into results and so into git. An absolute one loses the folders that all such share."""
    if not (absolute := {posixpath.dirname(name) for name in names if name.startswith("/")}):
        return names
    root = posixpath.commonpath(absolute)
    return [posixpath.relpath(name, root) if name.startswith("/") else name for name in names]


def _parts(image: str) -> tuple[list[str], str]:
    """The folders, and the name without its suffix or its leading zeros."""
    *folders, name = unicodedata.normalize("NFC", image).split("/")
    name = identity(name.rpartition(".")[0] if is_picture(name) else name)
    return [f for f in folders if f not in ("", ".")], name.lstrip("0") if name.isdigit() else name


class Lookup:
    """Finds the one image that a spelling means.

    An exact name wins. Otherwise zeros and the suffix may differ, and either path may lack the other's outer folders.
    """

    def __init__(self, names: Iterable[tuple[str, str]]) -> None:
        """`names` pairs each known spelling with the image that it stands for."""
        self.exact: dict[str, set[str]] = {}
        self.loose: dict[str, list[tuple[list[str], str, str]]] = {}
        for name, image in dict.fromkeys(names):
            self.exact.setdefault(identity(name), set()).add(image)
            folders, stem = _parts(name)
            self.loose.setdefault(stem, []).append((folders, name.rpartition("/")[2], image))

    def _loosely(self, name: str) -> set[str]:
        folders, stem = _parts(name)
        ranked: dict[tuple[bool, bool], set[str]] = {}
        for theirs, file, image in self.loose.get(stem, ()):
            if all(a == b for a, b in zip(reversed(folders), reversed(theirs), strict=False)):
                ranked.setdefault((theirs == folders, file == name.rpartition("/")[2]), set()).add(image)
        return ranked[max(ranked)] if ranked else set()

    def find(self, name: str) -> str | None:
        if len(found := self.exact.get(identity(name)) or self._loosely(name)) > 1:
            raise CaptionlabError(f"The image {name!r} could be any of {sorted(found)[:3]}. Give its full name.")
        return next(iter(found), None)
