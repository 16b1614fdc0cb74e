"""Whole-or-nothing writes, and text files."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from captionlab.errors import CaptionlabError


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path; the file or folder written there replaces `path` on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch, previous = (path.with_name(f".{state}.{path.name}") for state in ("partial", "previous"))
    remove(scratch)
    try:
        yield scratch
        if path.is_dir():  # A rename cannot replace a folder that holds files.
            remove(previous)
            path.rename(previous)
        scratch.replace(path)
        remove(previous)
    finally:
        remove(scratch)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def read_text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise CaptionlabError(f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from None
    if "\0" in text:
        raise CaptionlabError(f"{path} holds NUL bytes, so it is not UTF-8 text. Save it as UTF-8.")
    return text


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), str(path))


def parse_json(text: str, origin: str) -> Any:
    """Parse JSON, refusing a repeated key, which would otherwise drop a value unseen."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        if len(found) < len(pairs):
            keys = sorted(key for key, _ in pairs)
            repeated = next(a for a, b in zip(keys, keys[1:], strict=False) if a == b)
            raise CaptionlabError(f"{origin}: the key {repeated!r} appears more than once.")
        return found

    try:
        return json.loads(text, object_pairs_hook=unique, strict=False)
    except json.JSONDecodeError as error:
        raise CaptionlabError(f"{origin} is not valid JSON: {error}.") from None
