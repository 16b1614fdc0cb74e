"""Pretraining an agent on its own dataset: the adapters, then the decoder and any image decoder on their latents."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from captionlab import config, runtime
from captionlab.captioners.clipcap.agent import Agent
from captionlab.captioners.clipcap.decoder import ClipCap, caption_loss, new_language_model, token_weight
from captionlab.captioners.clipcap.image_decoder import ImageDecoder
from captionlab.captioners.clipcap.settings import AgentSettings, Drawing
from captionlab.captioners.task import Task
from captionlab.data.manifest import Pairs
from captionlab.data.pixels import read_pixels
from captionlab.encoders.standardise import Standardise
from captionlab.encoders.store import Features
from captionlab.training.checkpoints import Checkpoint
from captionlab.training.loop import Batch, Examples, fit

TOKENIZER_SAMPLE = 200_000


def new_agent(
    settings: AgentSettings,
    encoder: config.Encoder,
    width: int,
    train: Pairs,
    seed: int,
    decoder: ClipCap | None = None,
) -> Agent:
    runtime.seed(seed, "agent")
    if decoder is None:
        lm = new_language_model(settings.decoder, train.sample(TOKENIZER_SAMPLE, seed).captions.to_pylist())
        decoder = ClipCap(width, settings.decoder, *lm)
    return Agent(encoder, width, settings.adapter, decoder).to(runtime.device())


def train_adapters(
    agent: Agent,
    features: Features | np.ndarray,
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


class Pictured(NamedTuple):
    """Pairs as θ learns them: the CLIP vectors [N, D] of images and of captions, and bytes [N, side, side, 3]."""

    images: np.ndarray
    texts: np.ndarray
    pixels: np.ndarray


def train_image_decoder(
    agent: Agent, settings: Drawing, train: Pictured, val: Pictured, seed: int, checkpoint: Checkpoint | None = None
) -> list[dict[str, Any]]:
    """Give the agent a θ that draws a picture from what ψ perceives in it, and from what φ makes of its caption.

    The second is Eq. 10. Without it, the game would be θ's first sight of any caption, and get the credit for that.
    """
    runtime.seed(seed, "image decoder")
    agent.image_decoder = image_decoder = ImageDecoder(agent.width, settings).to(runtime.device())
    image_decoder.start_from(train.pixels)

    def examples(pairs: Pictured) -> Examples:
        def collate(index: np.ndarray) -> Batch:
            return {
                "perceived": agent.perceive(pairs.images[index], sample=True),
                "imagined": agent.imagine(pairs.texts[index], sample=True),
                "pixels": torch.from_numpy(pairs.pixels[index]),
            }

        return Examples(len(pairs.pixels), collate)

    def loss(batch: Batch) -> Tensor:
        return torch.stack([image_decoder.loss(batch[z], batch["pixels"]) for z in ("perceived", "imagined")]).mean(0)

    agent.adapters.eval()
    return fit(
        image_decoder,
        loss,
        examples(train),
        settings,
        label="image decoder",
        seed=seed,
        validation=examples(val),
        keep_best=True,
        checkpoint=checkpoint,
    )


def _pictured(task: Task, role: str) -> Pictured:
    """Of each dataset, as many of the adapters' pairs as θ's settings allow."""
    settings, parts = task.settings.image_decoder, []
    for data in task.data:
        rows = data.manifest.pairs(role).sample(task.settings.adapter.pairs, 0).rows
        chosen = np.sort(np.random.default_rng(0).permutation(len(rows))[: settings.pairs])
        texts = np.load(data.caption_files[role], mmap_mode="r")[chosen].astype(np.float32)
        pixels = read_pixels(data.manifest, data.folder, rows[chosen], settings.side)
        parts.append((data.images(rows[chosen]), texts, pixels))
    return Pictured(*map(np.concatenate, zip(*parts, strict=True)))


def _encoded(task: Task, role: str) -> tuple[np.ndarray, np.ndarray]:
    """The adapters' data: rows, and the vectors of their captions. One dataset's stay on disk."""
    parts = [np.load(data.caption_files[role], mmap_mode="r") for data in task.data]
    rows = task.pairs(role, each=task.settings.adapter.pairs).rows
    return rows, parts[0] if len(parts) == 1 else np.concatenate(parts)


def pretrain(task: Task, start: ClipCap | None = None) -> Agent:
    """On the task's pairs. The decoder is a new one, unless there is one to `start` from."""
    assert task.encoder
    features, seed, train, val = task.features(), task.seed, task.pairs("pretrain"), task.pairs("val")
    agent = new_agent(task.settings, task.encoder, features.width, train, seed, start)
    encoded = _encoded(task, "pretrain"), _encoded(task, "val")
    history = train_adapters(agent, features, *encoded, seed, task.checkpoint("adapters"))
    history += train_decoder(agent, features, train, val, seed, task.checkpoint("decoder"))
    if drawing := task.settings.image_decoder:
        pictured = _pictured(task, "pretrain"), _pictured(task, "val")
        history += train_image_decoder(agent, drawing, *pictured, seed, task.checkpoint("image_decoder"))
    task.records["history"] = history
    return agent
