"""A study's settings. Defaults are the papers' values; docs/settings.md explains each."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from captionlab.metrics.names import Metric


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("a number is needed, not true or false")
    return value


Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$", max_length=40)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_not_boolean)]
Whole = Annotated[int, Field(ge=0), BeforeValidator(_not_boolean)]
Rate = Annotated[float, Field(gt=0), BeforeValidator(_not_boolean)]
Weight = Annotated[float, Field(ge=0), BeforeValidator(_not_boolean)]
Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_not_boolean)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def changed(self, **values: Any) -> Self:
        return self.model_validate(self.model_dump() | values)


class Encoder(Section):
    kind: Literal["open_clip", "blip"] = "open_clip"
    model: str = "ViT-B-32-quickgelu"
    pretrained: str | None = None
    grid: Whole = 0

    @model_validator(mode="after")
    def _has_weights(self) -> Self:
        if (self.kind == "open_clip") != (self.pretrained is not None):
            raise ValueError("`pretrained` (a tag or a weights file) goes with open_clip, and only with it")
        return self


class Download(Section):
    url: str = Field(pattern=r"^https?://")
    sha256: str | None = Field(None, pattern=r"^[0-9a-f]{64}$")
    provides: str | None = None
    pairs: Count | None = None


class Objects(Section):
    """One side of a dataset that is split by the objects in its images."""

    labels: str
    side: Annotated[Whole, Field(le=1)]


class Source(Section):
    """Where a dataset's pairs come from, and how many go to each role."""

    format: Literal["karpathy", "coco", "table", "webdataset", "img2dataset", "embeddings", "scenes"]
    path: str | None = None
    annotations: str | None = None
    images: str = "."
    encoder: Name | None = None
    domain: Literal["album", "shop", "chart"] | None = None
    objects: Objects | None = None
    download: list[Download] = []
    pretrain: Count | None = None
    game: Whole = 0
    val: Count | None = None
    test: Count | None = None
    max_unreadable: Share = 0.05

    @model_validator(mode="after")
    def _fits_format(self) -> Self:
        needs = {
            "path": self.format != "scenes",
            "annotations": self.format in ("karpathy", "coco", "table"),
            "encoder": self.format == "embeddings",
            "domain": self.format == "scenes",
        }
        for key, needed in needs.items():
            if needed != (getattr(self, key) is not None):
                raise ValueError(f"format {self.format} {'needs' if needed else 'takes no'} `{key}`")
        if (self.images != "." or self.objects) and not self.annotations:
            raise ValueError(f"format {self.format} takes no `{'objects' if self.objects else 'images'}`")
        if self.format == "scenes" and (self.download or None in (self.pretrain, self.val, self.test)):
            raise ValueError("format scenes needs `pretrain`, `val` and `test`, and takes no `download`")
        return self


class Dataset(Source):
    shards: Count = 1
    note: str = ""

    def source(self) -> Source:
        return Source(**self.model_dump(exclude={"shards", "note"}))


class Training(Section):
    epochs: Count
    batch_size: Count
    lr: Rate
    weight_decay: Weight = 0.0
    warmup: Share = 0.05
    schedule: Literal["linear", "constant"] = "linear"
    max_steps: Count | None = None


class Transformer(Training):
    layers: Count = 12
    width: Count = 768
    heads: Count = 12
    dropout: Share = 0.1

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width {self.width} is not a multiple of heads {self.heads}")
        return self


class Adapter(Training):
    epochs: Count = 50
    batch_size: Count = 64
    lr: Rate = 1e-4
    hidden: Count = 256
    dropout: Share = 0.1
    cross_weight: Weight = 0.2
    pairs: Count | None = None


class Decoder(Transformer):
    epochs: Count = 20
    batch_size: Count = 40
    lr: Rate = 2e-5
    language_model: str | None = "openai-community/gpt2"
    vocabulary: Annotated[Count, Field(ge=257)] = 3000
    prefix: Count = 10
    max_tokens: Count = 40
    latent_dropout: Share = 0.0

    @model_validator(mode="after")
    def _shape_is_free(self) -> Self:
        for key in ("layers", "width", "heads", "dropout", "vocabulary"):
            if self.language_model and getattr(self, key) != type(self).model_fields[key].default:
                raise ValueError(f"`{key}` shapes a decoder trained from scratch: set `language_model: null`")
        return self


class Agent(Section):
    encoder: Name
    adapter: Adapter = Adapter()
    decoder: Decoder = Decoder()


class Sampling(Section):
    temperature: Weight = 0.7
    top_p: Annotated[Rate, Field(le=1)] = 0.8
    beams: Count = 1

    @model_validator(mode="after")
    def _search_or_sample(self) -> Self:
        if self.beams > 1 and self.temperature > 0:
            raise ValueError("beam search does not sample: set `temperature: 0`")
        return self


class Game(Section):
    rounds: Count = 30
    proposals: Count = 1
    perceive: Literal["mean", "sample"] = "mean"
    sampling: Sampling = Sampling()
    epochs: Count = 10
    batch_size: Count = 40
    decoder_lr: Rate = 1e-4
    adapter_lr: Rate = 1e-6
    image_adapter_lr: Rate | None = None
    lora_rank: Count = 8
    lora_alpha: Count = 16
    lora_dropout: Share = 0.1
    der_alpha: Weight = 0.05
    der_beta: Weight = 0.05
    buffer: Count = 5000
    monitored: Annotated[Count, Field(ge=2)] = 1000


