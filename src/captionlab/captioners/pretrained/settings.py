"""The settings of a pretrained captioner."""

from typing import Annotated, Any

from pydantic import Field

from captionlab.config.base import Count, Rate, Section, Share, Training

PROMPT = "Describe this image in one short sentence."


class Usage(Section):
    """How a model is asked for a caption. It is stored with the model."""

    prompt: str | None = None  # PROMPT if the model has a chat template, and otherwise none.
    max_tokens: Count = 40
    processor: dict[str, Any] = {}  # Changes to its image processor.


class UsageChanges(Section):
    """Each part of `Usage` stays the model's own unless it is given."""

    prompt: str | None = None
    max_tokens: Count | None = None
    processor: dict[str, Any] | None = None

    def usage(self) -> dict[str, Any]:
        return self.model_dump(include=set(Usage.model_fields), exclude_none=True)


class FineTuning(Training, UsageChanges):
    """`batch_size` counts pictures, each with all of its captions."""

    model: str | None = None  # A Hub id or a folder. Without it, the model of the system that it needs.
    epochs: Count = 1
    batch_size: Count = 4
    lr: Rate = 5e-4
    pictures: Count | None = None
    val_pictures: Count = 50
    lora_rank: Count = 16
    lora_dropout: Share = 0.0
    self_critical: Annotated[Count, Field(ge=2)] | None = None
    merge: bool = False
