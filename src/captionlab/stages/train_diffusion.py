"""Train one diffusion captioner on all of a dataset's training images, the game's included."""

import pandas as pd

from captionlab.checkpoints import Checkpoint
from captionlab.config import Denoiser, Encoder
from captionlab.data.manifest import Manifest
from captionlab.diffusion.systems import train_system
from captionlab.encoders.store import Features
from captionlab.pipeline.job import Job


def run(job: Job, system: str, settings: Denoiser, encoder: Encoder, language: str | None, seed: int) -> None:
    manifest = Manifest(job.input("manifest"))
    features = Features(job.inputs["features"], getattr(settings, "patches", False))
    checkpoint = Checkpoint(job.scratch / "denoiser", job.study.compute.checkpoint_seconds)
    train, val = manifest.pairs("game", "pretrain"), manifest.pairs("val")
    model, history = train_system(system, settings, encoder, features, train, val, seed, checkpoint, language)
    if job.outputs:
        model.save(job.output("model"))
        pd.DataFrame(history).round(5).to_csv(job.output("history"), index=False)
