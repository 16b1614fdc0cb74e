"""Train one diffusion captioner on all of a dataset's training images, the game's included."""

import pandas as pd

from captionlab.checkpoints import Checkpoint
from captionlab.config import Denoiser, Encoder
from captionlab.data.manifest import Manifest
from captionlab.diffusion.fitting import train_captioner
from captionlab.encoders.store import Features
from captionlab.pipeline.job import Job


def run(job: Job, settings: Denoiser, encoder: Encoder, has_classifier: bool, seed: int) -> None:
    manifest, features = Manifest(job.input("manifest")), Features(job.inputs["features"])
    checkpoint = Checkpoint(job.scratch / "denoiser", job.study.compute.checkpoint_seconds)
    train, val = manifest.pairs("game", "pretrain"), manifest.pairs("val")
    model, history = train_captioner(settings, encoder, has_classifier, features, train, val, seed, checkpoint)
    if job.outputs:
        model.save(job.output("model"))
        pd.DataFrame(history).round(5).to_csv(job.output("history"), index=False)
