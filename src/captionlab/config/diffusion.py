"""The settings of the diffusion captioners and of their sampling."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, model_validator

from captionlab.config.base import Count, Name, Rate, Section, Share, Transformer, Weight, Whole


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
