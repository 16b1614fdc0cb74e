"""Results that were replaced, kept under a digest of what made them, for when those settings come back."""

from pathlib import Path
from typing import Any

from filelock import FileLock

from captionlab.digests import path_digest, value_digest
from captionlab.errors import CaptionlabError
from captionlab.files import STATE, link_or_copy, own_files, read_json, remove, write_json
from captionlab.jobs.job import Job, digests


def _shelf(job: Job, fingerprint: str, inputs: dict[str, Any]) -> Path:
    """Without the paths, so that a study finds what a trial of `tune` has made."""
    return STATE / job.study.name / "store" / job.name / value_digest([fingerprint, list(inputs.values())])


def _lock(job: Job) -> FileLock:
    """Trials that run together may want the same shelf."""
    return FileLock(STATE / job.study.name / "locks" / f"store-{job.name}.lock")


def link_output(source: Path, place: Path) -> None:
    if not source.is_dir():
        link_or_copy(source, place)
    for file in (own_files(source) or source.rglob("[!.]*")) if source.is_dir() else ():
        if file.is_file():
            link_or_copy(file, place / file.relative_to(source))


def put_aside(job: Job) -> None:
    """Keep the job's present outputs, if they are still those that its receipt describes."""
    receipt = job.last_receipt()
    if not (job.stored and receipt) or digests(list(map(Path, receipt["outputs"]))) != receipt["outputs"]:
        return
    with _lock(job):
        remove(shelf := _shelf(job, receipt["fingerprint"], receipt["inputs"]))
        for number, path in enumerate(receipt["outputs"]):
            link_output(Path(path), shelf / str(number))
        write_json(shelf / "receipt.json", receipt)


def take_back(job: Job, fingerprint: str, inputs: dict[str, Any]) -> dict[str, Any] | None:
    """Fill the job's drafts from the store, and return the receipt of the run that made them. None if it lacks them."""
    shelf = _shelf(job, fingerprint, inputs)
    with _lock(job):
        try:
            receipt = read_json(shelf / "receipt.json")
        except CaptionlabError, FileNotFoundError:
            return None
        kept = [shelf / str(number) for number in range(len(job.drafts))]
        if list(map(path_digest, kept)) != list(receipt["outputs"].values()):
            return None
        for source, draft in zip(kept, job.drafts.values(), strict=True):
            link_output(source, draft)
    return dict(receipt)


def forget(job: Job, fingerprint: str, inputs: dict[str, Any]) -> None:
    """Outputs that are in place need no copy in the store."""
    with _lock(job):
        remove(_shelf(job, fingerprint, inputs))
