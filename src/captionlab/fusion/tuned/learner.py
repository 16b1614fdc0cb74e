"""One of our own agents, as the tuned game sees it."""

import copy
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn

from captionlab import modelfiles, runtime
from captionlab.config import Game, Sampling, Training
from captionlab.data.manifest import Pairs
from captionlab.errors import CaptionlabError
from captionlab.files import atomic
from captionlab.fusion.agent import Agent
from captionlab.fusion.lora import add_lora, merge_lora
from captionlab.fusion.pretraining import train_decoder


def one_pass(agent: Agent, lr: float | None) -> Training:
    """An update's settings: those of the agent's pretraining, for one epoch, at `lr` if it is given."""
    own = agent.decoder.settings
    return Training(epochs=1, batch_size=own.batch_size, lr=lr or own.lr, weight_decay=own.weight_decay)


class AgentLearner(nn.Module):
    """Loads an agent's folder. All of the decoder learns, unless there is a `lora_rank`."""

    def __init__(self, folder: str | PathLike[str], lr: float | None = None, lora_rank: int | None = None) -> None:
        super().__init__()
        if modelfiles.read_config(path := Path(folder))["kind"] != "agent":
            raise CaptionlabError(f"{folder} is a diffusion captioner. Only an agent can play the game.")
        self.agent = Agent.load(path)
        self.settings = one_pass(self.agent, lr)
        if lora_rank:
            add_lora(self.agent, Game(lora_rank=lora_rank, lora_alpha=2 * lora_rank, lora_dropout=0))

    def save(self, folder: str | PathLike[str]) -> None:
        """As a model folder, with any LoRA merged."""
        modelfiles.require_free(Path(folder))
        agent = copy.deepcopy(self.agent)
        merge_lora(agent)
        with atomic(Path(folder)) as scratch:
            agent.save(scratch)

    def caption(self, features: np.ndarray, sampling: Sampling) -> list[str]:
        return self.agent.caption(features, sampling)

    def learn(self, features: np.ndarray, captions: list[str]) -> None:
        pairs, seed = Pairs(np.arange(len(captions)), pa.array(captions)), int(torch.randint(2**31, ()))
        train_decoder(self.agent, features, pairs, None, seed, settings=self.settings)

    @torch.no_grad()
    def log_likelihood(self, features: np.ndarray, texts: Tensor) -> Tensor:
        """The paper's judge, log p(z | c, φ)."""
        return self.agent.adapters.text(texts.to(runtime.device())).log_prob(self.agent.perceive(features)).cpu()
