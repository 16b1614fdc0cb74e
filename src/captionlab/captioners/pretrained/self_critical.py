"""Self-critical training (Rennie et al. 2017), with the mean of a picture's other samples as baseline (Luo 2020)."""

from collections.abc import Callable
from itertools import batched, chain

import numpy as np
import torch
from torch import Tensor

from captionlab.captioners.pretrained.model import PretrainedModel
from captionlab.config import Sampling
from captionlab.data.album import Pictures
from captionlab.overlap import Grams
from captionlab.text import plain, plain_groups
from captionlab.training.loop import Batch, Examples

EXPLORING = Sampling(temperature=0.7, top_p=0.9)
DOCUMENTS = 2000  # Pictures enough to tell how common a phrase is.


def advantages(samples: list[list[str]], references: list[list[str]], documents: list[list[str]]) -> np.ndarray:
    """[pictures, k]: each sample's CIDEr, less the mean of its picture's others. `documents` are plain already."""
    count, ours = len(samples[0]), list(map(plain, chain(*samples)))
    theirs = plain_groups(references)
    grams = Grams(chain(ours, *theirs, *documents))
    rewards = grams.cider(ours, [own for own in theirs for _ in range(count)], documents).reshape(-1, count)
    return np.asarray((rewards - rewards.mean(1, keepdims=True)) * count / (count - 1))


def self_critical(
    model: PretrainedModel, pictures: Pictures, references: list[list[str]], count: int
) -> tuple[Examples, Callable[[Batch], Tensor]]:
    """For `fit`: the model writes `count` captions of a picture, and moves towards the better ones."""
    model.sights.encode(pictures)
    documents = plain_groups(references[:: len(references) // DOCUMENTS + 1])

    def loss(batch: Batch) -> Tensor:
        chosen = batch["index"].cpu().numpy()
        said = model.caption(pictures[chosen.repeat(count)], EXPLORING)
        samples = [list(own) for own in batched(said, count, strict=True)]
        losses = torch.stack([own.sum(1) for own in model.token_losses(model.recall(pictures, chosen), samples)])
        return (losses * losses.new_tensor(advantages(samples, [references[i] for i in chosen], documents))).mean(1)

    return Examples.numbered(len(pictures)), loss
