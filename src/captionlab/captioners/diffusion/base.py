"""What every system of this package has: whole words, standardised image features, and a folder."""

from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, nn

from captionlab import modelfiles
from captionlab.captioners.diffusion.settings import WordSettings
from captionlab.captioners.diffusion.vocabulary import Vocabulary
from captionlab.config import Encoder
from captionlab.encoders.standardise import Standardise
from captionlab.files import write_json
lazy from captionlab.captioners.diffusion.sampling import caption


class WordModel(nn.Module):
    def __init__(
        self, system: str, settings: WordSettings, encoder: Encoder, width: int, vocabulary: Vocabulary
    ) -> None:
        super().__init__()
        self.system, self.encoder, self.width, self.vocabulary = system, encoder, width, vocabulary
        self.settings: Any = settings
        self.patches: bool = getattr(settings, "patches", False)
        self.standardise = Standardise((1 + encoder.patches, width) if self.patches else width)

    def corrupt(self, tokens: Tensor, features: Tensor) -> dict[str, Tensor]:
        """The arguments of `loss` for captions [B, L] and their images, with every random draw made."""
        raise NotImplementedError

    def loss(self, **batch: Tensor) -> Tensor:
        raise NotImplementedError

    def draw(self, features: Tensor, settings: Any, template: Tensor | None = None) -> list[Tensor]:
        """One caption an image: the words [B, L] after each step. `template` [L] has UNKNOWN at its blanks."""
        raise NotImplementedError

    def caption(self, features: np.ndarray, sampling: Any, template: str | None = None) -> list[list[str]]:
        return caption(self, features, sampling, template)

    def save(self, folder: Path) -> None:
        described = {
            "system": self.system,
            "encoder": self.encoder.model_dump(),
            "width": self.width,
            "model": self.settings.model_dump(),
        } | ({"language": self.vocabulary.language} if self.vocabulary.language else {})
        modelfiles.save(folder, "diffusion", described, self)
        write_json(folder / "vocabulary.json", self.vocabulary.entries)
