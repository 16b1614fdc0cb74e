"""Proposers: who speaks to whom in a round, and what they say."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from captionlab import runtime
from captionlab.config import Sampling
from captionlab.methods.game.familiarity import familiarity
from captionlab.methods.game.player import Player
from captionlab.methods.game.stories import tell
from captionlab.tensors import draw


@dataclass
class Turn:
    """What one listener hears in a round: in each attempt, a proposal for every image."""

    number: int
    listener: Player
    attempts: Iterable[list[str]]
    stories: dict[str, list[str]] = field(default_factory=dict)  # By speaker, as is the next.
    spoken: dict[str, tuple[list[str], Tensor]] = field(default_factory=dict)  # Its proposals, and their images.


class Proposer:
    def __init__(self, players: dict[str, Player], settings: Any, seed: int) -> None:
        self.players, self.settings, self.seed = players, settings, seed

    def start(self) -> None:
        """Give the players their first captions. One that holds none accepts its first proposal."""

    def turns(self, number: int) -> Iterator[Turn]:
        """Each listener has judged and learnt before the next turn is asked for."""
        raise NotImplementedError


class TakingTurns(Proposer):
    """Section 2.2: the roles swap within a round, so the second speaker has already learnt from the first."""

    def _perceive(self, player: Player, number: int) -> None:
        runtime.seed(self.seed, "perceive", number, player.name)
        player.agent_state.perceive(sample=self.settings.perceive == "sample")

    def start(self) -> None:
        for player in self.players.values():
            self._perceive(player, 0)
            player.held = player.agent_state.propose()

    def turns(self, number: int) -> Iterator[Turn]:
        first, *others = self.players.values()
        for player in (first, *others):
            self._perceive(player, number)
        for listener in (*others, first):
            runtime.seed(self.seed, "turn", number, listener.name)
            speakers = [player for player in self.players.values() if player is not listener]
            yield Turn(number, listener, self.attempts(speakers, number))

    def attempts(self, speakers: list[Player], number: int) -> Iterator[list[str]]:
        for speaker in speakers * self.settings.proposals:
            yield speaker.agent_state.propose()


class FrozenPartners(TakingTurns):
    """The pretrained partners speak, and share the images out in rotation."""

    def attempts(self, speakers: list[Player], number: int) -> Iterator[list[str]]:
        said = [speaker.agent_state.propose(pretrained=True) for speaker in speakers]
        yield [own[(image + number) % len(speakers)] for image, own in enumerate(zip(*said, strict=True))]


class Mixture(Proposer):
    """All speak before any learns. For each proposal, a listener draws a speaker s, itself included, by `weights`.

    An image's chain then has the stationary law Σ_s w_s q_s(c | z) p(z | c), normalised.
    """

    tells_stories = True

    def __init__(self, players: dict[str, Player], settings: Any, seed: int) -> None:
        super().__init__(players, settings, seed)
        self.weights: dict[str, Tensor] = {}  # By listener: [N, speakers].
        for name, listener in players.items():
            own = self.own_weight(listener)
            others = (1 - own) / (len(players) - 1)
            self.weights[name] = torch.stack([own if speaker == name else others for speaker in players], 1)

    def own_weight(self, listener: Player) -> Tensor:
        """[N]: a listener heeds itself on the images that it finds familiar, and its partners on the rest."""
        odds = self.settings.familiarity * familiarity(listener.own_images, listener.pool)
        return (odds - math.log(len(self.players) - 1)).sigmoid()

    def turns(self, number: int) -> Iterator[Turn]:
        runtime.seed(self.seed, "round", number)
        drawn = {name: draw(weights.expand(self.settings.proposals, -1, -1)) for name, weights in self.weights.items()}
        said, stories = self._speak(drawn), {}
        for name, speaker in self.players.items() if self.tells_stories else ():
            if any(listener is not speaker and not listener.pictures for listener in self.players.values()):
                stories[name] = tell(speaker, number, round(self.settings.stories * len(speaker.pool)))
        turns = [
            self._turn(number, listener, drawn[name], said[name], stories) for name, listener in self.players.items()
        ]
        _encode_together(turns)
        return iter(turns)

    def _sampling(self, speaker: Player, listener: Player) -> Sampling:
        """A reader of pictures can afford few examples, so it hears a quick speaker's best captions."""
        slow_listener = listener.pictures and not speaker.pictures
        sampling: Sampling = self.settings.picture_sampling if slow_listener else self.settings.sampling
        return sampling

    def _speak(self, drawn: dict[str, Tensor]) -> dict[str, dict[tuple[int, int, int], str]]:
        """For each listener, captions by speaker, attempt and image. Only those that were drawn are decoded."""
        said: dict[str, dict[tuple[int, int, int], str]] = {name: {} for name in drawn}
        for k, speaker in enumerate(self.players.values()):
            ways = {name: self._sampling(speaker, listener) for name, listener in self.players.items()}
            for sampling in dict.fromkeys(ways.values()):
                listeners = [name for name in ways if ways[name] == sampling]
                wanted = torch.stack([drawn[name] == k for name in listeners]).any(0).nonzero()
                keys = ((k, attempt, image) for attempt, image in wanted.tolist())
                captions = dict(zip(keys, speaker.speak(wanted[:, 1], sampling), strict=True))
                for name in listeners:
                    said[name] |= captions
        return said

    def _turn(
        self, number: int, listener: Player, speakers: Tensor, said: dict[Any, str], stories: dict[str, list[str]]
    ) -> Turn:
        """`speakers` is [attempts, N]."""
        attempts = [[said[k, attempt, i] for i, k in enumerate(row)] for attempt, row in enumerate(speakers.tolist())]
        turn = Turn(number, listener, attempts)
        if not listener.pictures:  # A vector can be imagined for a story, and a picture cannot.
            turn.stories = {name: own for name, own in stories.items() if name != listener.name}
        for k, name in enumerate(self.players):
            places = (speakers == k).nonzero()
            turn.spoken[name] = [attempts[attempt][image] for attempt, image in places.tolist()], places[:, 1]
        return turn


class PartnersOnly(Mixture):
    def own_weight(self, listener: Player) -> Tensor:
        return torch.zeros(len(listener.pool))


class NoPartner(Mixture):
    tells_stories = False

    def own_weight(self, listener: Player) -> Tensor:
        return torch.ones(len(listener.pool))


def _encode_together(turns: list[Turn]) -> None:
    """Listeners with the same text tower share the work."""
    waiting = turns
    while waiting:
        encode = waiting[0].listener.encode
        alike = [turn for turn in waiting if turn.listener.encode == encode]
        waiting = [turn for turn in waiting if turn.listener.encode != encode]
        captions = sorted(
            {caption for turn in alike for own in (*turn.attempts, *turn.stories.values()) for caption in own}
        )
        vectors = dict(zip(captions, encode(captions), strict=True))
        for turn in alike:
            turn.listener.encoded |= vectors
