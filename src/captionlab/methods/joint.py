"""The ceiling: one agent, pretrained on every agent's dataset."""

from typing import Any, ClassVar

from captionlab.captioners.clipcap.kind import ClipCapKind
from captionlab.captioners.clipcap.settings import AgentSettings
from captionlab.methods.method import Method
from captionlab.registry import register


@register("joint")
class Joint(Method, ClipCapKind):
    rank = 90
    starts_from: ClassVar[str | None] = None
    one_encoder = True

    @classmethod
    def settings_in(cls, study: Any) -> AgentSettings:
        first = next(iter(study.agents.values()))
        return AgentSettings(adapter=first.adapter, decoder=first.decoder)

    @classmethod
    def wrote(cls, config: dict[str, Any]) -> bool:
        return False
