"""Give every image its role, and record it in a manifest."""

import pyarrow.parquet as pq

from captionlab.config import Encoder, Source
from captionlab.data.sources import list_source
from captionlab.data.split import split_datasets
from captionlab.encoders.widths import declared_width
from captionlab.files import write_json
from captionlab.pipeline.job import Job
from captionlab.progress import log


def run(job: Job, sources: dict[str, Source], encoders: dict[str, Encoder], seed: int) -> None:
    datasets = {}
    for name, source in sources.items():
        folder, width = job.study.folder(name), declared_width(encoders[name]) if name in encoders else None
        datasets[name] = source, folder, list_source(source, folder, width)
    splits = split_datasets(datasets, seed, job.study.compute.threads)
    for (name, (manifest, summary)), path in zip(splits.items(), job.outputs["manifests"], strict=True):
        pq.write_table(manifest, path)
        left_out = len(summary["unreadable"]), summary["repeated"], summary["incomplete"]
        log.info("%s: %s; left out %d unreadable, %d repeated, %d incomplete", name, summary["images"], *left_out)
    write_json(job.output("summary"), {name: summary for name, (_, summary) in splits.items()})
