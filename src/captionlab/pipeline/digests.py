"""Digests of settings, of files and of the code that a stage uses."""

import ast
import hashlib
from functools import cache
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from captionlab.files import STATE, files_below, own_files

PACKAGE = Path(__file__).parent.parent
# These shape no result. The settings' values are part of every receipt in their own right.
NEUTRAL = ("captionlab.config", "captionlab.errors", "captionlab.progress", "captionlab.pipeline")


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


def _source(module: str) -> Path:
    return PACKAGE.parent / f"{module.replace('.', '/')}.py"


@cache
def _parsed(module: str) -> tuple[str, set[str]]:
    """A module's code without comments or layout, and the modules of this package that it imports."""
    tree = ast.parse(_source(module).read_bytes(), _source(module))
    named = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            named |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            named |= {str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)}
    own = (name for name in named if name.startswith("captionlab.") and not name.startswith(NEUTRAL))
    return ast.unparse(tree), {name for name in own if _source(name).is_file()}


def used_modules(module: str) -> set[str]:
    used, waiting = set(), {module}
    while waiting:
        used.add(current := waiting.pop())
        waiting |= _parsed(current)[1] - used
    return used


@cache
def code_digest(module: str) -> str:
    """Covers `module`, all that it imports from this package, and each one's data files, such as `page.html.j2`."""
    parts = []
    for name in sorted(used_modules(module)):
        source = _source(name)
        data = sorted(file for file in source.parent.glob(f"{source.stem}.*") if file != source)
        parts.append([_parsed(name)[0], *(file.read_text(encoding="utf-8") for file in data)])
    return value_digest(parts)
