"""The peer for the game: the paper transcribed plainly onto stock transformers and peft."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from transformers import AutoConfig, AutoModelForCausalLM

from benchmarks.measure import our_kernels
from captionlab import runtime
from captionlab.captioners.clipcap.agent import Agent
from captionlab.captioners.clipcap.decoder import IGNORED, ClipCap
from captionlab.config import Sampling
from captionlab.methods.game.der import DarkReplay


def stock_agent(folder: Path) -> Agent:
    """With transformers' own activation and attention."""
    agent = Agent.load(folder)
    stock = AutoModelForCausalLM.from_config(AutoConfig.for_model(**agent.decoder.lm.config.to_dict()))
    stock.load_state_dict(agent.decoder.lm.state_dict())
    agent.decoder.lm = stock.to(runtime.device()).eval()
    return agent


@torch.no_grad()
def generate(decoder: ClipCap, z: Tensor, sampling: Sampling) -> list[str]:
    """Batched, with the key-value cache."""
    drawing = {"do_sample": True, "temperature": sampling.temperature, "top_p": sampling.top_p, "top_k": 0}
    options = {"max_new_tokens": decoder.settings.max_tokens, "pad_token_id": decoder.end}
    options |= drawing if sampling.temperature else {}
    with our_kernels(decoder):
        tokens = decoder.lm.generate(inputs_embeds=decoder.prefix(z), **options)
    return [" ".join(text.split()) for text in decoder.tokenizer.decode_batch(tokens.tolist())]


def _trimmed(tokens: Tensor) -> Tensor:
    return tokens[:, : (tokens != IGNORED).sum(1).max()]


class Learner(DarkReplay):
    """The authors' way, with stored logits; but it decodes with a cache, and pads only to a batch's longest."""

    def __init__(self, *args: Any, **named: Any) -> None:
        super().__init__(*args, **named)
        self.agent_state.propose = self.propose
        self.buffer_tokens = self._tokens(self.player.memory_captions)
        with torch.no_grad():
            self.stored = self._logits(self.buffer_z, self.buffer_tokens)

    def _remembered_states(self) -> dict[int, Tensor]:
        return {}

    def _tokens(self, captions: Sequence[str]) -> Tensor:
        return self.agent.decoder.tokenize(captions).to(self.agent_state.z.device)

    def _logits(self, z: Tensor, tokens: Tensor) -> Tensor:
        decoder = self.agent.decoder
        inputs = torch.cat([decoder.prefix(z), decoder.lm.get_input_embeddings()(tokens[:, :-1].clamp_min(0))], 1)
        return decoder.lm(inputs_embeds=inputs, use_cache=False, logits_to_keep=tokens.shape[1]).logits

    def propose(self, images: np.ndarray | slice = slice(None), pretrained: bool = False) -> list[str]:
        return generate(self.agent.decoder, self.agent_state.z[images], self.settings.sampling)

    def update_decoder(self, seed: int) -> float:
        with our_kernels(self.agent.decoder):
            return self._update_decoder()

    def _update_decoder(self) -> float:
        settings, tokens, decoder = self.settings, self._tokens(self.player.held), self.agent.decoder.train()
        weights = [p for p in decoder.parameters() if p.requires_grad]
        optimizer = torch.optim.AdamW(weights, settings.decoder_lr, weight_decay=0)

        def likelihood(z: Tensor, targets: Tensor) -> Tensor:
            targets = _trimmed(targets)
            return F.cross_entropy(self._logits(z, targets).flatten(0, 1), targets.flatten())

        for _ in range(settings.epochs):
            for rows in torch.randperm(len(tokens)).split(settings.batch_size):
                dark, replay = torch.randint(len(self.stored), (2, len(rows)))
                remembered = _trimmed(self.buffer_tokens[dark])
                decoder.train(settings.der_dropout)
                now, real = self._logits(self.buffer_z[dark], remembered), remembered != IGNORED
                decoder.train()
                drift = F.mse_loss(now[real], self.stored[dark, : real.shape[1]][real])
                loss = likelihood(self.agent_state.z[rows], tokens[rows]) + settings.der_alpha * drift
                (loss + settings.der_beta * likelihood(self.buffer_z[replay], self.buffer_tokens[replay])).backward()
                torch.nn.utils.clip_grad_norm_(weights, 1.0)
                optimizer.step()
                optimizer.zero_grad()
        decoder.eval()
        return loss.item()
