"""A whole study. Only `name`, `datasets` and one system are needed."""

import os
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from captionlab.captioners.clipcap.settings import AgentSettings
from captionlab.captioners.protocol import KINDS, System
from captionlab.config import Dataset, Encoder, Sampling, Section
from captionlab.config.base import Count, Name, Weight, Whole
from captionlab.methods.game.settings import Game
from captionlab.metrics.metric import METRICS, metric_options, metric_settings
from captionlab.registry import load_plugins
from captionlab.study.search import Search
from captionlab.study.sections import Diffusion, Fusion
lazy from captionlab.study.systems import systems_of

MetricName = Annotated[str, AfterValidator(METRICS.known)]
Target = Literal["fusion_comparison", "diffusion_comparison"]
UNUSED_BY_FINETUNE = {"proposals", "judge", "judge_temperature", "adapter_lr", "image_adapter_lr", "image_decoder_lr"}
TABLE_1 = ["bleu4", "meteor", "rouge_l", "cider", "bertscore", "dist1", "self_bleu", "div4", "length", "clip_s"]


def _origin() -> Path:
    """`dvc exp run --temp` and `--queue` work in a copy of the study, which lacks the datasets."""
    root = Path(os.environ.get("DVC_ROOT", ""))
    return root if root.is_absolute() and Path.cwd().is_relative_to(root.resolve() / ".dvc/tmp") else Path()


class AgentEntry(AgentSettings):
    encoder: Name | None = None


class SystemEntry(Section):
    """Its other keys are its kind's settings."""

    model_config = ConfigDict(extra="allow")

    kind: Annotated[str, AfterValidator(KINDS.known)]
    datasets: list[Name] | None = None
    encoder: Name | None = None
    needs: list[str] = []
    table: Literal["fusion", "fusion_comparison", "diffusion"] | None = None
    evaluation: dict[str, Any] = {}
    seeds: list[Whole] = []


def _agent_entry(value: Any) -> Any:
    """An agent that names its `kind` is described as a system is."""
    if isinstance(value, AgentEntry | SystemEntry):
        return value
    return (SystemEntry if isinstance(value, dict) and "kind" in value else AgentEntry).model_validate(value)


class Scoring(Section):
    """Its other keys are the metrics' own settings."""

    model_config = ConfigDict(extra="allow")

    clip: Name | None = None
    fusion: list[MetricName] = ["bleu4", "meteor", "cider", "bertscore", "clip_s", "pac_s", "refpac_s"]
    fusion_comparison: list[MetricName] = ["bleu4", "meteor", "cider"]
    leaderboard: list[MetricName] = Field(["bleu4", "meteor", "rouge_l", "cider", "clip_s"], min_length=1)
    validation: list[MetricName] = Field(["bleu4", "cider"], min_length=1)
    metrics: list[MetricName] = []
    diffusion_bertscore_model: str = "microsoft/deberta-xlarge-mnli"

    def settings_of(self, metrics: list[str], **changed: Any) -> dict[str, Section]:
        return metric_settings(metrics, (self.model_extra or {}) | changed)

    def for_system(self, system: System, split: str) -> dict[str, Section]:
        """The metrics of a system on a split, each with its settings."""
        if split == "val":
            return self.settings_of([*self.validation, *self.metrics])
        if system.table == "diffusion":
            return self.settings_of([*TABLE_1, *self.metrics], bertscore_model=self.diffusion_bertscore_model)
        return self.settings_of([*getattr(self, system.table or "leaderboard"), *self.metrics])

    @model_validator(mode="after")
    def _serves_the_tables(self) -> Self:
        Section(**{key: value for key, value in (self.model_extra or {}).items() if key not in metric_options()})
        self.settings_of(list(METRICS))
        if missing := {"cider", "clip_s"} - set(self.fusion):
            raise ValueError(f"`fusion` must keep {sorted(missing)}: the claims are tested on them")
        if "cider" not in self.fusion_comparison or "cider" not in self.validation:
            raise ValueError("`fusion_comparison` and `validation` must keep cider: gap closed is measured on it")
        if sampled := {"self_bleu", "div4"} & {*self.fusion, *self.fusion_comparison}:
            raise ValueError(f"{sorted(sampled)} need several captions an image; agents give one")
        return self


class Compute(Section):
    threads: Count = 1
    gpus: Whole = 0
    processes: Count = 1
    checkpoint_seconds: Weight = 60
    memory_mb: Count = 3000
    minutes: Count = 60

    @model_validator(mode="after")
    def _one_process_a_gpu(self) -> Self:
        if self.gpus not in (0, self.processes):
            raise ValueError("`processes` must equal `gpus`: training runs one process a GPU")
        return self


