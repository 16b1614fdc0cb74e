"""An agent as a kind of system: pretrained on one dataset, or on several."""

from pathlib import Path
from typing import Any, ClassVar

from captionlab.captioners.clipcap.settings import AgentSettings
from captionlab.captioners.protocol import Kind
from captionlab.registry import register
lazy from captionlab.captioners.clipcap.agent import Agent
lazy from captionlab.captioners.clipcap.decoder import require_language_model
lazy from captionlab.captioners.clipcap.pretraining import pretrain
lazy from captionlab.captioners.task import Task


@register("clipcap")
class ClipCapKind(Kind):
    Settings = AgentSettings
    records: ClassVar[tuple[str, ...]] = ("history",)
    trains_in_parallel = True

    @classmethod
    def train(cls, task: Task) -> Agent:
        return pretrain(task)

    @classmethod
    def load(cls, folder: Path) -> Agent:
        return Agent.load(folder)

    @classmethod
    def preflight(cls, settings: AgentSettings, runs_here: bool) -> None:
        if name := settings.decoder.language_model:
            require_language_model(name, runs_here)

    @classmethod
    def wrote(cls, config: dict[str, Any]) -> bool:
        return bool(config["kind"] == "agent")

    @classmethod
    def encoded_captions(cls, settings: AgentSettings) -> int | None:
        return settings.adapter.pairs
