"""The settings of agents, of the two games and of their rivals."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, model_validator

from captionlab.config.base import Count, Name, Rate, Section, Share, Training, Transformer, Weight, Whole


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
