"""The paper's two captioners, their control, and the four systems beyond the paper."""

from pathlib import Path
from typing import Any, ClassVar

from captionlab.captioners.diffusion.settings import (
    Clearing,
    Denoiser,
    Denoising,
    Refining,
    Steering,
    TunedDenoiser,
    WordSettings,
    Writing,
)
from captionlab.captioners.protocol import Kind
from captionlab.registry import register
lazy from captionlab.captioners.diffusion.autoregressive import Autoregressive
lazy from captionlab.captioners.diffusion.base import WordModel
lazy from captionlab.captioners.diffusion.continuous import Continuous
lazy from captionlab.captioners.diffusion.masked import Masked
lazy from captionlab.captioners.diffusion.published import DiffusionLM
lazy from captionlab.captioners.diffusion.training import load_system, train_system
lazy from captionlab.captioners.task import Task


class WordKind(Kind):
    """Trained on all of a dataset's training images, the game's included."""

    Settings: ClassVar[type[WordSettings]] = TunedDenoiser
    batch = 64
    records = ("history",)
    trains_in_parallel = True

    @classmethod
    def network(cls) -> type[WordModel]:
        raise NotImplementedError

    @classmethod
    def train(cls, task: Task) -> WordModel:
        assert task.encoder
        features = task.features(getattr(task.settings, "patches", False))
        train, val = task.pairs("game", "pretrain"), task.pairs("val")
        checkpoint, language = task.checkpoint("denoiser"), task.data[0].language
        model, task.records["history"] = train_system(
            cls.name, task.settings, task.encoder, features, train, val, task.seed, checkpoint, language
        )
        return model

    @classmethod
    def load(cls, folder: Path) -> WordModel:
        return load_system(folder)

    @classmethod
    def wrote(cls, config: dict[str, Any]) -> bool:
        return bool(config["kind"] == "diffusion" and config["system"] == cls.name)

    @classmethod
    def check(cls, settings: Any, sampling: Any, has_patches: bool) -> None:
        if getattr(settings, "patches", False) and not has_patches:
            raise ValueError("`patches` needs a dataset of pictures, and `grid` in its encoder")
        if isinstance(sampling, Denoising) and sampling.steps > settings.timesteps:
            raise ValueError(f"steps: this model has only {settings.timesteps} timesteps")


@register("classifier")
class WithClassifier(WordKind):
    Settings = Denoiser
    sampling = Denoising(steps=20)

    @classmethod
    def network(cls) -> type[WordModel]:
        return DiffusionLM


@register("classifier_free")
class ClassifierFree(WithClassifier):
    pass


@register("classifier_unguided")
class Unguided(Kind):
    """The model of the `classifier` that it needs, sampled without the classifier's gradient."""

    sampling = Denoising(steps=20, updates=0)
    batch = WordKind.batch

    @classmethod
    def build(cls, settings: Any, models: list[WordModel]) -> WordModel:
        return models[0]


@register("classifier_tuned")
class TunedWithClassifier(WordKind):
    sampling: ClassVar[Clearing] = Steering()

    @classmethod
    def network(cls) -> type[WordModel]:
        return Continuous


@register("classifier_free_tuned")
class TunedClassifierFree(TunedWithClassifier):
    sampling = Clearing()


@register("masked")
class MaskedKind(WordKind):
    sampling = Refining()

    @classmethod
    def network(cls) -> type[WordModel]:
        return Masked


@register("autoregressive")
class AutoregressiveKind(WordKind):
    sampling = Writing()

    @classmethod
    def network(cls) -> type[WordModel]:
        return Autoregressive
