"""What a fusion method must say about itself."""

from collections.abc import Callable
from typing import Any, ClassVar

from captionlab.captioners.protocol import KINDS, Kind
from captionlab.config import Section


class Method(Kind):
    """A kind that makes captioners from a study's agents. Beside `train` and `build`, it may have:

    `fuse(tasks) -> list[Model]`, which gets every agent's task at once and gives each its new model.
    """

    starts_from: ClassVar[str | None] = "pretrain"  # The method whose models it is given.
    each_agent: ClassVar[bool] = False  # Whether `train` gives each agent a model, or one for all.
    one_encoder: ClassVar[bool] = False  # Whether the agents must share their encoder.
    rival: ClassVar[bool] = True  # Whether it is a row of the target `fusion_comparison`.

    fuse: ClassVar[Callable[..., Any]]

    @classmethod
    def stores_model(cls) -> bool:
        return hasattr(cls, "train") or hasattr(cls, "fuse")

    @classmethod
    def settings_in(cls, study: Any) -> Section:
        """Its settings, as far as the study's sections give them."""
        return cls.Settings()


def rival_methods() -> dict[str, type[Method]]:
    return {name: kind for name, kind in KINDS.items() if issubclass(kind, Method) and kind.rival}
