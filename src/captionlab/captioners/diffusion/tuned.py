"""What the systems beyond the paper share: a network from words to word logits, and the caption's length."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from captionlab.captioners.diffusion.base import WordModel
from captionlab.captioners.diffusion.denoiser import Network
from captionlab.captioners.diffusion.settings import Drawing
from captionlab.captioners.diffusion.vocabulary import PAD, UNKNOWN
from captionlab.tensors import draw, sum_by_row

LENGTH_TEMPERATURE = 0.5


def choose(logits: Tensor, temperature: float) -> Tensor:
    """A draw along the last dimension."""
    return draw((logits.float() / temperature).softmax(-1))


def mean_over_words(values: Tensor, where: Tensor, weight: Tensor) -> Tensor:
    """One value for each true place of `where` [B, L], to values [B] whose mean is the batch's mean a word."""
    return weight * sum_by_row(values, where)


class TunedModel(WordModel):
    """The pooled image is added to every word, and patches are attended to. `classifier_tuned` sees neither."""

    causal = False

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        settings, size = self.settings, len(self.vocabulary.entries)
        hidden, self.conditional = settings.width, self.system != "classifier_tuned"
        self.words = nn.Parameter(torch.randn(size + 1, hidden) / 2)  # The last stands for a masked word.
        self.head = nn.Linear(hidden, size)
        self.project_image = nn.Linear(self.width, hidden) if self.conditional else None
        self.project_patches = nn.Linear(self.width, hidden) if self.conditional and self.patches else None
        self.network = Network(settings, bool(self.project_patches), True, settings.convolution, self.causal)

    def drop_features(self, features: Tensor, counted: Tensor) -> dict[str, Tensor]:
        """Features, and what training keeps of them; `counted` [B, L] marks the words that have a loss."""
        shown = torch.rand(len(features), 1) >= self.settings.image_dropout
        kept = shown * F.dropout(torch.ones(len(features), self.width), self.settings.feature_dropout, self.training)
        return {"features": features, "kept": kept, "weight": (len(counted) / counted.sum()).expand(len(counted))}

    def image_inputs(self, features: Tensor, kept: Tensor | None = None) -> Tensor:
        """[B, D], or [B, 1 + patches, D], to standardised [B, S, D]. Zeros stand for no image."""
        image = self.standardise(features).view(len(features), -1, self.width)
        return image if kept is None else image * kept[:, None]

    def predict(self, x: Tensor, image: Tensor, real: Tensor | None = None) -> Tensor:
        if self.project_image:
            x = x + self.project_image(image[:, :1])
        return self.network(x, self.project_patches and self.project_patches(image), real)

    def repetition_penalty(self, said: Tensor, settings: Drawing) -> Tensor:
        """What a word's logit loses for standing `said` [..., V] times elsewhere. The commonest words lose little."""
        ranks = torch.arange(said.shape[-1], device=said.device)
        return said * (settings.repetition * (ranks.clamp_min(1).log() / 3).clamp_max(1))

    def counts(self, tokens: Tensor) -> Tensor:
        """[B, L] to how often each word stands in each caption [B, V]."""
        return tokens.new_zeros(len(tokens), self.head.out_features).scatter_add_(1, tokens, torch.ones_like(tokens))

    def guided(self, x: Tensor, image: Tensor, real: Tensor | None, where: Any, guidance: float) -> Tensor:
        """Logits of the real words at `where`, pushed away from those without the image (Ho and Salimans 2022)."""
        hidden = self.predict(x, image, real)[where]
        if self.conditional and guidance:
            hidden = hidden + guidance * (hidden - self.predict(x, 0 * image, real)[where])
        logits = self.head(hidden).float()
        logits[..., UNKNOWN if self.causal else slice(UNKNOWN + 1)] = -torch.inf
        return logits


class ParallelModel(TunedModel):
    """Writes all words at once, into a length that it predicts first (DDCap) or is given (LaBERT)."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.remaining = nn.Parameter(torch.randn(self.settings.length + 1, self.settings.width) * 0.3)
        self.length = nn.Linear(self.width, self.settings.length)

    @staticmethod
    def trimmed(tokens: Tensor) -> Tensor:
        """Without the columns that hold only padding. A caption with no word becomes one unknown word."""
        tokens[:, 0].clamp_(min=UNKNOWN)
        return tokens[:, : int((tokens != PAD).sum(1).max())]

    def placed(self, x: Tensor, real: Tensor) -> Tensor:
        """Tell each word how many follow it."""
        return x + F.embedding(real.sum(1, keepdim=True) - real.cumsum(1), self.remaining)

    def length_logits(self, image: Tensor) -> Tensor:
        return self.length(image[:, 0] * (0.1 * self.conditional)).float()

    def length_loss(self, image: Tensor, real: Tensor) -> Tensor:
        return 0.1 * F.cross_entropy(self.length_logits(image), real.sum(1) - 1, reduction="none")

    def blank(self, image: Tensor, template: Tensor | None) -> Tensor:
        """[B, L]: UNKNOWN where a word is to be written, and PAD after the end."""
        if template is not None:
            return template.repeat(len(image), 1)
        last = choose(self.length_logits(image), LENGTH_TEMPERATURE)
        return torch.where(torch.arange(int(last.max()) + 1, device=last.device) <= last[:, None], UNKNOWN, PAD)
