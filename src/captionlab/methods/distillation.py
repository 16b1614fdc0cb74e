"""Distillation: an agent matches its frozen partners' next-token distributions on the pool, with replay."""

import math
from functools import partial
from typing import Any

lazy import numpy as np
lazy import pyarrow as pa
lazy import torch
lazy import torch.nn.functional as F
lazy from torch import Tensor

from captionlab.methods.game.settings import TunedGame
from captionlab.methods.method import Method
from captionlab.registry import register
lazy from captionlab import runtime
lazy from captionlab.captioners.clipcap.agent import Agent
lazy from captionlab.captioners.clipcap.decoder import IGNORED, ClipCap
lazy from captionlab.captioners.clipcap.learner import AgentLearner, one_pass
lazy from captionlab.captioners.clipcap.pretraining import captioned
lazy from captionlab.captioners.task import Task
lazy from captionlab.data.manifest import Pairs
lazy from captionlab.methods.pool import Pool, memory_of
lazy from captionlab.tensors import evenly, sum_by_row
lazy from captionlab.training.checkpoints import Checkpoint
lazy from captionlab.training.loop import Batch, Examples, fit

REPLAYED = -1


def distillation_loss(student: ClipCap, teachers: list[ClipCap], batch: Batch) -> Tensor:
    """Cross-entropy [B] with the distribution of each row's `teacher`, or with the row's own tokens if REPLAYED."""
    z, tokens, real = batch["z"], batch["tokens"], batch["tokens"] != IGNORED
    logits, source = student(z, tokens).float(), batch["teacher"][:, None].expand_as(real)[real]
    losses = F.cross_entropy(logits, tokens[real], reduction="none")
    for k, teacher in enumerate(teachers):
        if (rows := batch["teacher"] == k).any():
            with torch.no_grad():
                target = teacher(z[rows], tokens[rows]).float().softmax(1)
            losses = losses.masked_scatter(source == k, F.cross_entropy(logits[source == k], target, reduction="none"))
    return batch["weight"] * sum_by_row(losses, real)


def distil(
    student: Agent,
    teachers: list[Agent],
    pool: np.ndarray,
    memory: tuple[np.ndarray, list[str]],
    settings: TunedGame,
    seed: int,
    checkpoint: Checkpoint | None = None,
) -> None:
    """On the tuned game's budget: as many sampled captions, and as many examples."""
    runtime.seed(seed, "distillation")
    each = math.ceil(settings.rounds * settings.proposals / len(teachers)) * len(pool)
    images = np.arange(each) % len(pool)
    said = [caption for teacher in teachers for caption in teacher.caption(pool[images], settings.sampling)]
    rows = np.concatenate([np.tile(images, len(teachers)), len(pool) + np.arange(len(memory[1]))])
    sources = torch.cat([torch.arange(len(said)) // each, torch.full((len(memory[1]),), REPLAYED)])
    every = captioned(student, np.concatenate([pool, memory[0]]), Pairs(rows, pa.array(said + memory[1])))

    total = round(settings.rounds * settings.examples * len(pool))
    replayed = round(total * settings.replay)
    chosen = torch.cat([evenly(len(said), total - replayed), len(said) + evenly(len(memory[1]), replayed)]).numpy()
    assert every.lengths is not None
    examples = Examples(
        total, lambda i: every.collate(chosen[i]) | {"teacher": sources[chosen[i]]}, every.lengths[chosen]
    )
    loss = partial(distillation_loss, student.decoder, [teacher.decoder for teacher in teachers])
    fit(
        student.decoder,
        loss,
        examples,
        one_pass(student, settings.lr),
        label="distilling",
        seed=seed,
        checkpoint=checkpoint,
    )


@register("distillation")
class Distillation(Method):
    rank = 60
    Settings = TunedGame
    starts_from = "twins"
    one_encoder = True

    @classmethod
    def settings_in(cls, study: Any) -> TunedGame:
        tuned: TunedGame = study.fusion.tuned
        return tuned.changed(story_share=0, replay=study.fusion.distillation_replay)

    @classmethod
    def fuse(cls, tasks: list[Task]) -> list[AgentLearner]:
        students = []
        for task in tasks:
            settings = task.settings
            runtime.seed(task.seed, "lora", task.agent)
            students.append(student := AgentLearner(task.needs[0], settings.lr, settings.lora_rank))
            teachers = [Agent.load(other.needs[0]) for other in tasks if other is not task]
            pool, memory = Pool(task.pool_data).features(settings.pool), memory_of(task, settings.buffer)
            distil(student.agent, teachers, pool, memory, settings, task.seed, task.checkpoint(str(task.agent)))
        return students
