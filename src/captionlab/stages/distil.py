"""Distil each twin from the others."""

from captionlab import runtime
from captionlab.checkpoints import Checkpoint
from captionlab.config import TunedGame
from captionlab.fusion.agent import Agent
from captionlab.fusion.distillation import distil
from captionlab.fusion.pool import Pool
from captionlab.fusion.tuned.learner import AgentLearner
from captionlab.pipeline.job import Job


def run(job: Job, agents: list[str], settings: TunedGame, seed: int) -> None:
    pool, twins = Pool(agents, job.inputs["manifests"]), dict(zip(agents, job.inputs["pretrained"], strict=True))
    for name, folder in zip(agents, job.outputs["models"], strict=True):
        runtime.seed(seed, "lora", name)
        student = AgentLearner(twins[name], settings.lr, settings.lora_rank)
        teachers = [Agent.load(twins[other]) for other in agents if other != name]
        features = pool.features(job.inputs[f"pool_{name}"], settings.pool)
        memory = pool.memory(name, job.inputs[f"own_{name}"], settings.buffer, seed)
        checkpoint = Checkpoint(job.scratch / name, job.study.compute.checkpoint_seconds)
        distil(student.agent, teachers, features, memory, settings, seed, checkpoint)
        student.save(folder)
