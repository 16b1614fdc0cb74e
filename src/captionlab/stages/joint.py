"""Train one agent on every dataset: the ceiling, or without images the twins' shared start."""

import numpy as np
import pyarrow as pa

from captionlab import config
from captionlab.data.manifest import Manifest, Pairs
from captionlab.pipeline.job import Job
from captionlab.stages.pretrain import pretrain


def run(
    job: Job, settings: config.Agent, encoder: config.Encoder, pairs: list[int | None], blind: int | None, seed: int
) -> None:
    """`pairs` is how many of each dataset's captions are encoded. `blind` epochs learn the language alone."""
    manifests = [Manifest(path) for path in job.inputs["manifests"]]
    starts = np.cumsum([0, *(len(manifest.table) for manifest in manifests)])

    def joined(role: str, counts: list[int | None]) -> Pairs:
        parts = [manifest.pairs(role).sample(count, 0) for manifest, count in zip(manifests, counts, strict=True)]
        rows = [part.rows + start for part, start in zip(parts, starts, strict=False)]
        return Pairs(np.concatenate(rows), pa.concat_arrays([part.captions for part in parts]))

    train, val = (joined(role, [None] * len(manifests)) for role in ("pretrain", "val"))
    encoded = [
        (joined(role, pairs).rows, np.concatenate([np.load(path) for path in job.inputs[name]]))
        for role, name in (("pretrain", "texts"), ("val", "val_texts"))
    ]
    if blind:  # Every caption goes with the same image, which therefore tells nothing.
        train, val = (Pairs(np.zeros_like(own.rows), own.captions) for own in (train, val))
    pretrain(job, settings, encoder, train, val, encoded, seed, epochs=blind)
