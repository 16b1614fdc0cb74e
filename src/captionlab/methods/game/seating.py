"""From a study's agents to the game's participants: what each sees of the pool, and what it remembers."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import torch

from captionlab.captioners.protocol import caption_all, kind_of
from captionlab.captioners.task import Task
from captionlab.config import Sampling
from captionlab.data.album import Pictures
from captionlab.encoders.clip import Clip
from captionlab.methods.game.familiarity import familiarity
from captionlab.methods.game.player import Encode, Participant
from captionlab.methods.pool import Pool, memory_of
from captionlab.progress import log

GREEDY = Sampling(temperature=0)


@dataclass
class Images:
    """Their vectors [N, D], and their pictures if the captioner reads those."""

    vectors: np.ndarray
    pictures: Pictures | None

    def __getitem__(self, index: np.ndarray) -> Images:
        return Images(self.vectors[index], self.pictures and self.pictures[index])

    def captioned_by(self, captioner: Any) -> list[str]:
        return [samples[0] for samples in caption_all(captioner, self.pictures or self.vectors, GREEDY)]


Memory = tuple[Images, list[str]]


def _known(task: Task, captioner: Any, reads_pictures: bool) -> Memory:
    """Of its own dataset. A picture that has no caption gets the captioner's own."""
    if not reads_pictures and len(task.pairs("pretrain")):
        vectors, captions = memory_of(task, task.settings.buffer)
        return Images(vectors, None), captions
    size = getattr(task.settings, "picture_buffer", task.settings.buffer) if reads_pictures else task.settings.buffer
    rows, each = task.some_rows(size, "pretrain")
    images = Images(task.images(rows), task.pictures(rows) if reads_pictures else None)
    if not any(each):
        return images, images.captioned_by(captioner)
    return images[np.arange(len(rows)).repeat(list(map(len, each)))], [*own for own in each]


def own_ground(pool: np.ndarray, encode: Encode, own: list[str], others: list[list[str]]) -> np.ndarray:
    """Places in the pool that an agent with no data may take for its own, from everyone's captions of it.

    It starts from its share of the images: those that its captions fit best beside its partners'. A caption's fit is
    noisy, so it keeps the images that look like those.
    """
    fit, *theirs = ((pool * encode(captions)).sum(1) for captions in (own, *others))
    best = np.argsort(np.max(theirs, 0) - fit, kind="stable")[: max(2, len(pool) // (1 + len(others)))]
    vectors = torch.tensor(pool, dtype=torch.float32)
    alike = np.flatnonzero(familiarity(vectors[best], vectors) > 0)
    return alike if len(alike) > 1 else best


def seat(tasks: list[Task], captioners: list[Any], share: float = 1.0) -> dict[str, Participant]:
    clip, pools, participants = cache(Clip), [], {}
    for task in tasks:
        pool, reads_pictures = Pool(task.pool_data), kind_of(task.needs[0]).reads == "pictures"
        pools.append(Images(pool.features(share), pool.pictures(share) if reads_pictures else None))
    said = cache(lambda k: pools[k].captioned_by(captioners[k]))
    for k, (task, captioner, images) in enumerate(zip(tasks, captioners, pools, strict=True)):
        assert task.agent and task.encoder
        encode = clip(task.encoder.model, str(task.encoder.pretrained)).texts
        if task.data:
            remembered, captions = _known(task, captioner, images.pictures is not None)
        else:
            places = own_ground(images.vectors, encode, said(k), [said(j) for j in range(len(tasks)) if j != k])
            log.info(
                "%s has no data of its own, and takes %d of the pool's images for its ground", task.agent, len(places)
            )
            remembered, captions = images[places], [said(k)[place] for place in places]
        pictures = (images.pictures, remembered.pictures) if images.pictures and remembered.pictures else None
        memory = remembered.vectors, captions
        participants[task.agent] = Participant(captioner, encode, images.vectors, memory, pictures=pictures)
    return participants
