"""Another system's model as a row of its own, to set two ways of decoding side by side."""

from typing import Any

from captionlab.captioners.protocol import Kind
from captionlab.registry import register


@register("resampled")
class Resampled(Kind):
    """It has the input, the seeds and the sampling of the system that it needs, before its own `evaluation`."""

    inherits = True

    @classmethod
    def check_needs(cls, settings: Any, needs: list[type[Kind]]) -> None:
        if len(needs) != 1 or hasattr(needs[0], "read_captions"):
            raise ValueError("`needs` must give the one system whose model it decodes")

    @classmethod
    def build(cls, settings: Any, models: list[Any]) -> Any:
        return models[0]
