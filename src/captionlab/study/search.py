"""What `captionlab tune` searches for one system."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, StrictInt, model_validator

from captionlab.config import Section
from captionlab.metrics.metric import METRICS

TUNABLE = ("systems", "agents", "game", "evaluation", "fusion", "diffusion")  # The others define the measurement.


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


class Search(Section):
    """`ranges` has a range or a list of choices for each setting, under its full key, as in `game.rounds`."""

    metric: Annotated[str, AfterValidator(METRICS.known)] = "cider"
    goal: Literal["max", "min"] = "max"
    ranges: dict[str, Range | Annotated[list[Any], Field(min_length=1)]] = Field(min_length=1)

    @model_validator(mode="after")
    def _keys_are_tunable(self) -> Self:
        for key in self.ranges:
            if key.partition(".")[0] not in TUNABLE:
                raise ValueError(f"ranges: give {key!r} as a full key within {', '.join(TUNABLE)}")
        return self
