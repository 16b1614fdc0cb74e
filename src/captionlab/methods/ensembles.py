"""Ensembles of agents that share a tokenizer: their logits are mixed as they decode."""

from typing import Any

lazy import numpy as np
lazy import torch
lazy from torch import Tensor

from captionlab.config import Sampling, Section
from captionlab.config.base import Rate
from captionlab.methods.method import Method
from captionlab.registry import register
lazy from captionlab.captioners.clipcap.agent import Agent
lazy from captionlab.captioners.clipcap.decoder import ClipCap, DecoderStream


class EnsembleStream:
    """A `Stream` of several decoders' weighted logits.

    The weights are equal without a `temperature`. With one, they are PackLLM's (Mavromatis et al. 2024):
    a softmax of each decoder's mean log-probability of the caption so far.
    """

    def __init__(self, decoders: list[ClipCap], z: Tensor, temperature: float | None) -> None:
        """`z` [K, B, D] is what each agent perceives."""
        self.streams, self.temperature = list(map(DecoderStream, decoders, z, strict=True)), temperature
        self.so_far, self.length = z.new_zeros(z.shape[:2]), 0
        self._mix()

    def _mix(self) -> None:
        self.each = torch.stack([stream.logits for stream in self.streams]).log_softmax(2)  # [K, B, V]
        weights = (self.so_far / max(1, self.length) / (self.temperature or torch.inf)).softmax(0)
        self.logits = (weights[:, :, None] * self.each).sum(0)

    def advance(self, rows: Tensor | None, tokens: Tensor) -> None:
        kept = torch.arange(len(tokens), device=tokens.device) if rows is None else rows
        self.so_far, self.length = self.so_far[:, kept] + self.each[:, kept, tokens], self.length + 1
        for stream in self.streams:
            stream.advance(rows, tokens)
        self._mix()


class Ensemble:
    def __init__(self, agents: list[Agent], temperature: float | None = None) -> None:
        self.agents, self.temperature = agents, temperature

    def caption(self, features: np.ndarray, sampling: Sampling) -> list[str]:
        z = torch.stack([agent.perceive(features) for agent in self.agents])
        decoders = [agent.decoder for agent in self.agents]
        return decoders[0].decode_captions(
            lambda part: EnsembleStream(decoders, z[:, part], self.temperature), len(features), sampling
        )


@register("ensemble")
class EqualWeights(Method):
    rank = 80
    starts_from = "twins"
    one_encoder = True

    @classmethod
    def build(cls, settings: Any, models: list[Agent]) -> Ensemble:
        return Ensemble(models)


@register("packllm")
class PackLLM(EqualWeights):
    class Settings(Section):
        temperature: Rate = 0.1

    @classmethod
    def settings_in(cls, study: Any) -> Settings:
        return cls.Settings(temperature=study.fusion.packllm_temperature)

    @classmethod
    def build(cls, settings: Any, models: list[Agent]) -> Ensemble:
        return Ensemble(models, settings.temperature)
