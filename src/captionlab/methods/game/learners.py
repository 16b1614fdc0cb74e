"""Learners: what a listener does with the captions that it has accepted. `der.py` has the paper's."""

import math
from numbers import Real
from typing import Any

import numpy as np
import torch
from torch import Tensor

from captionlab.config import Sampling
from captionlab.data.album import repeats
from captionlab.errors import CaptionlabError
from captionlab.methods.game.player import Player
from captionlab.methods.game.proposers import Turn
from captionlab.methods.game.stories import story_examples
from captionlab.tensors import evenly

BEST = Sampling(temperature=0, beams=3)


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
        self.words: list[str] = []  # That its captioner has made tokens.
        self.rehearsed: list[str] = []  # Its best captions of its own images, before it learnt anything here.

    def _remember(self, turn: Turn, states: list[list[str]]) -> None:
        self.states += states
        for speaker, stories in turn.stories.items():
            if stories:
                vectors = self.player.text_vectors(stories)
                self.stories[speaker] = self.stories.get(speaker, []) + stories
                self.story_vectors[speaker] = torch.cat([self.story_vectors.get(speaker, vectors[:0]), vectors])

    def learn(self, turn: Turn, states: list[list[str]]) -> float | None:
        self._remember(turn, states)
        images, captions = self._pictures(turn, len(states)) if self.player.pictures else self._vectors(turn)
        if self.settings.new_words and hasattr(self.player.captioner, "new_words"):
            heard = [*own for own in (*self.states, *self.stories.values())]
            self._add_words(self.player.captioner.new_words(heard, self.settings.new_words))
        loss = self.player.captioner.learn(images, captions)
        return float(loss) if isinstance(loss, Real | Tensor) else None

    def _add_words(self, words: list[str]) -> None:
        if words:
            self.player.captioner.add_words(words)
            self.words += words

    def _replayed(self, count: int) -> tuple[Tensor, list[str]]:
        """Places and captions. More passes over its training pairs alone would overfit them."""
        player, wanted = self.player, round(count * self.settings.rehearsal)
        if wanted and not self.rehearsed:  # Twice what one update needs, so that the next differs.
            self.rehearsed = player.speak(player.own_places[: 2 * wanted], BEST)
        pairs = evenly(len(player.memory), count - wanted)
        own = evenly(len(self.rehearsed), wanted) if wanted else pairs[:0]
        captions = [player.memory_captions[i] for i in pairs] + [self.rehearsed[i] for i in own]
        return torch.cat([len(player.pool) + pairs, player.own_places[own]]), captions

    def _vectors(self, turn: Turn) -> tuple[np.ndarray, list[str]]:
        player, settings, size = self.player, self.settings, len(self.player.pool)
        tellers = [speaker for speaker in self.stories if len(turn.spoken[speaker][0]) > 1]
        total = settings.examples * size
        held = evenly(len(self.states) * size, math.ceil(total * (1 - settings.story_share - settings.replay)))
        places, replayed = self._replayed(round(total * settings.replay))
        images = player.images(torch.cat([held % size, places]))
        every = [caption for state in self.states for caption in state]
        captions = [every[i] for i in held] + replayed
        for speaker in tellers:
            count = round(total * settings.story_share / len(tellers))
            told = self.stories[speaker], self.story_vectors[speaker]
            imagined, stories = story_examples(player, *told, turn.spoken[speaker], count, settings.story_noise)
            images, captions = np.concatenate([images, imagined]), captions + stories
        return images, captions

    def _pictures(self, turn: Turn, attempts: int) -> tuple[Any, list[str]]:
        """A picture costs far more than a caption. So it learns only those on which it mostly heard partners, if
        there are any, and an example of replay is a remembered picture with all of its captions.
        """
        player, settings, size = self.player, self.settings, len(self.player.pool)
        own = torch.bincount(turn.spoken[player.name][1], minlength=size)
        taught = (2 * own <= attempts).nonzero()[:, 0].tolist() or range(size)
        count = math.ceil(settings.picture_examples)
        pairs = [(place, self.states[i][place]) for place in taught for i in evenly(len(self.states), count)]
        assert player.pictures
        remembered = [size + torch.tensor(rows) for rows in repeats(player.pictures[size:])]
        wanted = round(len(pairs) * settings.replay / (1 - settings.replay))
        replayed = [*remembered[i].tolist() for i in evenly(len(remembered), wanted)]
        pairs += [(place, player.memory_captions[place - size]) for place in replayed]
        return player.images(torch.tensor([place for place, _ in pairs])), [caption for _, caption in pairs]

    def snapshot(self) -> tuple[dict[str, Tensor], dict[str, Any]]:
        return self.story_vectors, {key: getattr(self, key) for key in ("states", "stories", "words", "rehearsed")}

    def restore(self, tensors: dict[str, Tensor], state: dict[str, Any]) -> None:
        self.story_vectors, self.states, self.stories = tensors, state["states"], state["stories"]
        self.rehearsed = state["rehearsed"]
        self._add_words(state["words"])
