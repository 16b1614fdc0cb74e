"""The settings of the published game and of the tuned one. study/sources.py says which defaults are the paper's."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from captionlab.config.base import Count, Rate, Sampling, Section, Share, Weight
from captionlab.methods.game.judges import JUDGES

JudgeName = Annotated[str, AfterValidator(JUDGES.known)]


class Game(Section):
    rounds: Count = 30
    proposals: Count = 1
    perceive: Literal["mean", "sample"] = "mean"
    sampling: Sampling = Sampling()
    judge: JudgeName = "probvlm"
    judge_temperature: Rate = 1.0
    epochs: Count = 10
    picture_epochs: Count | None = None
    batch_size: Count = 40
    decoder_lr: Rate = 1e-4
    adapter_lr: Rate = 1e-6
    image_adapter_lr: Rate | None = None
    image_decoder_lr: Rate | None = None
    lora_rank: Count = 8
    lora_alpha: Count = 16
    lora_dropout: Share = 0.1
    der_alpha: Weight = 0.05
    der_beta: Weight = 0.05
    der_dropout: bool = False
    buffer: Count = 5000
    monitored: Annotated[Count, Field(ge=2)] = 1000


class TunedGame(Section):
    rounds: Count = 2
    proposals: Count = 5
    sampling: Sampling = Sampling(temperature=0.5)
    judge: JudgeName = "clip"
    judge_temperature: Rate = 0.02
    familiarity: Weight = 4.0
    stories: Weight = 6.0
    examples: Rate = 48.0
    story_share: Share = 0.6
    story_noise: Weight = 1.0
    replay: Share = 0.15
    rehearsal: Share = 0.5
    new_words: Count | None = 3
    buffer: Count = 20_000
    picture_sampling: Sampling = Sampling(temperature=0, beams=3)
    picture_examples: Rate = 4.0
    picture_buffer: Count = 400
    pool: Annotated[Rate, Field(le=1)] = 1.0
    lr: Rate | None = None
    lora_rank: Count | None = None

    @model_validator(mode="after")
    def _shares_leave_room(self) -> Self:
        if self.story_share + self.replay >= 1:
            raise ValueError("`story_share` and `replay` must sum to less than 1: the rest is the game's captions")
        return self
