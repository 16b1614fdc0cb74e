"""Pretrain one agent on its own dataset."""

from typing import Any

import numpy as np
import pandas as pd

from captionlab import config
from captionlab.checkpoints import Checkpoint
from captionlab.data.manifest import Manifest, Pairs
from captionlab.encoders.store import Features
from captionlab.fusion.pretraining import new_agent, train_adapters, train_decoder
from captionlab.pipeline.job import Job


def pretrain(
    job: Job,
    settings: config.Agent,
    encoder: config.Encoder,
    train: Pairs,
    val: Pairs,
    encoded: list[tuple[np.ndarray, np.ndarray]],
    seed: int,
    epochs: int | None = None,
) -> list[dict[str, Any]]:
    """Train and save the job's model. `encoded` is the adapters' data, and `epochs` overrides the decoder's."""
    features, seconds = Features(job.inputs["features"]), job.study.compute.checkpoint_seconds
    agent = new_agent(settings, encoder, features.width, train, seed)
    history = train_adapters(
        agent, features, encoded[0], encoded[1], seed, Checkpoint(job.scratch / "adapters", seconds)
    )
    training = settings.decoder.changed(epochs=epochs or settings.decoder.epochs)
    history += train_decoder(agent, features, train, val, seed, Checkpoint(job.scratch / "decoder", seconds), training)
    if job.outputs:
        agent.save(job.output("model"))
    return history


def run(job: Job, settings: config.Agent, encoder: config.Encoder, seed: int) -> None:
    manifest = Manifest(job.input("manifest"))
    train, val = manifest.pairs("pretrain"), manifest.pairs("val")
    encoded = [
        (pairs.sample(settings.adapter.pairs, 0).rows, np.load(job.input(name), mmap_mode="r"))
        for pairs, name in ((train, "texts"), (val, "val_texts"))
    ]
    history = pretrain(job, settings, encoder, train, val, encoded, seed)
    if job.outputs:
        pd.DataFrame(history).round(5).to_csv(job.output("history"), index=False)
