"""What every section of the settings is built from."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from captionlab.errors import CaptionlabError

LANGUAGE_ALIASES = {"eng": "en", "jp": "ja", "jpn": "ja", "cn": "zh", "zho": "zh", "chi": "zh", "tha": "th"}


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("a number is needed, not true or false")
    return value


def language_code(given: str) -> str:
    """`zh-CN`, `ZH` and `zho` all give `zh`."""
    if not (found := re.fullmatch(r"([a-z]{2,3})(?:[-_]\w+)*", given.strip().lower())):
        raise ValueError("a language is given by its code, such as en, ja or zh")
    return LANGUAGE_ALIASES.get(found[1], found[1])


Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$", max_length=40)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_not_boolean)]
Whole = Annotated[int, Field(ge=0), BeforeValidator(_not_boolean)]
Rate = Annotated[float, Field(gt=0), BeforeValidator(_not_boolean)]
Weight = Annotated[float, Field(ge=0), BeforeValidator(_not_boolean)]
Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_not_boolean)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def changed(self, **values: Any) -> Self:
        return self.model_validate(self.model_dump() | values)


class Training(Section):
    epochs: Count
    batch_size: Count
    lr: Rate
    weight_decay: Weight = 0.0
    warmup: Share = 0.05
    schedule: Literal["linear", "constant"] = "linear"
    max_steps: Count | None = None


class Transformer(Training):
    layers: Count = 12
    width: Count = 768
    heads: Count = 12
    dropout: Share = 0.1

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width {self.width} is not a multiple of heads {self.heads}")
        return self


class Sampling(Section):
    temperature: Weight = 0.7
    top_p: Annotated[Rate, Field(le=1)] = 0.8
    beams: Count = 1

    @model_validator(mode="after")
    def _search_or_sample(self) -> Self:
        if self.beams > 1 and self.temperature > 0:
            raise ValueError("beam search does not sample: set `temperature: 0`")
        return self


def leaves(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Every plain value within settings, with the key that it stands under."""
    if isinstance(value, BaseModel):
        for name, inner in value:
            yield from leaves(inner, name)
    elif isinstance(value, dict):
        for inner in value.values():
            yield from leaves(inner, key)
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from leaves(inner, key)
    else:
        yield key, value


def require_files(sections: Iterable[Section]) -> None:
    """A setting of the type Path names something that is read."""
    for key, value in leaves(list(sections)):
        if isinstance(value, Path) and not value.exists():
            raise CaptionlabError(f"{key}: {value} is missing.")
