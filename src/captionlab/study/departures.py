"""How a study's settings stand to the defaults, which are the `paper` preset's, and where those come from."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from captionlab.captioners.clipcap.settings import AgentSettings
from captionlab.captioners.diffusion.settings import Denoiser, Denoising
from captionlab.config import Sampling
from captionlab.methods.game.settings import Game
from captionlab.study.sections import PUBLISHED
from captionlab.study.sources import CODE, DESCRIBED, GUESS, PRINTED, source_of

AGENT_ENCODERS = {"cc3m": "ViT-B-16-quickgelu/openai", "coco": "ViT-B-32-quickgelu/openai"}
BLIP = "Salesforce/blip-itm-base-coco"
GAME_BERTSCORE, DIFFUSION_BERTSCORE = "roberta-large", "microsoft/deberta-xlarge-mnli"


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


def _models(settings: dict[str, Any]) -> Iterator[list[str]]:
    """As `departures`, for the encoders and for BERTScore's model."""
    scoring, encoders = settings["scoring"], settings["encoders"]

    def encoder(named: str | None, dataset: str | None) -> str:
        usual = settings["datasets"].get(dataset, {}).get("encoder") or scoring["clip"]
        first = next((name for name, own in encoders.items() if own["pretrained"]), next(iter(encoders)))
        own = encoders[named or usual or first]
        return "/".join(filter(None, [own["model"], own["pretrained"]]))

    for number, (name, agent) in enumerate(settings["agents"].items()):
        paper = AGENT_ENCODERS.get(settings["datasets"][name]["benchmark"], list(AGENT_ENCODERS.values())[number % 2])
        yield [f"agents.{name}.encoder", encoder(agent["encoder"], name), paper, CODE]
    if len(settings["agents"]) > 1:
        yield ["scoring.bertscore_model", scoring.get("bertscore_model", GAME_BERTSCORE), GAME_BERTSCORE, CODE]
    if diffusion := settings["diffusion"]:
        yield [
            "diffusion.encoder",
            encoder(diffusion["encoder"], diffusion["dataset"]),
            BLIP,
            f"BLIP is {DESCRIBED}; the variant is {GUESS}",
        ]
        yield ["scoring.diffusion_bertscore_model", scoring["diffusion_bertscore_model"], DIFFUSION_BERTSCORE, GUESS]


def departures(settings: dict[str, Any]) -> list[list[str]]:
    """Rows of setting, value here, default, and the default's source."""
    changed = (own for own in _settings(settings) if own.overrides or own.value != own.default)
    models = [row for row in _models(settings) if row[1] != row[2]]
    return models + [[own.name, str(own.value), str(own.default), own.source] for own in changed]


def assumptions(settings: dict[str, Any]) -> list[list[str]]:
    """Rows of setting, value and source, for the defaults that a study keeps though no paper gives them."""
    kept = (own for own in _settings(settings) if not own.overrides and own.value == own.default)
    return [[own.name, str(own.value), own.source] for own in kept if own.source not in (PRINTED, DESCRIBED)]