class Study(Section):
    name: Name
    plugins: list[Path] = []
    data_root: Path = Path("data/sources")
    seeds: list[Whole] = Field([0], min_length=1)
    split_seed: Whole = 0
    targets: list[Target] = []
    keep_best: bool = False
    trust_remote_code: bool = False
    encoders: dict[Name, Encoder] = {"clip": Encoder(pretrained="openai")}
    datasets: dict[Name, Dataset] = Field(min_length=1)
    systems: dict[Name, SystemEntry] = {}
    agents: dict[Name, Annotated[AgentEntry | SystemEntry, BeforeValidator(_agent_entry)]] = {}
    game: Game = Game()
    finetune: dict[str, Any] = {}  # How the baseline's settings differ from the game's.
    evaluation: Sampling = Sampling()
    fusion: Fusion = Fusion()
    diffusion: Diffusion | None = None
    scoring: Scoring = Scoring.model_construct()
    outside: dict[Name, Path] = {}
    tune: dict[str, Search] = {}
    compute: Compute = Compute()

    def folder(self, dataset: str) -> Path:
        """The folder that holds a dataset's files."""
        path = self.datasets[dataset].path
        return _origin() / self.data_root / path if path else Path("data", self.name, "scenes", dataset)

    def datasets_for(self, role: str) -> tuple[str, ...]:
        """Those that are for nothing else."""
        return tuple(name for name, dataset in self.datasets.items() if dataset.only == role)

    @property
    def has_game(self) -> bool:
        return len(self.agents) > 1

    @property
    def clip(self) -> str | None:
        """The encoder for CLIP-S, and for a system that names none."""
        with_text = (name for name, encoder in self.encoders.items() if encoder.kind == "open_clip")
        return self.scoring.clip or next(with_text, None)

    @cached_property
    def every_system(self) -> dict[str, System]:
        """Those under `systems`, and those that the other sections stand for. Each comes after those that it needs."""
        return systems_of(self)

    @model_validator(mode="before")
    @classmethod
    def _load_plugins(cls, values: Any) -> Any:
        """Kinds must be registered before they are named. `null` takes a section or a system away."""
        values = {key: value for key, value in values.items() if value is not None or key not in cls.model_fields}
        if isinstance(systems := values.get("systems"), dict):
            values["systems"] = {name: entry for name, entry in systems.items() if entry is not None}
        if isinstance(plugins := values.get("plugins"), list):
            load_plugins(Path(file) for file in plugins if isinstance(file, str | Path))
        return values

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        if len(set(self.seeds)) < len(self.seeds):
            raise ValueError("seeds: a seed is repeated")
        fewer = {
            "fusion": self.fusion.seeds,
            "diffusion.comparison": self.diffusion and self.diffusion.comparison.seeds,
        }
        for section, seeds in fewer.items():
            if seeds and seeds != self.seeds[: len(seeds)]:
                raise ValueError(f"{section}.seeds: {seeds} must be the first of the study's seeds, {self.seeds}")
        if "monitored" in self.finetune:
            raise ValueError("finetune: both methods are watched on the same images, by `game.monitored`")
        if idle := self.finetune.keys() & UNUSED_BY_FINETUNE:
            raise ValueError(f"finetune: {sorted(idle)} would change nothing: it judges nothing, and updates only ξ")
        if self.scoring.clip and self.scoring.clip not in self.encoders:
            raise ValueError(f"scoring.clip: {self.scoring.clip!r} is not among the encoders {list(self.encoders)}")
        if self.clip and self.encoders[self.clip].kind != "open_clip":
            raise ValueError(f"scoring.clip: {self.clip!r} has no text tower; name an open_clip encoder")
        if not self.has_game and (
            self.game != Game() or self.finetune or self.fusion != Fusion() or "fusion_comparison" in self.targets
        ):
            raise ValueError("`game`, `finetune`, `fusion` and the target fusion_comparison need two `agents` or more")
        if not self.agents and self.evaluation != Sampling():
            raise ValueError("`evaluation` is for `agents`; a system under `systems` has an `evaluation` of its own")
        if not self.diffusion and "diffusion_comparison" in self.targets:
            raise ValueError("the target diffusion_comparison needs a `diffusion` section")
        if not (systems := self.every_system.values()):
            raise ValueError("the study has no system: give `systems`, `agents`, `diffusion` or `outside`")
        if unused := self.datasets.keys() - {name for system in systems for name in system.every_dataset}:
            raise ValueError(f"no system uses the datasets {sorted(unused)}")
        if unknown := self.tune.keys() - {name for system in systems for name in (system.name, system.method)}:
            raise ValueError(f"tune: {sorted(unknown)} are not systems of this study")
        return self
