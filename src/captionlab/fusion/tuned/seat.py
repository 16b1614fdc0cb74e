"""One participant's private side of the tuned game."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from captionlab.config import Sampling, TunedGame
from captionlab.errors import CaptionlabError
from captionlab.fusion.game import metropolis
from captionlab.fusion.tuned.senses import centred_cosine, imagine
from captionlab.tensors import evenly
from captionlab.text import words

CENTRE_SAMPLE = 256  # Remembered captions, enough to find their mean vector.
Encode = Callable[[Sequence[str]], np.ndarray]


class Learner(Protocol):
    """All that the game asks of a captioner. `features` are CLIP image vectors [N, D]."""

    def caption(self, features: np.ndarray, sampling: Sampling) -> list[str]: ...

    def learn(self, features: np.ndarray, captions: list[str]) -> None: ...


@dataclass
class Participant:
    """A captioner, with its CLIP's text tower, its view of the pool [N, D], and pairs from its own training."""

    captioner: Learner
    encode: Encode
    pool: np.ndarray
    memory: tuple[np.ndarray, list[str]]

    def __post_init__(self) -> None:
        features, captions = self.memory
        if self.pool.ndim != 2 or features.shape != (len(captions), self.pool.shape[1]):
            raise CaptionlabError(
                f"A pool of shape {self.pool.shape} does not go with a memory of shape {features.shape} and "
                f"{len(captions)} captions. Give one vector a row, all of one width, and one caption a memory row."
            )
        if min(len(self.pool), len(captions)) < 2:
            raise CaptionlabError("A participant needs at least two pool images and two remembered pairs.")
        if not (np.isfinite(self.pool).all() and np.isfinite(features).all()):
            raise CaptionlabError("A participant's pool or memory holds a vector that is not finite.")


class Seat:
    """Only captions pass in and out. `states` keeps every caption that each image's chain has held."""

    def __init__(self, participant: Participant, settings: TunedGame) -> None:
        self.captioner, self.encode, self.settings = participant.captioner, participant.encode, settings
        self.pool, self.memory = (
            torch.tensor(x, dtype=torch.float32) for x in (participant.pool, participant.memory[0])
        )
        self.memory_captions = participant.memory[1]
        distinct = torch.from_numpy(np.unique(self.memory, axis=0))
        self.own_images = distinct[torch.randperm(len(distinct))]
        self.private = {tuple(words(caption)) for caption in self.memory_captions}
        sample = torch.randperm(len(self.memory))[:CENTRE_SAMPLE]
        self.centres = self.memory.mean(0), self.vectors([self.memory_captions[i] for i in sample]).mean(0)
        self.states: list[list[str]] = []
        self.held_fit = torch.full((len(self.pool),), -torch.inf)
        self.stories: dict[str, list[str]] = {}  # By speaker, as are their vectors.
        self.story_vectors: dict[str, Tensor] = {}

    def vectors(self, captions: Sequence[str]) -> Tensor:
        return torch.tensor(self.encode(captions), dtype=torch.float32)

    def speak(self, features: Tensor) -> list[str]:
        said = list(self.captioner.caption(features.numpy(), self.settings.sampling)) if len(features) else []
        if len(said) != len(features):
            raise CaptionlabError(f"A captioner gave {len(said)} captions for {len(features)} images.")
        return said

    def tell(self, number: int) -> list[str]:
        """A round's stories: fresh captions of remembered images. One that repeats a training caption is withheld."""
        count = round(self.settings.stories * len(self.pool))
        images = torch.arange((number - 1) * count, number * count) % len(self.own_images)
        return [story for story in self.speak(self.own_images[images]) if tuple(words(story)) not in self.private]

    def judge(self, proposals: list[str], vectors: Tensor) -> Tensor:
        """Eq. 6 on one proposal an image. Returns the outcomes [N]."""
        fit = self._fit(vectors) / self.settings.judge_temperature
        _, accepted = metropolis(fit - self.held_fit)
        held = self.states[-1] if self.states else proposals
        self.states.append([new if yes else old for new, old, yes in zip(proposals, held, accepted, strict=True)])
        self.held_fit = fit.where(accepted, self.held_fit)
        return accepted

    def _fit(self, vectors: Tensor) -> Tensor:
        match self.settings.judge:
            case "clip":
                return centred_cosine(self.pool, vectors, *self.centres)
            case "probvlm":
                if not hasattr(self.captioner, "log_likelihood"):
                    raise CaptionlabError("The probvlm judge needs one of captionlab's own agents.")
                return self.captioner.log_likelihood(self.pool.numpy(), vectors)
        return torch.zeros(len(vectors))

    def listen(self, speaker: str, stories: list[str], vectors: Tensor) -> None:
        self.stories[speaker] = self.stories.get(speaker, []) + stories
        self.story_vectors[speaker] = torch.cat([self.story_vectors.get(speaker, vectors[:0]), vectors])

    def learn(self, heard: dict[str, tuple[Tensor, Tensor]]) -> None:
        """`heard` gives the vectors of each speaker's proposals in this round, and the images that they describe."""
        settings = self.settings
        told = {name: stories for name, stories in self.stories.items() if stories and len(heard[name][0]) > 1}
        total = settings.examples * len(self.pool) / (1 if told else 1 - settings.story_share)
        held = evenly(len(self.states) * len(self.pool), round(total * (1 - settings.story_share - settings.replay)))
        replayed = evenly(len(self.memory), round(total * settings.replay))
        features = [self.pool[held % len(self.pool)], self.memory[replayed]]
        every = [caption for state in self.states for caption in state]
        captions = [every[i] for i in held] + [self.memory_captions[i] for i in replayed]
        for name, stories in told.items():
            drawn, (texts, images) = evenly(len(stories), round(total * settings.story_share / len(told))), heard[name]
            features.append(imagine(self.story_vectors[name][drawn], texts, self.pool[images]))
            captions += [stories[i] for i in drawn]
        self.captioner.learn(torch.cat(features).numpy(), captions)

    def snapshot(self) -> tuple[dict[str, Tensor], dict[str, Any]]:
        vectors = {f"stories/{name}": own for name, own in self.story_vectors.items()}
        return {"held_fit": self.held_fit, **vectors}, {"states": self.states, "stories": self.stories}

    def restore(self, tensors: dict[str, Tensor], state: dict[str, Any]) -> None:
        self.held_fit, self.states, self.stories = tensors["held_fit"], state["states"], state["stories"]
        self.story_vectors = {name: tensors[f"stories/{name}"] for name in self.stories}
