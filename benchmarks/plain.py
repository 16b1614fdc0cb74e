"""The peer for the game: the paper transcribed plainly onto stock transformers and peft."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from transformers import AutoConfig, AutoModelForCausalLM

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
    tokens = decoder.lm.generate(inputs_embeds=decoder.prefix(z), **options, **drawing if sampling.temperature else {})
    return [" ".join(text.split()) for text in decoder.tokenizer.decode_batch(tokens.tolist())]


class Learner(DarkReplay):
    """The authors' way: no cache in decoding or for caption vectors, captions padded to 40, and stored logits."""

    def __init__(self, *args: Any, **named: Any) -> None:
        super().__init__(*args, **named)
        self.player.text_vectors, self.agent_state.propose = self.text_vectors, self.propose
        self.buffer_tokens = self._padded(self.player.memory_captions)
        with torch.no_grad():
            self.stored = self._logits(self.buffer_z, self.buffer_tokens)

    def _remembered_states(self) -> dict[int, Tensor]:
        return {}

    def _padded(self, captions: Sequence[str]) -> Tensor:
        tokens = self.agent.decoder.tokenize(captions).to(self.agent_state.z.device)
        return F.pad(tokens, (0, self.agent.decoder.settings.max_tokens - tokens.shape[1]), value=IGNORED)

    def _logits(self, z: Tensor, tokens: Tensor) -> Tensor:
        decoder = self.agent.decoder
        inputs = torch.cat([decoder.prefix(z), decoder.lm.get_input_embeddings()(tokens.clamp_min(0))], 1)
        return decoder.lm(inputs_embeds=inputs, use_cache=False).logits[:, decoder.settings.prefix - 1 : -1]

    def text_vectors(self, captions: Sequence[str]) -> Tensor:
        return torch.from_numpy(self.player.encode(captions))

    @torch.no_grad()
    def propose(self, images: np.ndarray | slice = slice(None), pretrained: bool = False) -> list[str]:
        decoder, sampling = self.agent.decoder, self.settings.sampling
        inputs = decoder.prefix(self.agent_state.z[images])
        tokens = inputs.new_empty(len(inputs), 0, dtype=torch.long)
        while tokens.shape[1] < decoder.settings.max_tokens and not (ended := (tokens == decoder.end).any(1)).all():
            logits = decoder.lm(inputs_embeds=inputs, use_cache=False).logits[:, -1]
            if sampling.temperature:
                ordered, order = (logits / sampling.temperature).softmax(1).sort(descending=True)
                drawn = order.gather(1, (ordered * (ordered.cumsum(1) - ordered < sampling.top_p)).multinomial(1))
            else:
                drawn = logits.argmax(1, keepdim=True)
            tokens = torch.cat([tokens, drawn.masked_fill(ended[:, None], decoder.end)], 1)
            inputs = torch.cat([inputs, decoder.lm.get_input_embeddings()(drawn)], 1)
        return [" ".join(text.split()) for text in decoder.tokenizer.decode_batch(tokens.tolist())]

    def update_decoder(self, seed: int) -> float:
        settings, tokens, decoder = self.settings, self._padded(self.player.held), self.agent.decoder.train()
        weights = [p for p in decoder.parameters() if p.requires_grad]
        optimizer = torch.optim.AdamW(weights, settings.decoder_lr, weight_decay=0)

        def likelihood(z: Tensor, targets: Tensor) -> Tensor:
            return F.cross_entropy(self._logits(z, targets).flatten(0, 1), targets.flatten())

        for _ in range(settings.epochs):
            for rows in torch.randperm(len(tokens)).split(settings.batch_size):
                dark, replay = torch.randint(len(self.stored), (2, len(rows)))
                decoder.train(settings.der_dropout)
                now, real = self._logits(self.buffer_z[dark], self.buffer_tokens[dark]), self.buffer_tokens[dark] >= 0
                decoder.train()
                drift = F.mse_loss(now[real], self.stored[dark][real])
                loss = likelihood(self.agent_state.z[rows], tokens[rows]) + settings.der_alpha * drift
                (loss + settings.der_beta * likelihood(self.buffer_z[replay], self.buffer_tokens[replay])).backward()
                torch.nn.utils.clip_grad_norm_(weights, 1.0)
                optimizer.step()
                optimizer.zero_grad()
        decoder.eval()
        return loss.item()
