"""A study folder outside the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

from captionlab.errors import CaptionlabError
from captionlab.files import write_text
from captionlab.registry import PACKAGE

# A wheel carries the checkout's files in `template`.
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parent.parent
DVC_CONFIG = "[core]\n    analytics = false\n    check_update = false\n"


def require_git() -> None:
    if not shutil.which("git"):
        raise CaptionlabError("DVC needs git, and there is no `git` on the PATH.")


def create_study(folder: Path, preset: str) -> None:
    presets = {"demo": TEMPLATE / "params.yaml"} | {p.stem: p for p in sorted(TEMPLATE.glob("workflow/presets/*.yaml"))}
    if preset not in presets:
        raise CaptionlabError(f"There is no preset {preset!r}. Choose from {', '.join(presets)}.")
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise CaptionlabError(f"{folder} exists and is not an empty folder.")
    require_git()
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(presets[preset], folder / "params.yaml")
    for command in (["git", "init", "--quiet"], [sys.executable, "-m", "captionlab", "sync"]):
        if subprocess.run(command, cwd=folder).returncode:
            raise CaptionlabError(f"`{' '.join(command)}` failed in {folder}.")


def start_repository() -> None:
    """A folder with only params.yaml becomes a repository of git and of DVC."""
    if not shutil.which("git") or Path(".dvc").exists():
        return
    write_text(Path(".dvc/config"), DVC_CONFIG)
    write_text(Path(".dvc/.gitignore"), "/config.local\n/tmp\n/cache\n")
    if subprocess.run(["git", "rev-parse", "--git-dir"], capture_output=True).returncode:
        subprocess.run(["git", "init", "--quiet"], check=True)
