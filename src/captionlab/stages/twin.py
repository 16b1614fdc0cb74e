"""Train a copy of the shared start on one dataset. Twins can be averaged, ensembled and distilled."""

from captionlab.checkpoints import Checkpoint
from captionlab.data.manifest import Manifest
from captionlab.encoders.store import Features
from captionlab.fusion.agent import Agent
from captionlab.fusion.pretraining import train_decoder
from captionlab.pipeline.job import Job


def run(job: Job, seed: int) -> None:
    agent, manifest = Agent.load(job.input("start")), Manifest(job.input("manifest"))
    checkpoint = Checkpoint(job.scratch / "decoder", job.study.compute.checkpoint_seconds)
    train, val = manifest.pairs("pretrain"), manifest.pairs("val")
    train_decoder(agent, Features(job.inputs["features"]), train, val, seed, checkpoint)
    if job.outputs:
        agent.save(job.output("model"))
