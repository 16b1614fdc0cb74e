"""How fast this machine encodes and trains, from a few seconds' trial."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from captionlab.captioners.clipcap.pretraining import new_agent, train_decoder
from captionlab.captioners.clipcap.settings import AgentSettings
from captionlab.captioners.pretrained.learner import PretrainedLearner
from captionlab.config import Encoder
from captionlab.data.album import Pictures
from captionlab.data.manifest import Pairs
from captionlab.data.recognise import Found
from captionlab.encoders.towers import load_tower
from captionlab.errors import CaptionlabError

TIMED_STEPS = 4
WIDTH = 512  # Of ViT-B/32's vectors.


def _seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _readable(found: Found, count: int) -> tuple[Pictures, list[list[str]]]:
    pictures, captions = found.sample(4 * count)
    sound: list[int] = []
    for index in np.random.default_rng(0).permutation(len(pictures)):
        try:
            pictures[index]
        except CaptionlabError:  # The split will list it.
            continue
        if len(sound := [*sound, int(index)]) == count:
            break
    if not sound:
        raise CaptionlabError(f"None of the pictures that were tried from {found} can be read.")
    return pictures[np.array(sound)], [captions[index] or ["a picture of something"] for index in sound]


def encoder_pace(encoder: Encoder, found: Found) -> float:
    """Seconds a picture."""
    if found.holds_vectors:
        return 0.0
    tower, (pictures, _) = load_tower(encoder), _readable(found, 8)
    tower.images([pictures[0]])
    return _seconds(lambda: tower.images(list(pictures))) / len(pictures)


def compact_pace(settings: AgentSettings, encoder: Encoder, captions: list[str]) -> float:
    """Seconds a training step."""
    count = TIMED_STEPS * settings.decoder.batch_size
    pairs = Pairs(np.zeros(len(captions), int), pa.array(captions))
    agent, features = new_agent(settings, encoder, WIDTH, pairs, 0), np.ones((1, WIDTH), np.float32)
    timed = Pairs(np.zeros(count, int), pairs.captions.take(np.random.default_rng(0).integers(len(pairs), size=count)))
    once = settings.decoder.changed(epochs=1)
    return (
        min(_seconds(lambda: train_decoder(agent, features, timed, None, 0, settings=once)) for _ in range(2))
        / TIMED_STEPS
    )


@dataclass
class PretrainedPace:
    """Seconds a picture."""

    encoding: float
    training: float

    @classmethod
    def of(cls, model: str, found: Found) -> PretrainedPace:
        """It refuses a model that cannot be trained."""
        if found.holds_vectors:
            raise CaptionlabError(f"{model} reads pictures, and {found.folder} holds only vectors.")
        learner, (pictures, captions) = PretrainedLearner(model), _readable(found, 4)
        learner.make_trainable()
        encoding = _seconds(lambda: learner.sights.see(pictures[0]))
        learner.sights.encode(pictures)
        training = min(_seconds(lambda: learner.one_pass(pictures, enumerate(captions))) for _ in range(2))
        return cls(encoding, training / len(pictures))
