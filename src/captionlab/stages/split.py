"""Give every image its role, and record it in a manifest."""

from pathlib import Path

import pyarrow.parquet as pq

from captionlab.config import Encoder, Source
from captionlab.data.sources import list_source
from captionlab.data.split import describe, read_roles, split_datasets
from captionlab.encoders.widths import declared_width
from captionlab.files import write_json
from captionlab.pipeline.job import Job
from captionlab.progress import log


def run(job: Job, sources: dict[str, Source], encoders: dict[str, Encoder], seed: int) -> None:
    datasets = {}
    for name, source in sources.items():
        folder, width = job.study.folder(name), declared_width(encoders[name]) if name in encoders else None
        datasets[name] = source, folder, list_source(source, folder, width)
    stored = {name: Path("data", job.study.name, "manifests", f"{name}.parquet") for name in sources}
    earlier = {name: read_roles(path) for name, path in stored.items() if path.exists()}
    splits = split_datasets(datasets, seed, job.study.compute.threads, earlier)
    for (name, (manifest, summary)), path in zip(splits.items(), job.outputs["manifests"], strict=True):
        pq.write_table(manifest, path)
        log.info("%s: %s", name, describe(summary))
    write_json(job.output("summary"), {name: summary for name, (_, summary) in splits.items()})
