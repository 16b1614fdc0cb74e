"""`captionlab sync`: all that a study folder needs after an edit to its shape, or after an upgrade."""

from pathlib import Path

from captionlab.errors import CaptionlabError
from captionlab.pipeline import locks
from captionlab.pipeline.dvcfile import write_dvc_file
from captionlab.pipeline.migration import migrate_study
from captionlab.pipeline.privacy import keep_out_of_git
from captionlab.pipeline.scaffold import start_repository
from captionlab.pipeline.settings import PARAMS, load_study
from captionlab.pipeline.templates import update_templates


def sync_study() -> None:
    if not PARAMS.is_file():
        raise CaptionlabError(f"There is no {PARAMS} here. Run this in a study, or make one with `captionlab init`.")
    load_study([PARAMS])  # Nothing is touched in a folder that is not a study.
    start_repository()
    keep_out_of_git()
    update_templates()
    for scores in sorted(Path("results").glob("*/scores")):
        with locks.hold(scores.parent.name):
            migrate_study(scores.parent.name)
    write_dvc_file()
