"""What a study keeps out of git: pictures, datasets, and reports, which show both."""

import re
import shutil
import subprocess
from pathlib import Path

from captionlab.data.ids import IMAGE_SUFFIXES
from captionlab.files import read_text, write_text
from captionlab.progress import log

IGNORE_FILE = Path(".gitignore")
BEGIN, END = "# Written by `captionlab sync`. Put your own lines after this block.\n", "# End of captionlab's block.\n"
REPORTS = "results/*/report.html"
OTHER_MEDIA = (".dng", ".cr2", ".cr3", ".nef", ".arw", ".tar", ".tgz", ".tar.gz", ".zip", ".npy")
GENERATED = [
    *(".captionlab/", ".snakemake/", ".snakemake_timestamp", ".partial.*", "__pycache__/", "/dvc_plots/", "/logs/"),
    *("/data/*", "!/data/README.md", "/results/*/models/", "/results/*/captions/", f"/{REPORTS}"),
]


def _any_case(suffix: str) -> str:
    return "*" + re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", suffix)


def _git(*arguments: str) -> str:
    return subprocess.run(["git", *arguments], capture_output=True, text=True).stdout if shutil.which("git") else ""


def keep_out_of_git() -> None:
    """Keeps the user's own lines, but for an exception that would let a report in."""
    old = read_text(IGNORE_FILE) if IGNORE_FILE.exists() else ""
    ours = [*GENERATED, *map(_any_case, (*IMAGE_SUFFIXES, *OTHER_MEDIA)), "!/results/*/figures/*.png"]
    theirs = re.sub(rf"(?s){re.escape(BEGIN)}.*?{re.escape(END)}", "", old)
    theirs = re.sub(r"(?m)^(!/results/\w+/report\.html|# A report holds the dataset's .*)\n?", "", theirs)
    kept = [line for line in theirs.splitlines() if line not in ours]
    if (new := BEGIN + "".join(f"{line}\n" for line in ours) + END + "".join(f"{line}\n" for line in kept)) != old:
        write_text(IGNORE_FILE, new)
    if tracked := _git("ls-files", REPORTS).split():
        _git("rm", "--cached", "--force", "--quiet", *tracked)
        log.warning(
            "Git no longer tracks %s, which shows the dataset's pictures. Earlier commits still hold it: before you "
            "share this repository, purge it with `git filter-repo --invert-paths --path-glob '%s'`.",
            *(", ".join(tracked), REPORTS),
        )
