"""The sections `fusion` and `diffusion`, each of which stands for several systems."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, Field, model_validator

from captionlab.captioners.diffusion.settings import (
    Clearing,
    Denoiser,
    Denoising,
    Refining,
    Samples,
    Steering,
    TunedDenoiser,
    WordSettings,
    Writing,
)
from captionlab.captioners.protocol import KINDS
from captionlab.config.base import Count, Name, Rate, Section, Share, Whole
from captionlab.methods.game.settings import TunedGame
from captionlab.methods.method import rival_methods


def _rival(name: str) -> str:
    if name not in rival_methods():
        raise ValueError(f"the method must be one of {', '.join(rival_methods())}")
    return name


class GameAblation(Section):
    base: Name = "mhcg_tuned"
    change: dict[str, Any] = Field(min_length=1)


class Fusion(Section):
    """The methods beyond the paper."""

    tuned: TunedGame = TunedGame()
    methods: list[Annotated[str, AfterValidator(_rival)]] | None = None
    seeds: list[Whole] | None = Field(None, min_length=1)
    game_seeds: list[Whole] = []
    shared_epochs: Count = 1
    distillation_replay: Annotated[Share, Field(lt=1)] | None = None
    packllm_temperature: Rate = 0.1
    ablations: dict[Name, GameAblation] = {}

    def game(self, method: str) -> TunedGame:
        """The settings that a row's name stands for."""
        if ablation := self.ablations.get(method):
            return self.game(ablation.base).changed(**ablation.change)
        return self.tuned

    @model_validator(mode="after")
    def _rows_resolve(self) -> Self:
        if self.methods is not None and "mhcg_tuned" not in self.methods:
            raise ValueError("`methods` must keep mhcg_tuned: the others are compared with it")
        earlier = ["mhcg_tuned"]
        for name, ablation in self.ablations.items():
            if name == "pretrain" or name in KINDS:
                raise ValueError(f"ablations: {name!r} is the name of a method")
            if ablation.base not in earlier:
                raise ValueError(f"ablations.{name}.base: {ablation.base!r} is not among {earlier}")
            self.game(name)
            earlier.append(name)
        return self


PUBLISHED = ("classifier", "classifier_free")
Tuned = Literal["classifier_tuned", "classifier_free_tuned", "masked", "autoregressive"]
TUNED: tuple[str, ...] = get_args(Tuned)


class Ablation(Section):
    system: Tuned
    change: dict[str, Any] = Field(min_length=1)


class Comparison(Section):
    """The systems beyond the paper: one model size and budget for all, and each one's sampling."""

    seeds: list[Whole] | None = Field(None, min_length=1)
    model: TunedDenoiser = TunedDenoiser()
    shorter: dict[Tuned, Count] = {}
    classifier_tuned: Steering = Steering()
    classifier_free_tuned: Clearing = Clearing()
    masked: Refining = Refining()
    autoregressive: Writing = Writing()
    ablations: dict[Name, Ablation] = {}

    @model_validator(mode="after")
    def _within_budget(self) -> Self:
        if any(epochs > self.model.epochs for epochs in self.shorter.values()):
            raise ValueError("`shorter` cannot give a system more than `model.epochs`")
        return self


class Changes(Section):
    """How one of the paper's two captioners differs from `diffusion.model` and `diffusion.sampling`."""

    model: dict[str, Any] = {}
    sampling: dict[str, Any] = {}


class Diffusion(Section):
    dataset: Name | None = None
    encoder: Name | None = None
    model: Denoiser = Denoiser()
    sampling: Denoising = Denoising()
    classifier: Changes = Changes()
    classifier_free: Changes = Changes()
    learning_curve: bool = False
    comparison: Comparison = Comparison()

    def system(self, name: str) -> tuple[str, WordSettings, Samples]:
        """The kind, model and sampling that a row's name stands for."""
        comparison = self.comparison
        if name in PUBLISHED:
            own: Changes = getattr(self, name)
            denoising = self.sampling.changed(**own.sampling)
            checks = {"checks": denoising} if self.learning_curve else {}
            return name, self.model.changed(**own.model | checks), denoising
        if name == "classifier_unguided":
            _, model, sampling = self.system("classifier")
            return name, model, sampling.changed(updates=0)
        if ablation := comparison.ablations.get(name):
            system, model, sampling = self.system(ablation.system)
            return system, model.changed(**ablation.change), sampling
        epochs = {str(key): value for key, value in comparison.shorter.items()}.get(name, comparison.model.epochs)
        return name, comparison.model.changed(epochs=epochs), getattr(comparison, name)
