"""One value of a caption file, as an image's name or as captions."""

import ast
import re
import unicodedata
import warnings
from typing import Any

from captionlab.errors import CaptionlabError

# Terminal colours too, and half a pair of UTF-16.
CONTROLS = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x1f\x7f\ud800-\udfff]")
# Flickr and COCO-CN number an image's captions, as x.jpg#0.
NUMBERED = re.compile(r"((?<=\w)\.\w+|^COCO_\w+)#\d+$")
_QUOTED = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
# As JSON and Python write a list or a tuple, and as NumPy writes an array, without commas.
LIST = re.compile(rf"\[\s*(?:(?:{_QUOTED})\s*,?\s*)*+\]|\(\s*(?:(?:{_QUOTED})\s*,\s*)++(?:{_QUOTED})?\s*\)", re.DOTALL)


def as_id(value: Any, where: str) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float) or not str(value).strip():
        raise CaptionlabError(f"{where}: {value!r:.80} is not an image id or file name.")
    name = CONTROLS.sub(" ", str(value)).strip().replace("\\", "/")
    return NUMBERED.sub(r"\1", name) if "#" in name else name


def _unquoted(literal: str, where: str) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):  # JSON has an escape that Python lacks.
            text = ast.literal_eval(re.sub(r"\\(.)", lambda m: "/" if m[1] == "/" else m[0], " ".join(literal.split())))
    except SyntaxError, ValueError:
        raise CaptionlabError(f"{where}: {literal:.80} is not a well-quoted caption in a list.") from None
    return str(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def as_captions(value: Any, where: str) -> list[str]:
    """A caption, a list of them, or such a list written out in one cell."""
    if isinstance(value, str) and LIST.fullmatch(value.strip()):
        value = [_unquoted(literal, where) for literal in re.findall(_QUOTED, value, re.DOTALL)]
    found = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(caption, str) for caption in found):
        raise CaptionlabError(f"{where}: a caption must be text, not {value!s:.80}.")
    return [" ".join(CONTROLS.sub(" ", unicodedata.normalize("NFC", caption)).split()) for caption in found]
