"""Download what a dataset's folder lacks."""

from captionlab.config import Source
from captionlab.data.download import fetch
from captionlab.data.remote import needed_files
from captionlab.files import write_json
from captionlab.pipeline.job import Job


def run(job: Job, source: Source) -> None:
    files = needed_files(source)
    for file in files:
        fetch(file, job.study.folder(job.wildcards["dataset"]))
    write_json(job.output("fetched"), [file.provides for file in files])
