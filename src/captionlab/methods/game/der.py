"""The paper's learner: LoRA updates of ξ, φ and ψ with DER++ (Eq. 11 to 13)."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from captionlab import runtime
from captionlab.captioners.clipcap.decoder import caption_loss, token_weight
from captionlab.captioners.clipcap.lora import add_lora
from captionlab.config import Training
from captionlab.kernels import FastLinear
from captionlab.methods.game.learners import Learner
from captionlab.methods.game.player import Player
from captionlab.methods.game.proposers import Turn
from captionlab.methods.game.settings import Game
from captionlab.packing import packed
from captionlab.progress import batches
from captionlab.seeds import derive_seed
from captionlab.tensors import IGNORED, sum_by_row
from captionlab.training.loop import Batch, Examples, fit


class DarkReplay(Learner):
    """The player's memory is DER++'s buffer M. Its outputs h' are the pretrained agent's, stored as they are before
    the output head: as logits, they would take tens of gigabytes. Where the head is more than a linear map, they are
    computed again when they are drawn.
    """

    def __init__(self, player: Player, settings: Game, seed: int) -> None:
        super().__init__(player, settings, seed)
        self.agent_state = player.agent_state
        self.agent_state.keep_pretrained()
        self.agent, self.pretrained = self.agent_state.agent, self.agent_state.pretrained
        runtime.seed(seed, "lora", player.name)
        learns_to_see = settings.image_adapter_lr is not None
        add_lora(self.agent, settings.lora_rank, settings.lora_alpha, settings.lora_dropout, learns_to_see)
        self.buffer_z = self.agent.perceive(player.memory.numpy())
        self.buffer_cues = len(player.pool) + torch.arange(len(player.memory)) if player.pictures else self.buffer_z
        self.buffer_by_length = np.argsort([len(caption) for caption in player.memory_captions], kind="stable")
        stores_states = settings.der_alpha and self.pretrained.decoder.has_plain_head()
        self.buffer_states = self._remembered_states() if stores_states else {}

    def learn(self, turn: Turn, states: list[list[str]]) -> float:
        seed = derive_seed(self.seed, turn.number, self.player.name)
        self.update_adapters(seed)
        return self.update_decoder(seed)

    def update_adapters(self, seed: int) -> None:
        self.update_text_adapter(seed)
        if lr := self.settings.image_adapter_lr:
            self.update_image_adapter(lr, seed)

    def _text_vectors(self, captions: Sequence[str]) -> Tensor:
        return self.player.text_vectors(captions).to(runtime.device())

    @torch.no_grad()
    @FastLinear()
    def _remembered_states(self) -> dict[int, Tensor]:
        """The pretrained decoder's states [tokens, width] of each buffer sample."""
        decoder, states = self.pretrained.decoder, dict[int, Tensor]()
        for part in batches(len(self.buffer_z), self.settings.batch_size, "remembering"):
            rows = self.buffer_by_length[part]
            tokens = decoder.tokenize([self.player.memory_captions[i] for i in rows]).to(runtime.device())
            found = decoder.states(self.buffer_z[rows], tokens).split((tokens != IGNORED).sum(1).tolist())
            states.update(zip(rows.tolist(), found, strict=True))
        return states

    def update_decoder(self, seed: int) -> float:
        """Eq. 11, on the captions that the player holds. Returns the last epoch's loss."""
        decoder, settings, cues = self.agent.decoder, self.settings, self.agent_state.cues

        def collate(index: np.ndarray) -> Batch:
            batch = {"z": cues[index], "tokens": decoder.tokenize([self.player.held[i] for i in index])}
            draws = {part: self._draw(len(index)) for part in ("dark_", "replay_")}
            if self.buffer_states:
                batch["dark_states"] = pad_sequence([self.buffer_states[i] for i in draws["dark_"]], batch_first=True)
            for part, drawn in draws.items():
                batch[f"{part}z"] = self.buffer_cues[drawn]
                batch[f"{part}tokens"] = decoder.tokenize([self.player.memory_captions[i] for i in drawn])
            return batch | {f"{p}weight": token_weight(batch[f"{p}tokens"]) for p in ("", "dark_", "replay_")}

        def likelihood_term(batch: Batch, part: str) -> Tensor:
            tokens = batch[f"{part}tokens"]
            return batch[f"{part}weight"] * caption_loss(decoder(batch[f"{part}z"], tokens), tokens)

        def dark_term(batch: Batch) -> Tensor:
            dark, real = (batch["dark_z"], batch["dark_tokens"]), batch["dark_tokens"] != IGNORED
            decoder.train(settings.der_dropout)  # The stored outputs had none, so its noise would count as drift.
            if self.buffer_states:
                drift = self.drift(decoder.states(*dark), batch["dark_states"][real])
            else:
                drift = (decoder(*dark).float() - self.pretrained.decoder(*dark).float()).square().mean(1)
            decoder.train()
            return settings.der_alpha * batch["dark_weight"] * sum_by_row(drift, real)

        def loss(batch: Batch) -> Tensor:
            dark = dark_term(batch) if settings.der_alpha else 0
            return likelihood_term(batch, "") + dark + settings.der_beta * likelihood_term(batch, "replay_")

        if decoder.settings.language_model:
            # GPT-2's logits lie near -100. In bfloat16, their rounding outweighs the likelihood in DER++'s gradient.
            loss = torch.autocast(self.agent_state.z.device.type, enabled=False)(FastLinear()(loss))
        examples = Examples(len(self.agent_state.z), collate, np.array([len(caption) for caption in self.player.held]))
        training = self._training(settings.decoder_lr)
        if self.player.pictures and settings.picture_epochs:
            training = training.changed(epochs=settings.picture_epochs)
        with packed(decoder):
            history = fit(decoder, loss, examples, training, label="updating ξ", seed=seed)
        return float(history[-1]["train"])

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
        """Eq. 12, on the captions that the player holds."""
        held, remembered = self._text_vectors(self.player.held), self._text_vectors(self.player.memory_captions)
        self._update_adapter("text", held, lambda i: self.agent_state.z[i], remembered, self.settings.adapter_lr, seed)

    def update_image_adapter(self, lr: float, seed: int) -> None:
        """Eq. 13: ψ learns to perceive in each image the latents that φ draws from its held caption."""
        held = self._text_vectors(self.player.held)
        pool, remembered = (x.to(runtime.device()) for x in (self.player.pool, self.player.memory))
        drawn = torch.no_grad()(lambda i: self.agent.adapters.text(held[i]).sample())
        self._update_adapter("image", pool, drawn, remembered, lr, seed)
        self.agent_state.perceive(sample=self.settings.perceive == "sample")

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
        size = len(self.player.memory_captions)
        tenth = (torch.randint(10, ()) + torch.rand(count, dtype=torch.float64)) / 10
        return np.asarray(self.buffer_by_length[(tenth * size).long().clamp_max(size - 1).numpy()])

    def _training(self, lr: float) -> Training:
        game = self.settings
        return Training(epochs=game.epochs, batch_size=game.batch_size, lr=lr, warmup=0, schedule="constant")


class DecoderOnly(DarkReplay):
    def update_adapters(self, seed: int) -> None:
        pass
