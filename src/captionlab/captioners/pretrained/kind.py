"""A pretrained model as a kind of system."""

from pathlib import Path
from typing import Any

from captionlab.captioners.pretrained.settings import FineTuning
from captionlab.captioners.protocol import Kind
from captionlab.config import Sampling
from captionlab.files import write_json
from captionlab.modelfiles import DESCRIPTION, PRETRAINED, require_model
from captionlab.registry import register
lazy from captionlab.captioners.pretrained.checkpoint import Checkpoint
lazy from captionlab.captioners.pretrained.learner import PretrainedLearner
lazy from captionlab.captioners.task import Task


@register("pretrained")
class Pretrained(Kind):
    Settings = FineTuning
    sampling = Sampling(temperature=0)
    reads = "pictures"
    batch = 256
    records = ("history",)

    @classmethod
    def train(cls, task: Task) -> PretrainedLearner:
        model = PretrainedLearner(task.settings.model or task.needs[0], task.settings)
        task.records["history"] = model.fine_tune(task)
        return model

    @classmethod
    def load(cls, folder: Path, settings: FineTuning | None = None) -> PretrainedLearner:
        return PretrainedLearner(folder, settings)

    @classmethod
    def check_needs(cls, settings: FineTuning, needs: list[type[Kind]]) -> None:
        if needs != ([] if settings.model else [cls]):
            raise ValueError("give the transformers model to fine-tune, either as `model` or as the one in `needs`")

    @classmethod
    def preflight(cls, settings: FineTuning, runs_here: bool) -> None:
        if settings.model:
            require_model(settings.model)
            Checkpoint.find(settings.model).used_as(settings.usage()).require_usable(runs_here)

    @classmethod
    def copy(cls, model: Path, folder: Path, usage: dict[str, Any]) -> None:
        """Only where it is: its weights may be many gigabytes."""
        checkpoint = Checkpoint.find(str(model)).used_as(usage)
        place = {"model": checkpoint.own.name, "revision": checkpoint.own.revision}
        write_json(folder / DESCRIPTION, PRETRAINED | place | {"usage": checkpoint.usage.model_dump()})
