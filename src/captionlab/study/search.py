"""What `captionlab tune` searches for one system."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, StrictInt, model_validator

from captionlab.config import Section
from captionlab.config.base import Count
from captionlab.metrics.metric import METRICS

# The other sections define the measurement.
TUNABLE = ("systems", "agents", "game", "finetune", "evaluation", "fusion", "diffusion")


class Range(Section):
    """Whole numbers if both ends are."""

    low: StrictInt | float
    high: StrictInt | float
    log: bool = False

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("`low` must be under `high`, and above zero if `log` is set")
        return self

    def __contains__(self, value: Any) -> bool:
        return type(value) in (int, type(self.low), type(self.high)) and self.low <= value <= self.high


class Search(Section):
    """`ranges` has a range or a list of choices for each setting, under its full key, as in `game.rounds`."""

    metric: Annotated[str, AfterValidator(METRICS.known)] = "cider"
    summary: Literal["mean", "gap_closed"] = "mean"
    goal: Literal["max", "min"] = "max"
    together: Count = 1
    ranges: dict[str, Range | Annotated[list[Any], Field(min_length=1)]] = Field(min_length=1)
    first: list[list[Any]] = []  # Trials that are given, each a value for every range in order.

    @model_validator(mode="after")
    def _keys_are_tunable(self) -> Self:
        for key in self.ranges:
            if key.partition(".")[0] not in TUNABLE:
                raise ValueError(f"ranges: give {key!r} as a full key within {', '.join(TUNABLE)}")
        for values in self.first:
            if len(values) != len(self.ranges):
                raise ValueError(f"first: {values} must have a value for each of the {len(self.ranges)} ranges")
            for value, (key, choices) in zip(values, self.ranges.items(), strict=True):
                if value not in choices:
                    raise ValueError(f"first: {value!r} is outside the range of {key}")
        return self
