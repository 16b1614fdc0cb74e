"""The paper's diffusion captioner: its losses (Eq. 1 and 4), and sampling with its guidance (Eq. 3)."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from captionlab.captioners.diffusion.base import WordModel
from captionlab.captioners.diffusion.denoiser import Network
from captionlab.captioners.diffusion.process import Process, signal_schedule, square_root_schedule
from captionlab.captioners.diffusion.settings import Denoising
from captionlab.captioners.diffusion.vocabulary import PAD, UNKNOWN


def _mlp(first: int, middle: int, last: int, activation: nn.Module) -> nn.Module:
    return nn.Sequential(nn.Linear(first, middle), activation, nn.Linear(middle, last))


class DiffusionLM(WordModel):
    """In `classifier` the denoiser never sees the image; in `classifier_free` it cross-attends to it."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        guided, hidden, embedding = self.system == "classifier", self.settings.width, self.settings.embedding
        steps, even = self.settings.timesteps, self.settings.noise == "even"
        self.process = Process(signal_schedule(steps, embedding) if even else square_root_schedule(steps))
        self.embedding = nn.Embedding(len(self.vocabulary.entries), embedding)
        self.project_in = _mlp(embedding, hidden, hidden, nn.Tanh())
        self.time = _mlp(hidden, hidden, hidden, nn.SiLU())
        self.project_image = None if guided else nn.Linear(self.width, hidden)
        self.network = Network(self.settings, attends=not guided)
        self.project_out = _mlp(hidden, hidden, embedding, nn.Tanh())
        self.classifier = nn.Linear(embedding, self.width) if guided else None

    def denoise(self, xt: Tensor, t: Tensor, image: Tensor) -> Tensor:
        """f: x_t [B, L, E], t [B] and image features [B, D] to the predicted x_0 [B, L, E]."""
        index = torch.arange(self.settings.width, device=t.device)
        angles = t[:, None] * torch.exp(-math.log(10_000) * (index // 2 * 2) / len(index)) + index % 2 * math.pi / 2
        context = self.project_image and self.project_image(image)[:, None]
        return self.project_out(self.network(self.project_in(xt) + self.time(angles.sin())[:, None], context)).float()

    def rounding_logits(self, x0: Tensor) -> Tensor:
        """p(w | x_0), tied to the embeddings: the nearest embedding has the largest logit."""
        table = self.embedding.weight
        return F.linear(x0, table, -table.square().sum(1) / 2)

    def classifier_error(self, x0: Tensor, image: Tensor) -> Tensor:
        """L_MSE of Eq. 4 [B]: the image feature regressed linearly on the predicted x_0, pooled over positions."""
        assert self.classifier is not None
        return (self.classifier(x0.mean(1)) - image).square().mean(1)

    def corrupt(self, tokens: Tensor, features: Tensor) -> dict[str, Tensor]:
        jitter, noise = torch.randn(2, *tokens.shape, self.settings.embedding)
        t = torch.randint(1, self.settings.timesteps + 1, (len(tokens),))
        return {"tokens": tokens, "features": features, "t": t, "jitter": jitter, "noise": noise}

    def loss(self, **batch: Tensor) -> Tensor:
        """Eq. 1, or Eq. 4 with a classifier, for each caption [B, L] at its own time t in 1..T."""
        tokens, t = batch["tokens"], batch["t"]
        image, embedded = self.standardise(batch["features"]), self.embedding(tokens)
        x0 = embedded + (1 - self.process.alpha_bar[1]).sqrt() * batch["jitter"]
        predicted = self.denoise(self.process.add_noise(x0, t[:, None], batch["noise"]), t, image)
        target = torch.where(t[:, None, None] == 1, embedded, x0)
        denoising = (predicted - target).square().mean((1, 2))
        prior = self.process.alpha_bar[-1] * x0.square().mean((1, 2))
        logits = self.rounding_logits(x0 if self.settings.rounding == "clean" else predicted).float().flatten(0, 1)
        with torch.no_grad():  # Logits 60 nats down add nothing, and denormal probabilities slow a CPU many times over.
            logits.clamp_min_(logits.amax(1, keepdim=True) - 60)
        rounding = F.cross_entropy(logits, tokens.flatten(), reduction="none").view_as(tokens).mean(1)
        total = denoising + prior + rounding
        return total if self.classifier is None else total + self.classifier_error(predicted, image)

    def guide(self, xt: Tensor, t: Tensor, image: Tensor, prior: tuple[Tensor, Tensor], settings: Denoising) -> Tensor:
        """Eq. 3: move x_t by Adagrad towards the image, while staying likely under the Gaussian it came from."""
        squares, (mean, variance) = torch.zeros_like(xt), prior
        for _ in range(settings.updates):
            with torch.enable_grad():
                xt = xt.detach().requires_grad_()
                error = self.width * self.classifier_error(self.denoise(xt, t, image), image).sum()
                fluency = settings.fluency * (xt - mean).square().sum() / (2 * variance)
                (gradient,) = torch.autograd.grad(error + fluency, xt)
            squares += gradient.square()
            xt = xt - settings.step_size * gradient / (squares.sqrt() + 1e-10)
        return xt

    def draw(self, features: Tensor, settings: Denoising, template: Tensor | None = None) -> list[Tensor]:
        image, trace = self.standardise(features), []
        mean = image.new_zeros(len(image), self.settings.length, self.settings.embedding)
        variance = image.new_ones(())
        for now, earlier in self.process.schedule(settings.steps):
            xt = mean + variance.sqrt() * torch.randn_like(mean)
            t = torch.full((len(image),), now, device=image.device)
            if self.classifier is not None:
                xt = self.guide(xt, t, image, (mean, variance), settings)
            x0 = self.denoise(xt, t, image)
            logits = self.rounding_logits(x0)
            if template is not None:
                logits[:, : len(template), PAD] = -torch.inf
                fixed = F.pad(template, (0, self.settings.length - len(template)), value=PAD)
            words = logits.argmax(2)
            trace.append(words if template is None else torch.where(fixed == UNKNOWN, words, fixed))
            x0 = self.embedding(trace[-1]) if settings.clamp else x0
            mean, variance = self.process.posterior(x0, xt, now, earlier)
        return trace
