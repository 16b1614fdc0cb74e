"""A whole study, and the checks that span its sections."""

from pathlib import Path
from typing import Literal, Self, get_args

from pydantic import Field, model_validator

from captionlab.config.base import Count, Name, Section, Weight, Whole
from captionlab.config.data import Dataset, Encoder
from captionlab.config.diffusion import (
    PUBLISHED,
    TUNED,
    Diffusion,
)
from captionlab.config.fusion import (
    Agent,
    Fusion,
    Game,
    Rival,
    Sampling,
    Shared,
)
from captionlab.metrics.names import Metric


class Scoring(Section):
    clip: Name
    fusion: list[Metric] = ["bleu4", "meteor", "cider", "bertscore", "clip_s", "pac_s", "refpac_s"]
    fusion_comparison: list[Metric] = ["bleu4", "meteor", "cider"]
    bertscore_model: str = "roberta-large"
    diffusion_bertscore_model: str = "microsoft/deberta-xlarge-mnli"
    siglip_model: str = "google/siglip-base-patch16-224"
    pac_weights: Path | None = None


class Compute(Section):
    threads: Count = 1
    gpus: Whole = 0
    processes: Count = 1
    checkpoint_seconds: Weight = 60
    memory_mb: Count = 3000
    minutes: Count = 60


class Study(Section):
    name: Name
    data_root: Path = Path("data/sources")
    seeds: list[Whole] = Field([0], min_length=1)
    split_seed: Whole = 0
    targets: list[Literal["fusion_comparison", "diffusion_comparison"]] = []
    encoders: dict[Name, Encoder]
    datasets: dict[Name, Dataset]
    agents: dict[Name, Agent] = Field(min_length=2)
    game: Game = Game()
    evaluation: Sampling = Sampling()
    fusion: Fusion = Fusion()
    diffusion: Diffusion | None = None
    scoring: Scoring
    outside: dict[Name, Path] = {}
    compute: Compute = Compute()

    def folder(self, dataset: str) -> Path:
        """The folder that holds a dataset's files."""
        path = self.datasets[dataset].path
        return self.data_root / path if path else Path("data", self.name, "scenes", dataset)

    @property
    def one_encoder(self) -> bool:
        return len({agent.encoder for agent in self.agents.values()}) == 1

    @property
    def rivals(self) -> list[str]:
        """The rows of the target `fusion_comparison`."""
        possible = (name for name in get_args(Rival) if self.one_encoder or name not in get_args(Shared))
        return list(dict.fromkeys(self.fusion.methods or possible))

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        uses = [(f"agents.{a}.encoder", spec.encoder, d) for a, spec in self.agents.items() for d in self.agents]
        uses += [("scoring.clip", self.scoring.clip, d) for d in self.agents]
        for key, encoder, _ in uses:
            if encoder in self.encoders and self.encoders[encoder].kind != "open_clip":
                raise ValueError(f"{key}: {encoder!r} has no text tower; name an open_clip encoder")
        uses += [("diffusion.encoder", self.diffusion.encoder, self.diffusion.dataset)] if self.diffusion else []
        for key, encoder, dataset in uses:
            if encoder not in self.encoders:
                raise ValueError(f"{key}: {encoder!r} is not among the encoders {list(self.encoders)}")
            if dataset not in self.datasets:
                raise ValueError(f"{dataset!r} is not among the datasets {list(self.datasets)}")
            if (declared := self.datasets[dataset].encoder) not in (None, encoder):
                raise ValueError(f"{key} is {encoder!r}, but dataset {dataset} holds vectors of {declared!r}")
        if unused := set(self.datasets) - {dataset for _, _, dataset in uses}:
            raise ValueError(f"no agent and no diffusion model uses the datasets {sorted(unused)}")
        return self

    @model_validator(mode="after")
    def _values_agree(self) -> Self:
        if len(set(self.seeds)) < len(self.seeds):
            raise ValueError("seeds: a seed is repeated")
        if sum(self.datasets[agent].game for agent in self.agents) < 2:
            raise ValueError("the game needs at least two images: set `game` in the agents' datasets")
        if missing := {"cider", "clip_s"} - set(self.scoring.fusion):
            raise ValueError(f"scoring.fusion must keep {sorted(missing)}: the claims are tested on them")
        if "cider" not in self.scoring.fusion_comparison:
            raise ValueError("scoring.fusion_comparison must keep cider: gap closed is measured on it")
        if sampled := {"self_bleu", "div4"} & {*self.scoring.fusion, *self.scoring.fusion_comparison}:
            raise ValueError(f"scoring: {sorted(sampled)} need several captions an image; agents give one")
        if not self.one_encoder and (shared := set(self.rivals) & set(get_args(Shared))):
            raise ValueError(f"fusion.methods: {sorted(shared)} need agents with the same encoder")
        if self.compute.gpus not in (0, self.compute.processes):
            raise ValueError("compute.processes must equal compute.gpus: training runs one process a GPU")
        return self

    @model_validator(mode="after")
    def _systems_can_run(self) -> Self:
        diffusion, own = self.diffusion, [*PUBLISHED, "classifier_unguided", *TUNED]
        if not diffusion:
            if self.outside or "diffusion_comparison" in self.targets:
                raise ValueError("`outside` and the target diffusion_comparison need a `diffusion` section")
            return self
        if diffusion.sampling.steps > diffusion.model.timesteps:
            raise ValueError("diffusion.sampling.steps is larger than diffusion.model.timesteps")
        for key, names in (
            ("outside", self.outside),
            ("diffusion.comparison.ablations", diffusion.comparison.ablations),
        ):
            if taken := set(own) & set(names):
                raise ValueError(f"{key}: {sorted(taken)} name the study's own systems")
        has_patches = self.encoders[diffusion.encoder].grid and not self.datasets[diffusion.dataset].encoder
        for name in (*own, *diffusion.comparison.ablations):
            _, model, sampling = diffusion.system(name)
            if sampling.samples < 2:
                raise ValueError(f"{name} needs `samples` of 2 or more: Table 1 measures their diversity")
            if getattr(model, "patches", False) and not has_patches:
                raise ValueError(f"`patches` needs a dataset of pictures, and `grid` in encoders.{diffusion.encoder}")
        return self
