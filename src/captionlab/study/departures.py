"""How a study's settings stand to the defaults, which are the `paper` preset's, and where those come from."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from captionlab.captioners.clipcap.settings import AgentSettings
from captionlab.captioners.diffusion.settings import Denoiser, Denoising
from captionlab.config import Sampling
from captionlab.methods.game.settings import Game
from captionlab.study.sections import PUBLISHED
from captionlab.study.sources import DESCRIBED, PRINTED, source_of


def _flat(values: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        yield from _flat(value, f"{prefix}.{key}") if isinstance(value, dict) else [(f"{prefix}.{key}", value)]


def defaults() -> dict[str, Any]:
    """Of every setting of the papers' methods, named as in `sources`."""
    sections = {
        "agent": AgentSettings(),
        "game": Game(),
        "evaluation": Sampling(),
        "diffusion.model": Denoiser(),
        "diffusion.sampling": Denoising(),
    }
    return {key: value for name, section in sections.items() for key, value in _flat(section.model_dump(), name)}


@dataclass
class Setting:
    name: str  # As the study spells it.
    value: Any
    default: Any
    source: str  # Of the default.
    overrides: bool  # Whether it is one system's change to a section that it shares.


def _sections(settings: dict[str, Any]) -> Iterator[tuple[str, str, dict[str, Any], bool]]:
    """Each one's name in the study and in `defaults`, its values, and whether they override another section's."""
    for name, agent in settings["agents"].items():
        if "kind" in agent:
            yield f"agents.{name}", "agent", {key: value for key, value in agent.items() if value}, True
            continue
        yield f"agents.{name}", "agent", {key: agent[key] for key in AgentSettings.model_fields}, False
    if len(settings["agents"]) > 1:
        yield "game", "game", settings["game"], False
        yield "finetune", "game", settings.get("finetune", {}), True
    if settings["agents"]:
        yield "evaluation", "evaluation", settings["evaluation"], False
    if diffusion := settings["diffusion"]:
        yield "diffusion", "diffusion", {key: diffusion[key] for key in ("model", "sampling")}, False
        for system in PUBLISHED:
            yield f"diffusion.{system}", "diffusion", diffusion.get(system) or {}, True


def _settings(settings: dict[str, Any]) -> Iterator[Setting]:
    """A setting within a section that is off by default has the default None."""
    known = defaults()
    for name, general, values, overrides in _sections(settings):
        for key, value in _flat(values, ""):
            default = known.get(general + key)
            yield Setting(name + key, value, default, source_of(general + key, default), overrides)


def departures(settings: dict[str, Any]) -> list[list[str]]:
    """Rows of setting, value here, default, and the default's source."""
    changed = (own for own in _settings(settings) if own.overrides or own.value != own.default)
    return [[own.name, str(own.value), str(own.default), own.source] for own in changed]


def assumptions(settings: dict[str, Any]) -> list[list[str]]:
    """Rows of setting, value and source, for the defaults that a study keeps though no paper gives them."""
    kept = (own for own in _settings(settings) if not own.overrides and own.value == own.default)
    return [[own.name, str(own.value), own.source] for own in kept if own.source not in (PRINTED, DESCRIBED)]
