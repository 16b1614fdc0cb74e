"""Agents pretrained from one shared start, so that they can be averaged, ensembled and distilled."""

from typing import Any

from captionlab.captioners.clipcap.settings import AgentSettings
from captionlab.config.base import Count
from captionlab.methods.joint import Joint
from captionlab.methods.method import Method
from captionlab.registry import register
lazy from captionlab.captioners.clipcap.agent import Agent
lazy from captionlab.captioners.clipcap.pretraining import pretrain, train_decoder
lazy from captionlab.captioners.task import Task
lazy from captionlab.data.manifest import Pairs


class SharedStartSettings(AgentSettings):
    epochs: Count = 1


@register("shared_start")
class SharedStart(Joint):
    """Its decoder learns the language alone: every caption goes with one training image, which so tells nothing."""

    Settings = SharedStartSettings
    rival = False

    @classmethod
    def settings_in(cls, study: Any) -> SharedStartSettings:
        return SharedStartSettings(**dict(super().settings_in(study)), epochs=study.fusion.shared_epochs)

    @classmethod
    def train(cls, task: Task) -> Agent:
        pairs = task.pairs("pretrain"), task.pairs("val")
        train, val = (Pairs(0 * own.rows + pairs[0].rows[0], own.captions) for own in pairs)
        return pretrain(task, train, val, task.settings.epochs)


@register("twins")
class Twins(Method):
    rank = 50
    starts_from = "shared_start"
    each_agent = one_encoder = trains_in_parallel = True

    @classmethod
    def train(cls, task: Task) -> Agent:
        agent, train, val = Agent.load(task.needs[0]), task.pairs("pretrain"), task.pairs("val")
        train_decoder(agent, task.features(), train, val, task.seed, task.checkpoint("decoder"))
        return agent
