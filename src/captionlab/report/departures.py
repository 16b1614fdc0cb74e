"""How a study's settings differ from the papers'."""

from collections.abc import Iterator
from typing import Any

from captionlab import config


def _flat(values: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        yield from _flat(value, f"{prefix}.{key}") if isinstance(value, dict) else [(f"{prefix}.{key}", value)]


def departures(settings: dict[str, Any]) -> list[list[str]]:
    """Rows of setting, value here, and value at the papers' scale, which is the default."""
    sections: dict[str, tuple[dict[str, Any], config.Section]] = {}
    for name, agent in settings["agents"].items():
        sections[f"agents.{name}.adapter"] = agent["adapter"], config.Adapter()
        sections[f"agents.{name}.decoder"] = agent["decoder"], config.Decoder()
    sections |= {
        "game": (settings["game"], config.Game()),
        "evaluation": (settings["evaluation"], config.Sampling()),
    }
    if diffusion := settings["diffusion"]:
        sections["diffusion.model"] = diffusion["model"], config.Denoiser()
        sections["diffusion.sampling"] = diffusion["sampling"], config.Denoising()
    rows = []
    for prefix, (ours, defaults) in sections.items():
        theirs = dict(_flat(defaults.model_dump(), prefix))
        rows += [[key, str(value), str(theirs[key])] for key, value in _flat(ours, prefix) if value != theirs[key]]
    return rows
