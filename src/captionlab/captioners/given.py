"""A model that exists already, as a system: a folder of ours, a transformers folder or a Hub id."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from captionlab.captioners.pretrained.settings import UsageChanges
from captionlab.captioners.protocol import Kind, kind_of
from captionlab.modelfiles import require_model
from captionlab.registry import register
lazy from captionlab.captioners.task import Task


class GivenSettings(UsageChanges):
    """All but `model` are for a transformers model."""

    model: str


@dataclass
class Copy:
    settings: GivenSettings

    def save(self, folder: Path) -> None:
        model = Path(self.settings.model)
        kind_of(model).copy(model, folder, self.settings.usage())


@register("model")
class Given(Kind):
    Settings = GivenSettings
    learns_from_data = False

    @classmethod
    def train(cls, task: Task) -> Copy:
        return Copy(task.settings)

    @classmethod
    def given_model(cls, settings: GivenSettings) -> Path:
        return require_model(settings.model)

    @classmethod
    def check(cls, settings: GivenSettings, sampling: Any, has_patches: bool) -> None:
        if settings.usage() and kind_of(Path(settings.model)).name != "pretrained":
            raise ValueError(f"{sorted(settings.usage())} are for a transformers model, which {settings.model} is not")

    @classmethod
    def preflight(cls, settings: GivenSettings, runs_here: bool) -> None:
        if (kind := kind_of(Path(settings.model))).name == "pretrained":
            kind.preflight(kind.Settings().changed(model=settings.model, **settings.usage()), runs_here)
