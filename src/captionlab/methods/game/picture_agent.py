"""A pretrained model as an agent of the paper's game: it is ξ, and is given the ψ and φ that it lacks."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from captionlab import runtime
from captionlab.captioners.clipcap.agent import Agent
from captionlab.captioners.clipcap.pretraining import train_adapters
from captionlab.captioners.clipcap.settings import Adapter, Decoder
from captionlab.captioners.pretrained.model import PretrainedModel
from captionlab.captioners.task import Task
from captionlab.config import Sampling
from captionlab.data.album import Pictures
from captionlab.methods.game.player import Participant

STEPS = 320
ADAPTERS = Adapter(lr=5e-4, cross_weight=1.0, max_steps=STEPS)  # As the compact agents' are trained.


class PictureDecoder(nn.Module):
    """It is used as `ClipCap` is, with the places of `pictures` [B] for its latents."""

    def __init__(self, model: PretrainedModel, pictures: Pictures) -> None:
        super().__init__()
        self.model, self.pictures = model, pictures
        self.settings = Decoder(language_model=model.checkpoint.base.name)
        self.tokenize, self.add_lora = model.tokenize, model.add_lora

    def has_plain_head(self) -> bool:
        return False

    def forward(self, places: Tensor, tokens: Tensor) -> Tensor:
        return torch.cat(self.model.logits(self.model.recall(self.pictures, places.tolist()), list(tokens.split(1))))

    def generate(self, places: Tensor, sampling: Sampling) -> list[str]:
        return self.model.caption(self.pictures[places.numpy()], sampling)


def as_agent(participant: Participant, task: Task) -> Agent:
    """The adapters learn from the pairs in its memory, of which a tenth are kept for validation."""
    assert participant.pictures and task.encoder
    (features, captions), (pool, remembered) = participant.memory, participant.pictures
    decoder: Any = PictureDecoder(participant.captioner, pool + remembered)
    rows, texts = np.arange(len(captions)), participant.encode(captions)
    train, val = np.split(rows, [len(rows) * 9 // 10])
    settings = ADAPTERS.changed(epochs=math.ceil(STEPS * ADAPTERS.batch_size / len(train)))
    runtime.seed(task.seed, "adapters", task.agent)
    agent = Agent(task.encoder, features.shape[1], settings, decoder).to(runtime.device())
    train_adapters(agent, features, (train, texts[train]), (val, texts[val]), task.seed)
    return agent
