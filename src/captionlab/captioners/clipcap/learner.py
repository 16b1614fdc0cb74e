"""An agent that goes on learning from the examples that it is given."""

import copy
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from torch import nn

from captionlab import modelfiles
from captionlab.captioners.clipcap.agent import Agent
from captionlab.captioners.clipcap.lora import add_lora, merge_lora
from captionlab.captioners.clipcap.new_words import add_words, new_words
from captionlab.captioners.clipcap.pretraining import train_decoder
from captionlab.config import Sampling, Training
from captionlab.data.manifest import Pairs
from captionlab.errors import CaptionlabError
from captionlab.files import atomic


def one_pass(agent: Agent, lr: float | None) -> Training:
    """An update's settings: those of the agent's pretraining, for one epoch, at `lr` if it is given."""
    own = agent.decoder.settings
    return Training(epochs=1, batch_size=own.batch_size, lr=lr or own.lr, weight_decay=own.weight_decay)


class AgentLearner(nn.Module):
    """Loads an agent's folder. All of the decoder learns, unless there is a `lora_rank`."""

    def __init__(self, folder: str | PathLike[str], lr: float | None = None, lora_rank: int | None = None) -> None:
        super().__init__()
        if modelfiles.read_config(path := Path(folder))["kind"] != "agent":
            raise CaptionlabError(f"{folder} is not an agent, but a captioner of another kind.")
        self.agent = Agent.load(path)
        self.settings = one_pass(self.agent, lr)
        self.can_grow = not lora_rank and not self.agent.decoder.settings.language_model
        if lora_rank:
            add_lora(self.agent, lora_rank, alpha=2 * lora_rank, dropout=0)

    def save(self, folder: str | PathLike[str]) -> None:
        """As a model folder, with any LoRA merged."""
        modelfiles.require_free(Path(folder))
        agent = copy.deepcopy(self.agent)
        merge_lora(agent)
        with atomic(Path(folder)) as scratch:
            agent.save(scratch)

    def caption(self, features: np.ndarray, sampling: Sampling) -> list[str]:
        return self.agent.caption(features, sampling)

    def new_words(self, captions: list[str], least: int) -> list[str]:
        """Only a compact decoder that learns whole takes any."""
        return new_words(self.agent.decoder, captions, least) if self.can_grow else []

    def add_words(self, words: list[str]) -> None:
        add_words(self.agent.decoder, words)

    def learn(self, features: np.ndarray, captions: list[str]) -> float:
        """One pass over the examples. Returns their mean loss."""
        pairs, seed = Pairs(np.arange(len(captions)), pa.array(captions)), int(torch.randint(2**31, ()))
        (epoch,) = train_decoder(self.agent, features, pairs, None, seed, settings=self.settings)
        return float(epoch["train"])
