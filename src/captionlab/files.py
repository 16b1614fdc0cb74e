"""Whole-or-nothing writes, and text files."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

from platformdirs import user_cache_dir

from captionlab.errors import CaptionlabError

STATE = Path(".captionlab")  # A study's caches, checkpoints and locks.
CONTENTS = ".contents"  # In a folder that we wrote: which of its files are ours.


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def files_below(path: Path) -> list[Path]:
    """Every file below a folder, without hidden ones such as macOS's `._` companions, and without a study's."""
    found, seen = [], set()
    for parent, folders, names in path.walk(follow_symlinks=True):
        seen.add(parent.resolve())
        if parent != path and {"params.yaml", "Snakefile"} <= set(names):
            folders[:] = names = []
        folders[:] = sorted(f for f in folders if not f.startswith(".") and (parent / f).resolve() not in seen)
        found += [parent / name for name in names if not name.startswith(".")]
    return sorted(found)


def own_files(folder: Path) -> list[Path] | None:
    """The files that we wrote into a folder; None if it is not one of ours."""
    listed = folder / CONTENTS
    return [folder / name for name in listed.read_text().splitlines()] if listed.is_file() else None


def _replace_folder(scratch: Path, folder: Path) -> None:
    """File by file, so that whatever someone else left in the folder stays."""
    names = [path.relative_to(scratch) for path in files_below(scratch)]
    for old in {*(own_files(folder) or ())} - {folder / name for name in names}:
        if old.resolve().is_relative_to(folder.resolve()):
            old.unlink(missing_ok=True)
    (scratch / CONTENTS).write_text("".join(f"{name.as_posix()}\n" for name in names))
    for name in (*names, Path(CONTENTS)):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / name).replace(folder / name)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path; the file or folder written there replaces `path` on success."""
    path = path.resolve() if path.name in ("", "..") else path
    path.parent.mkdir(parents=True, exist_ok=True)
    remove(scratch := path.with_name(f".partial.{path.name}"))
    try:
        yield scratch
        if scratch.is_dir():
            _replace_folder(scratch, path)
        else:
            scratch.replace(path)
    finally:
        remove(scratch)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace")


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
            repeated = next(a for a, b in pairwise(keys) if a == b)
            raise CaptionlabError(f"{origin}: the key {repeated!r} appears more than once.")
        return found

    try:
        return json.loads(text, object_pairs_hook=unique, strict=False)
    except (ValueError, RecursionError) as error:
        raise CaptionlabError(f"{origin} is not valid JSON: {error}.") from None


def shared_folder(name: str) -> Path:
    """Within the cache that all of a user's studies share."""
    return Path(os.environ.get("CAPTIONLAB_CACHE") or user_cache_dir("captionlab"), name)


def link_or_copy(source: Path, place: Path) -> None:
    """A hard link takes no space, where the two are on one file system."""
    place.parent.mkdir(parents=True, exist_ok=True)
    try:
        place.hardlink_to(source)
    except OSError:
        shutil.copyfile(source, place)
