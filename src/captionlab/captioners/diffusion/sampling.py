"""Captions from any system of this package."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from captionlab import runtime
from captionlab.captioners.diffusion.base import WordModel
from captionlab.captioners.diffusion.consensus import by_consensus
from captionlab.captioners.diffusion.settings import Samples
from captionlab.captioners.diffusion.vocabulary import PAD
from captionlab.kernels import has_bfloat16
from captionlab.progress import batches

ROWS = {"cpu": 64, "cuda": 1024}  # Captions drawn together.


@torch.no_grad()
def trace(model: WordModel, features: np.ndarray, settings: Samples, template: Tensor | None = None) -> list[Tensor]:
    """The words [B, L] after each step."""
    device = runtime.device()
    with torch.autocast(device.type, torch.bfloat16, has_bfloat16()):
        steps = model.draw(torch.from_numpy(features).to(device), settings, template)
    return [F.pad(words.cpu(), (0, model.settings.length - words.shape[1]), value=PAD) for words in steps]


def caption(model: WordModel, features: np.ndarray, settings: Samples, template: str | None = None) -> list[list[str]]:
    """`settings.samples` captions an image: plain draws, or the most agreed of `settings.candidates` draws."""
    model.eval()
    fixed = None if template is None else model.vocabulary.template(template, model.settings.length)
    count = settings.candidates or settings.samples
    rows = np.arange(len(features)).repeat(count)
    drawn = [
        trace(model, features[rows[part]], settings, fixed if fixed is None else fixed.to(runtime.device()))[-1]
        for part in batches(len(rows), ROWS[runtime.device().type], "sampling")
    ]
    ranked = (by_consensus(own) if settings.candidates else own for own in torch.cat(drawn).split(count))
    return [model.vocabulary.decode(own[: settings.samples]) for own in ranked]
