"""Left to right, with the diffusion models' network and budget. It stands for OFA's family."""

import torch
import torch.nn.functional as F
from torch import Tensor

from captionlab.config import Drawing
from captionlab.diffusion.tuned import TunedModel, choose, mean_over_words
from captionlab.diffusion.vocabulary import PAD
from captionlab.errors import CaptionlabError


class Autoregressive(TunedModel):
    """The masked word starts a caption, and the first PAD ends it."""

    causal = True

    def _inputs(self, before: Tensor) -> Tensor:
        return F.embedding(F.pad(before, (1, 0), value=len(self.words) - 1), self.words)

    def corrupt(self, tokens: Tensor, features: Tensor) -> dict[str, Tensor]:
        tokens = tokens[:, : int((tokens != PAD).sum(1).max()) + 1]
        counted = F.pad(tokens[:, :-1] != PAD, (1, 0), value=True)
        return {"tokens": tokens, "counted": counted} | self.seen(features, counted)

    def loss(self, **batch: Tensor) -> Tensor:
        tokens, counted, image = batch["tokens"], batch["counted"], self.look(batch["features"], batch["kept"])
        logits = self.head(self.predict(self._inputs(tokens[:, :-1]), image)[counted])
        errors = F.cross_entropy(logits.float(), tokens[counted], reduction="none")
        return mean_over_words(errors, counted, batch["weight"])

    def draw(self, features: Tensor, settings: Drawing, template: Tensor | None = None) -> list[Tensor]:
        if template is not None:
            raise CaptionlabError("A length or a template needs a diffusion model; this one writes left to right.")
        image, live, trace = self.look(features), torch.arange(len(features), device=features.device), []
        tokens = live.new_full((len(live), self.settings.length), PAD)
        for position in range(self.settings.length):
            inputs = self._inputs(tokens[live, :position])
            logits = self.guided(inputs, image[live], None, (slice(None), -1), settings.guidance)
            logits -= self.reluctance(self.counts(tokens[live]), settings)
            tokens[live, position] = drawn = choose(logits, settings.temperature)
            trace.append(tokens.clone())
            if not len(live := live[drawn != PAD]):
                break
        return trace
