"""What `train` and `fuse` share."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from captionlab.config.base import language_code
from captionlab.files import read_text
from captionlab.modelfiles import require_model


def add_common(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--output", type=Path, required=True, metavar="DIR", help="for the study; give it again to resume"
    )
    parser.add_argument("--id-column", metavar="NAME", help="the column of pictures, where a file has several")
    parser.add_argument("--caption-column", metavar="NAME", help="the column of captions, where a file has several")
    parser.add_argument("--language", type=language_code, metavar="CODE", help="the captions' language")
    parser.add_argument("--trust-remote-code", action="store_true", help="let a model run code that it brings")


def columns(args: Namespace) -> dict[str, Any]:
    return {key: getattr(args, key) for key in ("id_column", "caption_column", "language")}


def located(model: str) -> str:
    """A Hub id, or a folder's full path."""
    path = require_model(model)
    return str(path.resolve()) if path.exists() else model


def print_tables(results: Path, *names: str) -> None:
    for path in filter(Path.exists, (results / f"tables/{name}.md" for name in names)):
        print(read_text(path))
