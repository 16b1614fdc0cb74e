"""The settings of an agent. study/sources.py says where each default comes from."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from captionlab.config.base import Count, Rate, Section, Share, Training, Transformer, Weight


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


class Drawing(Training):
    """The image decoder θ. The paper never trains it, so these defaults are ours."""

    epochs: Count = 10
    batch_size: Count = 64
    lr: Rate = 5e-4
    side: Annotated[Count, Field(le=128)] = 32
    hidden: Count = 256
    pairs: Count = 20_000


class AgentSettings(Section):
    adapter: Adapter = Adapter()
    decoder: Decoder = Decoder()
    image_decoder: Drawing | None = None
