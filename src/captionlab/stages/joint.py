"""Train one agent on every dataset: the ceiling, or without images the twins' shared start."""

import numpy as np
import pyarrow as pa

from captionlab import config
from captionlab.checkpoints import Checkpoint
from captionlab.data.manifest import Manifest, Pairs
from captionlab.encoders.store import Features
from captionlab.fusion.pretraining import new_agent, train_adapters, train_decoder
from captionlab.pipeline.job import Job


def run(
    job: Job, settings: config.Agent, encoder: config.Encoder, pairs: list[int | None], blind: int | None, seed: int
) -> None:
    """`pairs` is how many of each dataset's captions are encoded. `blind` epochs learn the language alone."""
    manifests, features = [Manifest(path) for path in job.inputs["manifests"]], Features(job.inputs["features"])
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
    agent, seconds = new_agent(settings, encoder, features.width, train, seed), job.study.compute.checkpoint_seconds
    train_adapters(agent, features, encoded[0], encoded[1], seed, Checkpoint(job.scratch / "adapters", seconds))
    if blind:  # Every caption goes with the same image, which therefore tells nothing.
        train, val = (Pairs(np.zeros_like(own.rows), own.captions) for own in (train, val))
    training = settings.decoder.changed(epochs=blind or settings.decoder.epochs)
    train_decoder(agent, features, train, val, seed, Checkpoint(job.scratch / "decoder", seconds), training)
    if job.outputs:
        agent.save(job.output("model"))
