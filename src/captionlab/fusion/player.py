"""An agent in the game: what it perceives, what it holds, and how it learns (Eq. 11 and 12)."""

import copy
from collections.abc import Callable, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from captionlab import runtime
from captionlab.config import Game, Training
from captionlab.fusion.agent import Agent
from captionlab.fusion.clipcap import caption_loss, sum_by_caption, token_weight
from captionlab.fusion.lora import add_lora
from captionlab.training import Batch, Examples, fit


class Player:
    """Holds one agent's private state. Only captions pass in and out.

    `pool` is the CLIP vectors of the game's images. `buffer` is DER++'s memory M: CLIP vectors and
    captions from pretraining. Its stored outputs h' are those of the pretrained agent, so a frozen
    copy recomputes them in place of storing tens of gigabytes of logits.
    """

    def __init__(
        self,
        agent: Agent,
        encode: Callable[[Sequence[str]], np.ndarray],
        pool: np.ndarray,
        buffer: tuple[np.ndarray, list[str]],
        settings: Game,
    ) -> None:
        self.agent, self.encode, self.pool, self.settings = agent, encode, pool, settings
        self.pretrained = copy.deepcopy(agent).eval().requires_grad_(False)
        add_lora(agent, settings)
        self.buffer_z, self.buffer_captions = agent.perceive(buffer[0]), buffer[1]
        self.buffer_by_length = np.argsort([len(caption) for caption in buffer[1]], kind="stable")
        self.known: dict[str, np.ndarray] = {}
        self.z = agent.perceive(pool)
        self.captions: list[str] = []

    def perceive(self) -> None:
        self.z = self.agent.perceive(self.pool, sample=self.settings.perceive == "sample")

    def propose(self, images: np.ndarray | slice = slice(None), pretrained: bool = False) -> list[str]:
        agent = self.pretrained if pretrained else self.agent
        return agent.decoder.generate(self.z[images], self.settings.sampling)

    def text_vectors(self, captions: Sequence[str]) -> Tensor:
        if new := sorted(set(captions) - self.known.keys()):
            self.known.update(zip(new, self.encode(new), strict=True))
        return torch.from_numpy(np.stack([self.known[caption] for caption in captions])).to(runtime.device())

    def forget_passing_captions(self) -> None:
        """Keep the vectors of held and remembered captions only, so the cache fits in a checkpoint."""
        kept = {*self.captions, *self.buffer_captions}
        self.known = {caption: vector.copy() for caption, vector in self.known.items() if caption in kept}

    @torch.no_grad()
    def log_likelihood(
        self, captions: Sequence[str], images: np.ndarray | slice = slice(None), pretrained: bool = False
    ) -> Tensor:
        """log p(z | c, φ) of one caption an image."""
        agent = self.pretrained if pretrained else self.agent
        return agent.adapters.text(self.text_vectors(captions)).log_prob(self.z[images])

    def update_decoder(self, seed: int) -> None:
        """Eq. 11, on the captions that this player holds."""
        decoder, settings = self.agent.decoder, self.settings

        def collate(index: np.ndarray) -> Batch:
            batch = {"z": self.z[index], "tokens": decoder.tokenize([self.captions[i] for i in index])}
            for part in ("dark_", "replay_"):
                drawn = self._draw(len(index))
                batch[f"{part}z"] = self.buffer_z[drawn]
                batch[f"{part}tokens"] = decoder.tokenize([self.buffer_captions[i] for i in drawn])
            return batch | {f"{p}weight": token_weight(batch[f"{p}tokens"]) for p in ("", "dark_", "replay_")}

        def likelihood_term(batch: Batch, part: str) -> Tensor:
            tokens = batch[f"{part}tokens"]
            return batch[f"{part}weight"] * caption_loss(decoder(batch[f"{part}z"], tokens), tokens)

        def loss(batch: Batch) -> Tensor:
            dark = batch["dark_z"], batch["dark_tokens"]
            drift = F.mse_loss(decoder(*dark).float(), self.pretrained.decoder(*dark).float(), reduction="none")
            return (
                likelihood_term(batch, "")
                + settings.der_alpha * batch["dark_weight"] * sum_by_caption(drift.mean(1), dark[1])
                + settings.der_beta * likelihood_term(batch, "replay_")
            )

        examples = Examples(len(self.z), collate, np.array([len(caption) for caption in self.captions]))
        fit(decoder, loss, examples, self._training(settings.decoder_lr), label="updating ξ", seed=seed)

    def update_text_adapter(self, seed: int) -> None:
        """Eq. 12, on the captions that this player holds."""
        adapter, settings = self.agent.adapters.text, self.settings
        held, remembered = self.text_vectors(self.captions), self.text_vectors(self.buffer_captions)

        def collate(index: np.ndarray) -> Batch:
            dark, replay = (torch.randint(len(remembered), (len(index),)) for _ in range(2))
            return {
                "text": held[index],
                "z": self.z[index],
                "dark_text": remembered[dark],
                "replay_text": remembered[replay],
                "replay_z": self.buffer_z[replay],
            }

        def loss(batch: Batch) -> Tensor:
            now, before = (torch.cat(a(batch["dark_text"]), 1) for a in (adapter, self.pretrained.adapters.text))
            return (
                -adapter(batch["text"]).log_prob(batch["z"]) / self.agent.width
                + settings.der_alpha * (now - before).square().mean(1)
                - settings.der_beta * adapter(batch["replay_text"]).log_prob(batch["replay_z"]) / self.agent.width
            )

        examples = Examples(len(self.z), collate)
        fit(adapter, loss, examples, self._training(settings.adapter_lr), label="updating φ", seed=seed)

    def _draw(self, count: int) -> np.ndarray:
        """Buffer samples, each equally likely, from one tenth of the length order to spare padding."""
        size = len(self.buffer_captions)
        tenth = (torch.randint(10, ()) + torch.rand(count, dtype=torch.float64)) / 10
        return np.asarray(self.buffer_by_length[(tenth * size).long().clamp_max(size - 1).numpy()])

    def _training(self, lr: float) -> Training:
        game = self.settings
        return Training(epochs=game.epochs, batch_size=game.batch_size, lr=lr, warmup=0, schedule="constant")
