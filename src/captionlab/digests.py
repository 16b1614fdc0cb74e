"""Digests of settings and of files."""

import hashlib
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from captionlab.files import STATE, files_below, own_files


def value_digest(value: Any) -> str:
    return hashlib.sha256(to_json(value)).hexdigest()[:24]


def _files(path: Path) -> list[Path]:
    """Of a folder that we wrote, only our own files: a note beside them changes nothing."""
    return [file for file in ((own_files(path) or files_below(path)) if path.is_dir() else [path]) if file.is_file()]


def path_digest(*paths: Path) -> str | None:
    """The content of files and folders, without hidden files; read again when a size or a time moves."""
    files = [(number, path, file) for number, path in enumerate(paths) for file in _files(path)]
    if not files:
        return None
    stamps = [(n, bytes(f).hex(), s.st_size, s.st_mtime_ns, s.st_ctime_ns) for n, _, f in files for s in [f.stat()]]
    memo = STATE / "digests" / value_digest(stamps)
    if memo.exists() and (known := memo.read_text()):
        return known
    contents = []
    for number, path, file in files:
        with file.open("rb") as stream:
            name = bytes(file.relative_to(path)).hex()
            contents.append((number, name, hashlib.file_digest(stream, "sha256").hexdigest()))
    memo.parent.mkdir(parents=True, exist_ok=True)
    memo.write_text(digest := value_digest(contents))
    return digest
