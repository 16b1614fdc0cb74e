"""The code and the libraries that are running."""

import platform
import shutil
import subprocess
from importlib.metadata import version
from pathlib import Path

from captionlab.registry import PACKAGE

PACKAGES = ("captionlab", "torch", "transformers", "open_clip_torch", "peft", "accelerate", "numpy", "pillow")


def _commit(folder: Path, *paths: str) -> str | None:
    """None unless git tracks the first of `paths` in this folder."""

    def git(*arguments: str) -> str:
        return subprocess.run(
            ["git", "--no-optional-locks", *arguments], cwd=folder, capture_output=True, text=True
        ).stdout.strip()

    if not (shutil.which("git") and git("ls-files", paths[0]) and (head := git("rev-parse", "--verify", "-q", "HEAD"))):
        return None
    return f"{head}, with uncommitted changes" if git("status", "--porcelain", *paths) else head


def made_by() -> dict[str, str | None]:
    return {
        "commit": _commit(Path(), ".", ":!results", ":!dvc.lock"),
        "captionlab_commit": _commit(PACKAGE, "."),
        "python": platform.python_version(),
        "machine": f"{platform.system()} {platform.machine()}",
    } | {package: version(package) for package in PACKAGES}
