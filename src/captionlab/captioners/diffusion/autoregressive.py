"""Left to right, with the diffusion models' network and budget. It stands for OFA's family."""

import torch
import torch.nn.functional as F
from torch import Tensor

from captionlab.captioners.decoding import decode
from captionlab.captioners.diffusion.settings import Drawing, Writing
from captionlab.captioners.diffusion.tuned import TunedModel, mean_over_words
from captionlab.captioners.diffusion.vocabulary import PAD
from captionlab.config import Sampling
from captionlab.errors import CaptionlabError


class Autoregressive(TunedModel):
    """The masked word starts a caption, and the first PAD ends it."""

    causal = True

    def inputs(self, before: Tensor) -> Tensor:
        return F.embedding(F.pad(before, (1, 0), value=len(self.words) - 1), self.words)

    def corrupt(self, tokens: Tensor, features: Tensor) -> dict[str, Tensor]:
        tokens = tokens[:, : int((tokens != PAD).sum(1).max()) + 1]
        counted = F.pad(tokens[:, :-1] != PAD, (1, 0), value=True)
        return {"tokens": tokens, "counted": counted} | self.drop_features(features, counted)

    def loss(self, **batch: Tensor) -> Tensor:
        tokens, counted, image = batch["tokens"], batch["counted"], self.image_inputs(batch["features"], batch["kept"])
        logits = self.head(self.predict(self.inputs(tokens[:, :-1]), image)[counted])
        errors = F.cross_entropy(logits.float(), tokens[counted], reduction="none")
        return mean_over_words(errors, counted, batch["weight"])

    def draw(self, features: Tensor, settings: Writing, template: Tensor | None = None) -> list[Tensor]:
        if template is not None:
            raise CaptionlabError("A length or a template needs a diffusion model; this one writes left to right.")
        temperature, length = settings.temperature if settings.beams == 1 else 0, self.settings.length
        sampling = Sampling(temperature=temperature, top_p=1, beams=settings.beams)
        said = decode(WordStream(self, self.image_inputs(features), settings), sampling, PAD, length)
        tokens = torch.tensor([row + [PAD] * (length - len(row)) for row in said], device=features.device)
        return [tokens[:, :end] for end in range(1, min(length, max(map(len, said)) + 1) + 1)]


class WordStream:
    """The model's `Stream`, with guidance and the repetition penalty in its logits."""

    def __init__(self, model: Autoregressive, image: Tensor, settings: Drawing) -> None:
        self.model, self.image, self.settings = model, image, settings
        self.tokens = image.new_empty(len(image), 0, dtype=torch.long)
        self._predict()

    def _predict(self) -> None:
        model, last = self.model, (slice(None), -1)
        logits = model.guided(model.inputs(self.tokens), self.image, None, last, self.settings.guidance)
        self.logits = logits - model.repetition_penalty(model.counts(self.tokens), self.settings)

    def advance(self, rows: Tensor | None, tokens: Tensor) -> None:
        if rows is not None:
            self.image, self.tokens = self.image[rows], self.tokens[rows]
        self.tokens = torch.cat([self.tokens, tokens[:, None]], 1)
        self._predict()
