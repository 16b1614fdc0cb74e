"""How a study's settings differ from the papers'."""

from collections.abc import Iterator
from typing import Any

from captionlab.captioners.clipcap.settings import Adapter, Decoder
from captionlab.captioners.diffusion.settings import Denoiser, Denoising
from captionlab.config import Sampling, Section
from captionlab.methods.game.settings import Game


def _flat(values: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        yield from _flat(value, f"{prefix}.{key}") if isinstance(value, dict) else [(f"{prefix}.{key}", value)]


def departures(settings: dict[str, Any]) -> list[list[str]]:
    """Rows of setting, value here, and value at the papers' scale, which is the default."""
    sections: dict[str, tuple[dict[str, Any], Section]] = {}
    for name, agent in settings["agents"].items():
        sections[f"agents.{name}.adapter"] = agent["adapter"], Adapter()
        sections[f"agents.{name}.decoder"] = agent["decoder"], Decoder()
    sections |= {
        "game": (settings["game"], Game()),
        "evaluation": (settings["evaluation"], Sampling()),
    }
    if diffusion := settings["diffusion"]:
        sections["diffusion.model"] = diffusion["model"], Denoiser()
        sections["diffusion.sampling"] = diffusion["sampling"], Denoising()
    rows = []
    for prefix, (ours, defaults) in sections.items():
        theirs = dict(_flat(defaults.model_dump(), prefix))
        rows += [[key, str(value), str(theirs[key])] for key, value in _flat(ours, prefix) if value != theirs[key]]
    return rows
