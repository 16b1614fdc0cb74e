"""The paper's learner, with the image decoder θ learning too (Eq. 10 and 14)."""

import numpy as np
import torch
from torch import Tensor

from captionlab import runtime
from captionlab.captioners.clipcap.lora import add_image_decoder_lora
from captionlab.errors import CaptionlabError
from captionlab.methods.game.der import DarkReplay
from captionlab.methods.game.player import Player
from captionlab.methods.game.proposers import Turn
from captionlab.methods.game.settings import Game
from captionlab.seeds import derive_seed
from captionlab.training.loop import Batch, Examples, fit


class LearningToDraw(DarkReplay):
    """θ learns last and nothing else reads it, so the captions and the other weights are as they are without it."""

    def __init__(self, player: Player, settings: Game, seed: int) -> None:
        super().__init__(player, settings, seed)
        if not (self.agent.image_decoder and self.pretrained.image_decoder and player.pixels):
            raise CaptionlabError(f"`image_decoder_lr` needs an image decoder and pictures, which {player.name} lacks.")
        self.image_decoder, self.pretrained_image_decoder = self.agent.image_decoder, self.pretrained.image_decoder
        self.pool_pixels, self.buffer_pixels = map(torch.from_numpy, player.pixels)
        runtime.seed(seed, "lora", player.name, "image decoder")
        add_image_decoder_lora(self.image_decoder, settings.lora_rank, settings.lora_alpha, settings.lora_dropout)

    def learn(self, turn: Turn, states: list[list[str]]) -> float:
        loss = super().learn(turn, states)
        self.update_image_decoder(derive_seed(self.seed, turn.number, self.player.name))
        return loss

    def update_image_decoder(self, seed: int) -> None:
        """Eq. 14: θ learns to draw each image from the latents that φ draws from its held caption."""
        lr = self.settings.image_decoder_lr
        assert lr
        held = self.player.text_vectors(self.player.held).numpy()

        def collate(index: np.ndarray) -> Batch:
            dark, replay = (torch.randint(len(self.buffer_z), (len(index),)) for _ in range(2))
            return {
                "z": self.agent.imagine(held[index], sample=True),
                "pixels": self.pool_pixels[index],
                "dark_z": self.buffer_z[dark],
                "replay_z": self.buffer_z[replay],
                "replay_pixels": self.buffer_pixels[replay],
            }

        examples = Examples(len(self.pool_pixels), collate)
        fit(self.image_decoder, self.drawing_loss, examples, self._training(lr), label="updating θ", seed=seed)

    def drawing_loss(self, batch: Batch) -> Tensor:
        """Eq. 14's three terms [B], each a mean over a picture's values."""
        self.image_decoder.train(self.settings.der_dropout)  # The pretrained θ has none: its noise is no drift.
        drift = self.image_decoder(batch["dark_z"]) - self.pretrained_image_decoder(batch["dark_z"])
        self.image_decoder.train()
        return (
            self.image_decoder.loss(batch["z"], batch["pixels"])
            + self.settings.der_alpha * drift.square().flatten(1).mean(1)
            + self.settings.der_beta * self.image_decoder.loss(batch["replay_z"], batch["replay_pixels"])
        )
