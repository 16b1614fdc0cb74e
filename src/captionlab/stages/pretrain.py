"""Pretrain one agent on its own dataset."""

import numpy as np
import pandas as pd

from captionlab import config
from captionlab.checkpoints import Checkpoint
from captionlab.data.manifest import Manifest
from captionlab.encoders.store import Features
from captionlab.fusion.pretraining import new_agent, train_adapters, train_decoder
from captionlab.pipeline.job import Job


def run(job: Job, settings: config.Agent, encoder: config.Encoder, seed: int) -> None:
    manifest, features = Manifest(job.input("manifest")), Features(job.inputs["features"])
    train, val = manifest.pairs("pretrain"), manifest.pairs("val")
    encoded = [
        (pairs.sample(settings.adapter.pairs, 0).rows, np.load(job.input(name), mmap_mode="r"))
        for pairs, name in ((train, "texts"), (val, "val_texts"))
    ]
    agent = new_agent(settings, encoder, features.width, train, seed)
    seconds = job.study.compute.checkpoint_seconds
    history = train_adapters(
        agent, features, encoded[0], encoded[1], seed, Checkpoint(job.scratch / "adapters", seconds)
    )
    history += train_decoder(agent, features, train, val, seed, Checkpoint(job.scratch / "decoder", seconds))
    if job.outputs:
        agent.save(job.output("model"))
        pd.DataFrame(history).round(5).to_csv(job.output("history"), index=False)
