"""Distillation: an agent matches its frozen partners' next-token distributions on the pool, with replay."""

from functools import partial

import numpy as np
import pyarrow as pa
import torch
import torch.nn.functional as F
from torch import Tensor

from captionlab import runtime
from captionlab.checkpoints import Checkpoint
from captionlab.config import TunedGame
from captionlab.data.manifest import Pairs
from captionlab.fusion.agent import Agent
from captionlab.fusion.clipcap import IGNORED, ClipCap
from captionlab.fusion.pretraining import captioned
from captionlab.fusion.tuned.learner import one_pass
from captionlab.tensors import evenly, sum_by_row
from captionlab.training import Batch, Examples, fit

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
    each = -(-settings.rounds * settings.proposals // len(teachers)) * len(pool)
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
