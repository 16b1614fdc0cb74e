"""Agents pretrained from one shared start, so that they can be averaged, ensembled and distilled."""

from typing import Any

lazy import numpy as np

from captionlab.captioners.clipcap.settings import AgentSettings
from captionlab.config.base import Count
from captionlab.methods.joint import Joint
from captionlab.registry import register
lazy from captionlab.captioners.clipcap.agent import Agent
lazy from captionlab.captioners.clipcap.pretraining import new_agent, pretrain, train_decoder
lazy from captionlab.captioners.task import Task
lazy from captionlab.data.manifest import Pairs


class SharedStartSettings(AgentSettings):
    epochs: Count = 1


@register("shared_start")
class SharedStart(Joint):
    """Its decoder learns the language alone: every caption goes with a vector of zeros."""

    Settings = SharedStartSettings
    rival = False

    @classmethod
    def settings_in(cls, study: Any) -> SharedStartSettings:
        return SharedStartSettings(**dict(super().settings_in(study)), epochs=study.fusion.shared_epochs)

    @classmethod
    def encoded_captions(cls, settings: AgentSettings) -> int:
        return 0

    @classmethod
    def train(cls, task: Task) -> Agent:
        assert task.encoder
        train, val = (Pairs(0 * own.rows, own.captions) for own in map(task.pairs, ("pretrain", "val")))
        blank = np.zeros((1, task.features().width), np.float32)
        agent = new_agent(task.settings, task.encoder, blank.shape[1], train, task.seed)
        training = task.settings.decoder.changed(epochs=task.settings.epochs)
        history = train_decoder(agent, blank, train, val, task.seed, task.checkpoint("decoder"), training)
        task.records["history"] = history
        return agent


@register("twins")
class Twins(Joint):
    """Each has adapters of its own. Shared ones keep the domains apart, and a decoder then fails outside its own."""

    rank = 50
    starts_from = "shared_start"
    each_agent = True
    records = ()

    @classmethod
    def train(cls, task: Task) -> Agent:
        return pretrain(task, Agent.load(task.needs[0]).decoder)
