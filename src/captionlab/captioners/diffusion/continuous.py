"""Gaussian diffusion over word embeddings, tuned: the denoiser predicts words, and x_0 is their mean embedding.

The embeddings are fixed and of equal length, so the evidence that x_t holds for each word has a closed
form. The network reads that in place of x_t, and is left to learn only what the context adds. Each word has its own
time, as in AR-Diffusion (Wu et al. 2023): on one clock, neighbours settle on the same word at once.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from captionlab.captioners.diffusion.process import Process, signal_schedule
from captionlab.captioners.diffusion.settings import Clearing
from captionlab.captioners.diffusion.tuned import ParallelModel, mean_over_words
from captionlab.captioners.diffusion.vocabulary import PAD, UNKNOWN


class Classifier(nn.Module):
    """How much likelier an image makes each word's presence in its caption, in log-odds."""

    def __init__(self, width: int, hidden: int, size: int) -> None:
        super().__init__()
        self.odds = nn.Sequential(nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, size))

    def loss(self, image: Tensor, tokens: Tensor) -> Tensor:
        logits = self.odds(image).float()
        present = torch.zeros_like(logits).scatter_(1, tokens, 1)
        return 0.1 * F.binary_cross_entropy_with_logits(logits, present, reduction="none")[:, PAD + 1 :].sum(1)

    def forward(self, image: Tensor) -> Tensor:
        """Images [B, D] to [B, V]. Training drops some images, so zeros give each word's prior odds."""
        return (self.odds(image) - self.odds(0 * image[:1])).float()

    @staticmethod
    def gradient(support: Tensor, words: Tensor) -> Tensor:
        """Of log p(image | words) = Σ_w support_w P(w is present), by the word probabilities [B, L, V]."""
        absent = (1 - words).clamp_min_(1e-4)
        return (support * absent.prod(1))[:, None] / absent


class Continuous(ParallelModel):
    embeddings: Tensor
    prior: Tensor

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        size, embedding = len(self.vocabulary.entries), self.settings.embedding
        self.process = Process(signal_schedule(self.settings.timesteps, embedding))
        self.register_buffer("embeddings", F.normalize(torch.randn(size, embedding)) * embedding**0.5)
        self.register_buffer("prior", -torch.arange(size).sub(UNKNOWN).clamp_min(1).log())  # Zipf's law
        self.classifier = None if self.conditional else Classifier(self.width, 2 * self.settings.width, size)

    def evidence(self, xt: Tensor, t: Tensor) -> Tensor:
        """log q(x_t | word) [B, L, V], but for a constant."""
        alpha_bar = self.process.alpha_bar[t, None]
        return F.linear(xt * (alpha_bar.sqrt() / (1 - alpha_bar)), self.embeddings)

    def _inputs(self, evidence: Tensor, real: Tensor) -> Tensor:
        return self.placed((evidence + self.prior.to(evidence.dtype)).softmax(2) @ self.words[:-1], real)

    def corrupt(self, tokens: Tensor, features: Tensor) -> dict[str, Tensor]:
        tokens = self.trimmed(tokens)
        front, spread = torch.rand(2, len(tokens), 1)
        t = (0.5 + (torch.rand(tokens.shape) - front) / (0.1 + spread)).clamp(0, 1)
        t = 1 + (t * (self.settings.timesteps - 1)).long()
        noise = torch.randn(*tokens.shape, self.settings.embedding)
        return {"tokens": tokens, "t": t, "noise": noise} | self.drop_features(features, tokens != PAD)

    def loss(self, **batch: Tensor) -> Tensor:
        tokens, t, image = batch["tokens"], batch["t"], self.image_inputs(batch["features"], batch["kept"])
        evidence = self.evidence(self.process.add_noise(self.embeddings[tokens], t, batch["noise"]), t)
        real = tokens != PAD
        logits = self.head(self.predict(self._inputs(evidence, real), image, real)[real]) + evidence[real]
        errors = F.cross_entropy(logits.float(), tokens[real], reduction="none")
        total = mean_over_words(errors, real, batch["weight"]) + self.length_loss(image, real)
        return total if self.classifier is None else total + self.classifier.loss(image[:, 0], tokens)

    def draw(self, features: Tensor, settings: Clearing, template: Tensor | None = None) -> list[Tensor]:
        """Each step takes noise from the `together` words that the model is surest of."""
        image, trace = self.image_inputs(features), []
        given = self.blank(image, template)
        real, fixed = given != PAD, given > UNKNOWN
        support = None if self.classifier is None else settings.guidance * self.classifier(image[:, 0])
        t = torch.where(given == UNKNOWN, self.settings.timesteps, 1)
        xt = torch.where(fixed[:, :, None], self.embeddings[given], torch.randn_like(self.embeddings[given]))
        words = F.one_hot(given, len(self.embeddings)) * fixed[:, :, None].float()
        for left in range(settings.steps, 0, -1):
            evidence = self.evidence(xt, t)
            evidence[fixed, given[fixed]] = 1e4
            logits = self.guided(self._inputs(evidence, real), image, real, ..., settings.guidance)
            logits -= self.repetition_penalty(words.sum(1, keepdim=True) - words, settings)
            if support is not None:
                logits += Classifier.gradient(support, words)
            words = logits.div_(settings.temperature).add_(evidence).softmax(2).mul_(real[:, :, None])
            confidence, likeliest = words.max(2)
            trace.append(likeliest)

            # The time that is left is shared out over the steps, and goes to the surest words first.
            order = confidence.argsort(dim=1, descending=True, stable=True)
            due, share = (t - 1).gather(1, order), (t - 1).sum(1, keepdim=True) / max(1, left - 1)
            offered = due.minimum(share / (t > 1).sum(1, keepdim=True).clamp(1, settings.together))
            taken = offered.minimum((share - offered.cumsum(1) + offered).clamp_min(0))
            earlier = t.scatter_add(1, order, -taken.ceil().long())
            mean, variance = self.process.posterior((words @ self.embeddings).float(), xt, t, earlier)
            xt, t = mean + variance.sqrt() * torch.randn_like(mean), earlier
        return trace
