"""Ways to merge agents that share a tokenizer and adapters, without training: their logits, or their weights."""

import numpy as np
import torch
from torch import Tensor

from captionlab.config import Sampling
from captionlab.fusion.agent import Agent
from captionlab.fusion.clipcap import ClipCap, Speech


class Chorus:
    """A `Stream` of several decoders' weighted logits.

    The weights are equal without a `temperature`. With one, they are PackLLM's (Mavromatis et al. 2024):
    a softmax of each decoder's mean log-probability of the caption so far.
    """

    def __init__(self, decoders: list[ClipCap], z: Tensor, temperature: float | None) -> None:
        self.voices, self.temperature = [Speech(decoder, z) for decoder in decoders], temperature
        self.so_far, self.length = z.new_zeros(len(decoders), len(z)), 0
        self._mix()

    def _mix(self) -> None:
        self.each = torch.stack([voice.logits for voice in self.voices]).log_softmax(2)  # [K, B, V]
        weights = (self.so_far / max(1, self.length) / (self.temperature or torch.inf)).softmax(0)
        self.logits = (weights[:, :, None] * self.each).sum(0)

    def advance(self, rows: Tensor | None, tokens: Tensor) -> None:
        kept = torch.arange(len(tokens), device=tokens.device) if rows is None else rows
        self.so_far, self.length = self.so_far[:, kept] + self.each[:, kept, tokens], self.length + 1
        for voice in self.voices:
            voice.advance(rows, tokens)
        self._mix()


def caption_together(
    agents: list[Agent], features: np.ndarray, sampling: Sampling, temperature: float | None = None
) -> list[str]:
    z, decoders = agents[0].perceive(features), [agent.decoder for agent in agents]
    return decoders[0].spell(lambda part: Chorus(decoders, z[part], temperature), len(z), sampling)


def average_weights(agents: list[Agent]) -> Agent:
    """The first agent, now with the mean of all decoders' weights."""
    weights = [agent.decoder.state_dict() for agent in agents]
    agents[0].decoder.load_state_dict({key: torch.stack([own[key] for own in weights]).mean(0) for key in weights[0]})
    return agents[0]
