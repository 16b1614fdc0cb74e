"""The settings of the diffusion captioners and of their sampling."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from captionlab.config.base import Count, Rate, Section, Share, Transformer, Weight, Whole


class WordSettings(Transformer):
    epochs: Count = 25
    batch_size: Count = 64
    lr: Rate = 1e-4
    vocabulary: Annotated[Count, Field(ge=3)] = 13461
    embedding: Count = 256
    length: Count = 24
    timesteps: Annotated[Count, Field(ge=2)] = 2000


class TunedDenoiser(WordSettings):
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


class Writing(Drawing):
    """A beam search finds one caption, whatever the `temperature`."""

    beams: Count = 1

    @model_validator(mode="after")
    def _search_or_choose(self) -> Self:
        if self.beams > 1 and self.candidates:
            raise ValueError("beam search leaves nothing to choose among: set `candidates: null`")
        return self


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


class Denoiser(WordSettings):
    noise: Literal["square_root", "even"] = "square_root"
    rounding: Literal["clean", "predicted"] = "clean"  # Which x_0 is rounded in the loss: Eq. 1's, or section 3.2's.
    checks: Denoising | None = None  # How the validation images are captioned for the learning curve.
