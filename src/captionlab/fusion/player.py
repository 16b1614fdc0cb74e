"""An agent in the game: what it perceives, what it holds, and how it learns (Eq. 11 to 13)."""

import copy
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from captionlab import runtime
from captionlab.config import Game, Training
from captionlab.fusion.agent import Agent
from captionlab.fusion.clipcap import IGNORED, caption_loss, token_weight
from captionlab.fusion.lora import add_lora
from captionlab.kernels import FastLinear
from captionlab.progress import batches
from captionlab.tensors import sum_by_row
from captionlab.training import Batch, Examples, fit


class Player:
    """Holds one agent's private state. Only captions pass in and out.

    `pool` is the CLIP vectors of the game's images. `buffer` is DER++'s memory M: CLIP vectors and
    captions from pretraining. Its outputs h' are the pretrained agent's, stored as they are before the
    output head: as logits, they would take tens of gigabytes.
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
        self.buffer_features, self.buffer_captions = buffer
        self.buffer_z = agent.perceive(self.buffer_features)
        self.buffer_by_length = np.argsort([len(caption) for caption in buffer[1]], kind="stable")
        self.buffer_states = self._remembered_states()
        self.known: dict[str, np.ndarray] = {}
        self.z = agent.perceive(pool)
        self.captions: list[str] = []

    @torch.no_grad()
    @FastLinear()
    def _remembered_states(self) -> dict[int, Tensor]:
        """The pretrained decoder's states [tokens, width] of each buffer sample."""
        decoder, states = self.pretrained.decoder, dict[int, Tensor]()
        for part in batches(len(self.buffer_z), self.settings.batch_size, "remembering"):
            rows = self.buffer_by_length[part]
            tokens = decoder.tokenize([self.buffer_captions[i] for i in rows]).to(runtime.device())
            found = decoder.states(self.buffer_z[rows], tokens).split((tokens != IGNORED).sum(1).tolist())
            states.update(zip(rows.tolist(), found, strict=True))
        return states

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
            draws = {part: self._draw(len(index)) for part in ("dark_", "replay_")}
            batch["dark_states"] = pad_sequence([self.buffer_states[i] for i in draws["dark_"]], batch_first=True)
            for part, drawn in draws.items():
                batch[f"{part}z"] = self.buffer_z[drawn]
                batch[f"{part}tokens"] = decoder.tokenize([self.buffer_captions[i] for i in drawn])
            return batch | {f"{p}weight": token_weight(batch[f"{p}tokens"]) for p in ("", "dark_", "replay_")}

        def likelihood_term(batch: Batch, part: str) -> Tensor:
            tokens = batch[f"{part}tokens"]
            return batch[f"{part}weight"] * caption_loss(decoder(batch[f"{part}z"], tokens), tokens)

        def loss(batch: Batch) -> Tensor:
            real = batch["dark_tokens"] != IGNORED
            drift = self.drift(decoder.states(batch["dark_z"], batch["dark_tokens"]), batch["dark_states"][real])
            return (
                likelihood_term(batch, "")
                + settings.der_alpha * batch["dark_weight"] * sum_by_row(drift, real)
                + settings.der_beta * likelihood_term(batch, "replay_")
            )

        if decoder.settings.language_model:
            # GPT-2's logits lie near -100. In bfloat16, their rounding outweighs the likelihood in DER++'s gradient.
            loss = torch.autocast(self.z.device.type, enabled=False)(FastLinear()(loss))
        examples = Examples(len(self.z), collate, np.array([len(caption) for caption in self.captions]))
        fit(decoder, loss, examples, self._training(settings.decoder_lr), label="updating ξ", seed=seed)

    def drift(self, now: Tensor, before: Tensor) -> Tensor:
        """DER++'s mean squared change in logits [N], from the present and the pretrained states [N, width]."""
        if self.agent.decoder.settings.language_model is None:  # Its output head learns too.
            head, frozen = (agent.decoder.lm.get_output_embeddings() for agent in (self.agent, self.pretrained))
            return F.mse_loss(head(now).float(), frozen(before).float(), reduction="none").mean(1)
        moved = now - before
        return ((moved @ self._head_products) * moved).sum(1)

    @cached_property
    def _head_products(self) -> Tensor:
        """WᵀW / V of a frozen output head W [V, width], with which the logits need not be formed."""
        head = self.pretrained.decoder.lm.get_output_embeddings().weight
        return head.T @ head / len(head)

    def update_text_adapter(self, seed: int) -> None:
        """Eq. 12, on the captions that this player holds."""
        held, remembered = self.text_vectors(self.captions), self.text_vectors(self.buffer_captions)
        self._update_adapter("text", held, lambda i: self.z[i], remembered, self.settings.adapter_lr, seed)

    def update_image_adapter(self, lr: float, seed: int) -> None:
        """Eq. 13: ψ learns to perceive in each image the latents that φ draws from its held caption."""
        held = self.text_vectors(self.captions)
        pool, remembered = (torch.from_numpy(x).to(runtime.device()) for x in (self.pool, self.buffer_features))
        drawn = torch.no_grad()(lambda i: self.agent.adapters.text(held[i]).sample())
        self._update_adapter("image", pool, drawn, remembered, lr, seed)
        self.perceive()

    def _update_adapter(
        self, name: str, inputs: Tensor, targets: Callable[[np.ndarray], Tensor], memory: Tensor, lr: float, seed: int
    ) -> None:
        """Raise the density of the `targets` given the pool's `inputs`, with DER++ on the buffer's, `memory`."""
        adapter, frozen = (agent.adapters.get_submodule(name) for agent in (self.agent, self.pretrained))
        settings = self.settings

        def collate(index: np.ndarray) -> Batch:
            dark, replay = (torch.randint(len(memory), (len(index),)) for _ in range(2))
            return {
                "input": inputs[index],
                "z": targets(index),
                "dark_input": memory[dark],
                "replay_input": memory[replay],
                "replay_z": self.buffer_z[replay],
            }

        def loss(batch: Batch) -> Tensor:
            now, before = (torch.cat(a(batch["dark_input"]), 1) for a in (adapter, frozen))
            return (
                -adapter(batch["input"]).log_prob(batch["z"]) / self.agent.width
                + settings.der_alpha * (now - before).square().mean(1)
                - settings.der_beta * adapter(batch["replay_input"]).log_prob(batch["replay_z"]) / self.agent.width
            )

        label = "updating φ" if name == "text" else "updating ψ"
        fit(adapter, loss, Examples(len(inputs), collate), self._training(lr), label=label, seed=seed)

    def _draw(self, count: int) -> np.ndarray:
        """Buffer samples, each equally likely, from one tenth of the length order to spare padding."""
        size = len(self.buffer_captions)
        tenth = (torch.randint(10, ()) + torch.rand(count, dtype=torch.float64)) / 10
        return np.asarray(self.buffer_by_length[(tenth * size).long().clamp_max(size - 1).numpy()])

    def _training(self, lr: float) -> Training:
        game = self.settings
        return Training(epochs=game.epochs, batch_size=game.batch_size, lr=lr, warmup=0, schedule="constant")
