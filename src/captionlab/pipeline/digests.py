"""Digests of settings, of files and of the code that a stage uses."""

import ast
import hashlib
from functools import cache
from pathlib import Path
from typing import Any

from pydantic_core import to_json

STATE = Path(".captionlab")
PACKAGE = Path(__file__).parent.parent
# These shape no result. The settings' values are part of every receipt in their own right.
NEUTRAL = ("captionlab.config", "captionlab.errors", "captionlab.progress", "captionlab.pipeline")


def value_digest(value: Any) -> str:
    return hashlib.sha256(to_json(value)).hexdigest()[:24]


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return [
        f for child in sorted(path.iterdir()) if not child.name.startswith(".") for f in _files(child) if f.exists()
    ]


def path_digest(path: Path) -> str | None:
    """The content of a file, or of a folder without its hidden files; read again when a size or time moves."""
    if not path.exists():
        return None
    files = _files(path)
    stamps = [(str(f), s.st_size, s.st_mtime_ns, s.st_ctime_ns) for f, s in ((f, f.stat()) for f in files)]
    memo = STATE / "digests" / value_digest(stamps)
    if memo.exists() and (known := memo.read_text()):
        return known
    contents = []
    for file in files:
        with file.open("rb") as stream:
            contents.append((file.relative_to(path).as_posix(), hashlib.file_digest(stream, "sha256").hexdigest()))
    memo.parent.mkdir(parents=True, exist_ok=True)
    memo.write_text(digest := value_digest(contents))
    return digest


def _source(module: str) -> Path:
    return PACKAGE.parent / f"{module.replace('.', '/')}.py"


@cache
def _parsed(module: str) -> tuple[str, set[str]]:
    """A module's code without comments or layout, and the modules of this package that it imports."""
    tree = ast.parse(_source(module).read_bytes())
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
