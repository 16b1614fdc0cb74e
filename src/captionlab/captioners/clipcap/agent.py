"""An agent: ProbVLM adapters ψ and φ over a frozen CLIP, a ClipCap decoder ξ, and perhaps an image decoder θ."""

import json
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import AutoConfig, AutoModelForCausalLM

from captionlab import config, modelfiles, runtime
from captionlab.captioners.clipcap.decoder import ClipCap
from captionlab.captioners.clipcap.image_decoder import ImageDecoder
from captionlab.captioners.clipcap.probvlm import ProbVLM
from captionlab.captioners.clipcap.settings import Adapter, Decoder, Drawing
from captionlab.files import read_text, write_text


class Agent(nn.Module):
    def __init__(self, encoder: config.Encoder, width: int, adapter: Adapter, decoder: ClipCap) -> None:
        super().__init__()
        self.encoder, self.width, self.adapter_settings = encoder, width, adapter
        self.adapters = ProbVLM(width, adapter.hidden, adapter.dropout)
        self.decoder = decoder
        self.image_decoder: ImageDecoder | None = None

    @torch.no_grad()
    def perceive(self, features: np.ndarray, sample: bool = False) -> Tensor:
        """Eq. 4: CLIP image vectors [N, D] to latents z [N, D], the mean of p(z | o, ψ) or a draw from it."""
        belief = self.adapters.image(torch.from_numpy(features).to(runtime.device()))
        return belief.sample() if sample else belief.mean

    @torch.no_grad()
    def imagine(self, texts: np.ndarray, sample: bool = False) -> Tensor:
        """Eq. 2: CLIP caption vectors [N, D] to latents z [N, D], the mean of p(z | c, φ) or a draw from it."""
        belief = self.adapters.text(torch.from_numpy(texts).to(runtime.device()))
        return belief.sample() if sample else belief.mean

    def caption(self, features: np.ndarray, sampling: config.Sampling) -> list[str]:
        return self.decoder.generate(self.perceive(features), sampling)

    def save(self, folder: Path) -> None:
        described = {
            "encoder": self.encoder.model_dump(),
            "width": self.width,
            "adapter": self.adapter_settings.model_dump(),
            "decoder": self.decoder.settings.model_dump(),
            "end_token": self.decoder.end,
            "language_model": json.loads(self.decoder.lm.config.to_json_string(use_diff=False)),
        }
        if self.image_decoder:
            described["image_decoder"] = self.image_decoder.settings.model_dump()
        modelfiles.save(folder, "agent", described, self)
        write_text(folder / "tokenizer.json", self.decoder.tokenizer.to_str())

    @classmethod
    def load(cls, folder: Path) -> Agent:
        """The output head comes back untied from the embeddings, so that each can take its own LoRA."""
        stored = modelfiles.read_config(folder)
        lm = AutoModelForCausalLM.from_config(
            AutoConfig.for_model(**stored["language_model"] | {"tie_word_embeddings": False}), dtype=torch.float32
        )
        tokenizer = Tokenizer.from_str(read_text(folder / "tokenizer.json"))
        decoder = ClipCap(stored["width"], Decoder(**stored["decoder"]), lm, tokenizer, stored["end_token"])
        agent = cls(config.Encoder(**stored["encoder"]), stored["width"], Adapter(**stored["adapter"]), decoder)
        if "image_decoder" in stored:
            with torch.random.fork_rng(devices=[]):  # So that later draws are those of an agent without θ.
                agent.image_decoder = ImageDecoder(stored["width"], Drawing(**stored["image_decoder"]))
        modelfiles.load_weights(folder, agent)
        return agent
