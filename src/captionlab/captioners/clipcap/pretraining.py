"""Pretraining an agent on its own dataset: the adapters, then the decoder on their latents."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from captionlab import config, runtime
from captionlab.captioners.clipcap.agent import Agent
from captionlab.captioners.clipcap.decoder import ClipCap, caption_loss, new_language_model, token_weight
from captionlab.captioners.clipcap.settings import AgentSettings
from captionlab.captioners.task import Task
from captionlab.data.manifest import Pairs
from captionlab.encoders.standardise import Standardise
from captionlab.encoders.store import Features
from captionlab.training.checkpoints import Checkpoint
from captionlab.training.loop import Batch, Examples, fit

TOKENIZER_SAMPLE = 200_000


def new_agent(settings: AgentSettings, encoder: config.Encoder, width: int, train: Pairs, seed: int) -> Agent:
    runtime.seed(seed, "agent")
    lm = new_language_model(settings.decoder, train.sample(TOKENIZER_SAMPLE, seed).captions.to_pylist())
    return Agent(encoder, width, settings.adapter, ClipCap(width, settings.decoder, *lm)).to(runtime.device())


def train_adapters(
    agent: Agent,
    features: Features,
    train: tuple[np.ndarray, np.ndarray],
    val: tuple[np.ndarray, np.ndarray],
    seed: int,
    checkpoint: Checkpoint | None = None,
) -> list[dict[str, Any]]:
    """`train` and `val` each pair manifest rows [N] with the CLIP vectors of their captions [N, D]."""

    def examples(rows: np.ndarray, texts: np.ndarray) -> Examples:
        return Examples(
            len(rows),
            lambda i: {"image": torch.from_numpy(features[rows[i]]), "text": torch.from_numpy(texts[i]).float()},
        )

    settings, adapters = agent.adapter_settings, agent.adapters
    sample = examples(*train).collate(np.arange(min(len(train[0]), Standardise.SAMPLE)))
    adapters.image.standardise.fit(sample["image"])
    adapters.text.standardise.fit(sample["text"])
    return fit(
        adapters,
        lambda batch: adapters.loss(batch["image"], batch["text"], settings.cross_weight),
        examples(*train),
        settings,
        label="adapters",
        seed=seed,
        validation=examples(*val),
        keep_best=True,
        checkpoint=checkpoint,
    )


def captioned(agent: Agent, features: Features | np.ndarray, pairs: Pairs) -> Examples:
    """Batches of latents `z`, their `tokens`, and each caption's `weight` in a mean over tokens."""

    def collate(index: np.ndarray) -> Batch:
        tokens = agent.decoder.tokenize(pairs.texts(index))
        return {"z": agent.perceive(features[pairs.rows[index]]), "tokens": tokens, "weight": token_weight(tokens)}

    return Examples(len(pairs), collate, pairs.lengths())


def train_decoder(
    agent: Agent,
    features: Features | np.ndarray,
    train: Pairs,
    val: Pairs | None,
    seed: int,
    checkpoint: Checkpoint | None = None,
    settings: config.Training | None = None,
) -> list[dict[str, Any]]:
    """By the decoder's own `settings` unless others are given. With `val`, it ends on the best epoch."""
    decoder = agent.decoder

    def loss(batch: Batch) -> Tensor:
        return batch["weight"] * caption_loss(decoder(batch["z"], batch["tokens"]), batch["tokens"])

    agent.adapters.eval()
    return fit(
        decoder,
        loss,
        captioned(agent, features, train),
        settings or decoder.settings,
        label="decoder",
        seed=seed,
        validation=captioned(agent, features, val) if val else None,
        keep_best=True,
        checkpoint=checkpoint,
    )


def _encoded(task: Task, role: str) -> tuple[np.ndarray, np.ndarray]:
    """The adapters' data: rows, and the vectors of their captions. One dataset's stay on disk."""
    parts = [np.load(data.caption_files[role], mmap_mode="r") for data in task.data]
    rows = task.pairs(role, each=task.settings.adapter.pairs).rows
    return rows, parts[0] if len(parts) == 1 else np.concatenate(parts)


def pretrain(task: Task, train: Pairs, val: Pairs, epochs: int | None = None) -> Agent:
    """The adapters on the task's own pairs, then the decoder on these, for its own number of epochs or `epochs`."""
    assert task.encoder
    features, seed = task.features(), task.seed
    agent = new_agent(task.settings, task.encoder, features.width, train, seed)
    encoded = _encoded(task, "pretrain"), _encoded(task, "val")
    history = train_adapters(agent, features, *encoded, seed, task.checkpoint("adapters"))
    training = task.settings.decoder.changed(epochs=epochs or task.settings.decoder.epochs)
    history += train_decoder(agent, features, train, val, seed, task.checkpoint("decoder"), training)
    task.records["history"] = history
    return agent
