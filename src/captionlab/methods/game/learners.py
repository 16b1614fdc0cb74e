"""Learners: what a listener does with the captions that it has accepted. `der.py` has the paper's."""

from numbers import Real
from typing import Any

import numpy as np
import torch
from torch import Tensor

from captionlab.errors import CaptionlabError
from captionlab.methods.game.player import Player
from captionlab.methods.game.proposers import Turn
from captionlab.methods.game.stories import imagine
from captionlab.tensors import evenly


class Learner:
    """One listener's."""

    def __init__(self, player: Player, settings: Any, seed: int) -> None:
        self.player, self.settings, self.seed = player, settings, seed

    def learn(self, turn: Turn, states: list[list[str]]) -> float | None:
        """`states` is what the listener held after each of the turn's attempts. Returns the captioner's loss."""
        raise NotImplementedError

    def snapshot(self) -> tuple[dict[str, Tensor], dict[str, Any]]:
        """All that it keeps between rounds, other than the captioner's weights."""
        return {}, {}

    def restore(self, tensors: dict[str, Tensor], state: dict[str, Any]) -> None:
        pass


class Replay(Learner):
    """The captioner learns every caption that a chain has held, the stories, and its own pairs again."""

    def __init__(self, player: Player, settings: Any, seed: int) -> None:
        super().__init__(player, settings, seed)
        if not hasattr(player.captioner, "learn"):
            raise CaptionlabError(f"{player.name} cannot play: its captioner has no method `learn`.")
        self.states: list[list[str]] = []
        self.stories: dict[str, list[str]] = {}  # By speaker, as are their vectors.
        self.story_vectors: dict[str, Tensor] = {}

    def _remember(self, turn: Turn, states: list[list[str]]) -> None:
        self.states += states
        for speaker, stories in turn.stories.items():
            if stories:
                vectors = self.player.text_vectors(stories)
                self.stories[speaker] = self.stories.get(speaker, []) + stories
                self.story_vectors[speaker] = torch.cat([self.story_vectors.get(speaker, vectors[:0]), vectors])

    def learn(self, turn: Turn, states: list[list[str]]) -> float | None:
        self._remember(turn, states)
        player, settings, size = self.player, self.settings, len(self.player.pool)
        tellers = [speaker for speaker in self.stories if len(turn.spoken[speaker][0]) > 1]
        examples = settings.picture_examples if player.pictures else settings.examples
        total = examples * size / (1 if tellers else 1 - settings.story_share)
        held = evenly(len(self.states) * size, round(total * (1 - settings.story_share - settings.replay)))
        replayed = evenly(len(player.memory), round(total * settings.replay))
        images = player.images(torch.cat([held % size, size + replayed]))
        every = [caption for state in self.states for caption in state]
        captions = [every[i] for i in held] + [player.memory_captions[i] for i in replayed]
        for speaker in tellers:
            drawn = evenly(len(self.stories[speaker]), round(total * settings.story_share / len(tellers)))
            proposals, heard = turn.spoken[speaker]
            imagined = imagine(self.story_vectors[speaker][drawn], player.text_vectors(proposals), player.pool[heard])
            images = np.concatenate([images, imagined.numpy()])
            captions += [self.stories[speaker][i] for i in drawn]
        loss = player.captioner.learn(images, captions)
        return float(loss) if isinstance(loss, Real | Tensor) else None

    def snapshot(self) -> tuple[dict[str, Tensor], dict[str, Any]]:
        return self.story_vectors, {"states": self.states, "stories": self.stories}

    def restore(self, tensors: dict[str, Tensor], state: dict[str, Any]) -> None:
        self.story_vectors, self.states, self.stories = tensors, state["states"], state["stories"]
