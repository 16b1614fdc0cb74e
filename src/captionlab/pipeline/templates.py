"""The files that a study gets from the package. They follow each release, unless the user has edited them.

`templates.json` holds digests of what earlier releases wrote: of each file, and of each statement in a Snakefile.
"""

import hashlib
import re
from pathlib import Path

from captionlab.errors import CaptionlabError
from captionlab.files import read_json, read_text, write_json, write_text
from captionlab.pipeline.scaffold import TEMPLATE
from captionlab.progress import log

SNAKEFILE, WRITTEN = Path("Snakefile"), Path("workflow/.written.json")  # The second has the digests of what we wrote.
INCLUDE = "include: RULES"


def text_digest(text: str) -> str:
    return hashlib.sha256(" ".join(text.split()).encode()).hexdigest()[:12]


def statements(snakefile: str) -> list[str]:
    """Each starts at the left margin."""
    return [part.strip() for part in re.split(r"(?m)^(?=[^\s)\]}])(?!else\b|elif\b)", snakefile) if part.strip()]


def _upgraded_snakefile(old: str, released: dict[str, list[str]]) -> str:
    """This release's, and then what the user added. An edit within a statement of ours is kept as a comment."""
    kept = []
    for statement in statements(old):
        if text_digest(statement) in released["statements"]:
            continue
        if text_digest(statement.splitlines()[0]) in released["first_lines"]:
            log.warning("Your edit to `%s` is now a comment in the Snakefile.", statement.splitlines()[0])
            statement = "\n".join(f"# {line}".rstrip() for line in statement.splitlines())
        kept.append(statement)
    return "\n".join([read_text(TEMPLATE / SNAKEFILE), *(f"{statement}\n" for statement in kept)])


def update_templates() -> None:
    if Path().resolve() == TEMPLATE.resolve():
        return
    released = read_json(Path(__file__).with_suffix(".json"))
    written = read_json(WRITTEN) if WRITTEN.exists() else {}

    def is_ours(path: Path) -> bool:
        return text_digest(read_text(path)) in (
            written.get(path.as_posix()),
            *released["files"].get(path.as_posix(), []),
        )

    if SNAKEFILE.exists() and INCLUDE not in (old := read_text(SNAKEFILE)):
        if "captionlab" not in old:
            raise CaptionlabError(
                f"{SNAKEFILE} was not written by captionlab. Move it aside, and add its rules to ours."
            )
        write_text(SNAKEFILE, _upgraded_snakefile(old, released))
    templates = [
        SNAKEFILE,
        Path(".dvcignore"),
        *(p.relative_to(TEMPLATE) for p in sorted(TEMPLATE.glob("workflow/**/*.yaml"))),
    ]
    for path in templates:
        if not path.exists() or is_ours(path):
            if (text := read_text(TEMPLATE / path)) != (path.exists() and read_text(path)):
                write_text(path, text)
            written[path.as_posix()] = text_digest(text)
    for path in {*map(Path, released["files"])} - {*templates}:
        if path.exists() and is_ours(path):
            path.unlink()
        elif path.exists():
            log.warning("%s is no longer read. It was left, since you have edited it.", path)
    if (rules := Path("workflow/rules")).is_dir() and not any(rules.iterdir()):
        rules.rmdir()
    if not Path("profiles").exists(follow_symlinks=False):
        Path("profiles").symlink_to("workflow/profiles")
    write_json(WRITTEN, written)