class TunedGame(Section):
    rounds: Count = 2
    proposals: Count = 5
    sampling: Sampling = Sampling()
    judge: Literal["clip", "probvlm", "none"] = "clip"
    judge_temperature: Rate = 0.02
    familiarity: Weight = 4.0
    stories: Weight = 2.0
    examples: Rate = 16.0
    story_share: Share = 0.42
    replay: Share = 0.15
    buffer: Count = 20_000
    pool: Annotated[Rate, Field(le=1)] = 1.0
    lr: Rate | None = None
    lora_rank: Count | None = None

    @model_validator(mode="after")
    def _shares_leave_room(self) -> Self:
        if self.story_share + self.replay >= 1:
            raise ValueError("`story_share` and `replay` must sum to less than 1: the rest is the game's captions")
        return self


PAPERS_METHODS = ("pretrain", "finetune", "mhcg")
Played = Literal["mhcg_tuned", "accept_all", "alone"]
Shared = Literal["twins", "distillation", "averaged", "ensemble", "packllm", "joint"]  # These need one encoder.
Rival = Literal[Played, "mhcg_psi", Shared]


class GameAblation(Section):
    base: Name = "mhcg_tuned"
    change: dict[str, Any] = Field(min_length=1)


class Fusion(Section):
    """The methods beyond the paper."""

    tuned: TunedGame = TunedGame()
    methods: list[Rival] | None = None
    game_seeds: list[Whole] = []
    shared_epochs: Count = 1
    distillation_replay: Annotated[Share, Field(lt=1)] = 0.26
    packllm_temperature: Rate = 0.1
    ablations: dict[Name, GameAblation] = {}

    def game(self, method: str) -> TunedGame:
        """The settings that a row's name stands for."""
        if ablation := self.ablations.get(method):
            return self.game(ablation.base).changed(**ablation.change)
        return self.tuned.changed(judge="none") if method == "accept_all" else self.tuned

    @model_validator(mode="after")
    def _rows_resolve(self) -> Self:
        if self.methods is not None and "mhcg_tuned" not in self.methods:
            raise ValueError("`methods` must keep mhcg_tuned: the others are compared with it")
        earlier = ["mhcg_tuned"]
        for name, ablation in self.ablations.items():
            if name in (*PAPERS_METHODS, *get_args(Rival)):
                raise ValueError(f"ablations: {name!r} is the name of a method")
            if ablation.base not in earlier:
                raise ValueError(f"ablations.{name}.base: {ablation.base!r} is not among {earlier}")
            self.game(name)
            earlier.append(name)
        return self


class Denoiser(Transformer):
    epochs: Count = 25
    batch_size: Count = 64
    lr: Rate = 1e-4
    vocabulary: Annotated[Count, Field(ge=3)] = 13461
    embedding: Count = 256
    length: Count = 24
    timesteps: Annotated[Count, Field(ge=2)] = 2000


class TunedDenoiser(Denoiser):
    embedding: Count = 64
    convolution: bool = True
    patches: bool = False
    image_dropout: Share = 0.1
    feature_dropout: Share = 0.2


class Samples(Section):
    samples: Count = 5
    candidates: Count | None = None

    @model_validator(mode="after")
    def _enough_candidates(self) -> Self:
        if self.candidates and self.candidates < self.samples:
            raise ValueError(f"{self.samples} samples cannot be chosen from {self.candidates} candidates")
        return self


class Drawing(Samples):
    candidates: Count | None = 16
    temperature: Rate = 0.6
    guidance: Weight = 0.0
    repetition: Weight = 2.5


class Refining(Drawing):
    steps: Count = 16


class Clearing(Refining):
    together: Count = 1


class Steering(Clearing):
    guidance: Weight = 0.9
    repetition: Weight = 3.0


class Denoising(Samples):
    steps: Count = 200
    clamp: bool = True
    updates: Whole = 3
    step_size: Rate = 0.1
    fluency: Weight = 0.01


PUBLISHED = ("classifier", "classifier_free")
Tuned = Literal["classifier_tuned", "classifier_free_tuned", "masked", "autoregressive"]
TUNED: tuple[str, ...] = get_args(Tuned)


class Ablation(Section):
    system: Tuned
    change: dict[str, Any] = Field(min_length=1)


class Comparison(Section):
    """The systems beyond the paper: one model size and budget for all, and each one's sampling."""

    model: TunedDenoiser = TunedDenoiser()
    shorter: dict[Tuned, Count] = {}
    classifier_tuned: Steering = Steering()
    classifier_free_tuned: Clearing = Clearing()
    masked: Refining = Refining()
    autoregressive: Drawing = Drawing()
    ablations: dict[Name, Ablation] = {}

    @model_validator(mode="after")
    def _within_budget(self) -> Self:
        if any(epochs > self.model.epochs for epochs in self.shorter.values()):
            raise ValueError("`shorter` cannot give a system more than `model.epochs`")
        return self


class Diffusion(Section):
    dataset: Name
    encoder: Name
    model: Denoiser = Denoiser()
    sampling: Denoising = Denoising()
    comparison: Comparison = Comparison()

    def system(self, name: str) -> tuple[str, Denoiser, Samples]:
        """The system, model and sampling that a row's name stands for."""
        comparison = self.comparison
        if name in PUBLISHED:
            return name, self.model, self.sampling
        if name == "classifier_unguided":
            return "classifier", self.model, self.sampling.changed(updates=0)
        if ablation := comparison.ablations.get(name):
            system, model, sampling = self.system(ablation.system)
            return system, model.changed(**ablation.change), sampling
        epochs = {str(key): value for key, value in comparison.shorter.items()}.get(name, comparison.model.epochs)
        return name, comparison.model.changed(epochs=epochs), getattr(comparison, name)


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
