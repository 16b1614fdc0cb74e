"""Discrete diffusion in the manner of DDCap (Zhu et al. 2022): noise is masking. Our own implementation."""

import torch
import torch.nn.functional as F
from torch import Tensor

from captionlab.captioners.diffusion.settings import Refining
from captionlab.captioners.diffusion.tuned import ParallelModel, choose, mean_over_words
from captionlab.captioners.diffusion.vocabulary import PAD, UNKNOWN


class Masked(ParallelModel):
    def _inputs(self, tokens: Tensor, masked: Tensor) -> Tensor:
        return self.placed(F.embedding(tokens.masked_fill(masked, len(self.words) - 1), self.words), tokens != PAD)

    def corrupt(self, tokens: Tensor, features: Tensor) -> dict[str, Tensor]:
        real = (tokens := self.trimmed(tokens)) != PAD
        ranks = (torch.rand(tokens.shape) + ~real).argsort(1).argsort(1)
        masked = ranks <= (torch.rand(len(tokens), 1) * real.sum(1, keepdim=True)).floor()
        return {"tokens": tokens, "masked": masked} | self.drop_features(features, masked)

    def loss(self, **batch: Tensor) -> Tensor:
        tokens, masked, image = batch["tokens"], batch["masked"], self.image_inputs(batch["features"], batch["kept"])
        logits = self.head(self.predict(self._inputs(tokens, masked), image, tokens != PAD)[masked])
        errors = F.cross_entropy(logits.float(), tokens[masked], reduction="none")
        return mean_over_words(errors, masked, batch["weight"]) + self.length_loss(image, tokens != PAD)

    def draw(self, features: Tensor, settings: Refining, template: Tensor | None = None) -> list[Tensor]:
        """Each step draws every masked word and keeps the likeliest few."""
        image, trace = self.image_inputs(features), []
        tokens = self.blank(image, template)
        for left in range(settings.steps, 0, -1):
            if not (masked := tokens == UNKNOWN).any():
                break
            logits = self.guided(self._inputs(tokens, masked), image, tokens != PAD, masked, settings.guidance)
            logits -= self.repetition_penalty(self.counts(tokens), settings)[masked.nonzero()[:, 0]]
            drawn = choose(logits, settings.temperature)
            confidence = logits.softmax(1).gather(1, drawn[:, None])
            ranks = torch.full_like(tokens, -1.0, dtype=torch.float).masked_scatter(masked, confidence)
            ranks = ranks.argsort(dim=1, descending=True, stable=True).argsort(1)
            kept = ranks < (masked.sum(1, keepdim=True) / left).ceil()
            trace.append(tokens := torch.where(kept, tokens.masked_scatter(masked, drawn), tokens))
        return trace or [tokens]
