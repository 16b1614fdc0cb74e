"""The rounds of the tuned game, and of its controls `accept_all` and `alone`."""

import math
from typing import Any

import torch
from pydantic import ValidationError
from torch import Tensor

from captionlab import runtime
from captionlab.checkpoints import Checkpoint
from captionlab.config import Played, TunedGame
from captionlab.errors import CaptionlabError, first_fault
from captionlab.fusion.tuned.seat import Participant, Seat
from captionlab.fusion.tuned.senses import familiarity
from captionlab.progress import log
from captionlab.tensors import draw


class TunedMatch:
    """Each listener runs a chain an image, whose stationary law is Σ_s w_s q_s(c | z) p(z | c), normalised.

    It picks a speaker s, itself included, with the probability w_s that `attention` gives, and judges by Eq. 6.
    """

    def __init__(self, participants: dict[str, Participant], method: Played, settings: TunedGame, seed: int) -> None:
        sizes = {name: len(participant.pool) for name, participant in participants.items()}
        if len(sizes) < 2 or len(set(sizes.values())) > 1:
            raise CaptionlabError(f"The game needs two participants or more, with pools of the same images: {sizes}.")
        self.method, self.settings, self.seed = method, settings, seed
        runtime.seed(seed, "seats")
        self.seats = {name: Seat(participant, settings) for name, participant in participants.items()}
        self.attention = {name: self._attention(name) for name in self.seats}

    def _attention(self, listener: str) -> Tensor:
        """[N, speakers]: a listener heeds itself on the images that it finds familiar, and its partners on the rest."""
        seat, partners = self.seats[listener], len(self.seats) - 1
        if self.method == "mhcg_tuned":
            odds = self.settings.familiarity * familiarity(seat.own_images, seat.pool)
            own = (odds - math.log(partners)).sigmoid()
        else:
            own = torch.full((len(seat.pool),), float(self.method == "alone"))
        return torch.stack([own if name == listener else (1 - own) / partners for name in self.seats], 1)

    def play(self, checkpoint: Checkpoint | None = None) -> None:
        """A checkpoint needs captioners that are torch modules."""
        for number in range(self._resume(checkpoint), self.settings.rounds + 1):
            runtime.seed(self.seed, "round", number)
            self._round(number)
            if checkpoint:
                self._save(checkpoint, number)

    def _round(self, number: int) -> None:
        asked = {name: draw(w.expand(self.settings.proposals, -1, -1)) for name, w in self.attention.items()}
        proposals = self._propose(asked)
        stories = {name: seat.tell(number) for name, seat in self.seats.items() if self.method != "alone"}
        told = {name: {s: own for s, own in stories.items() if s != name} for name in self.seats}
        known = self._encode({name: sum([*proposals[name], *told[name].values()], []) for name in self.seats})
        for name, seat in self.seats.items():
            vectors = torch.stack([torch.stack([known[name][c] for c in attempt]) for attempt in proposals[name]])
            accepted = torch.stack([seat.judge(*attempt) for attempt in zip(proposals[name], vectors, strict=True)])
            for speaker, own in told[name].items():
                if own:
                    seat.listen(speaker, own, torch.stack([known[name][story] for story in own]))
            share = 100 * accepted.float().mean()
            log.info("round %d of %d: %s accepts %.0f%%", number, self.settings.rounds, name, share)
            picked = {speaker: asked[name] == k for k, speaker in enumerate(self.seats)}
            seat.learn({speaker: (vectors[where], where.nonzero()[:, 1]) for speaker, where in picked.items()})

    def _propose(self, asked: dict[str, Tensor]) -> dict[str, list[list[str]]]:
        """From each listener's speakers [proposals, N] to their captions. One that nobody heeds is never decoded."""
        said: dict[tuple[int, int, int], str] = {}
        for k, seat in enumerate(self.seats.values()):
            wanted = torch.stack([speakers == k for speakers in asked.values()]).any(0).nonzero()
            keys = ((k, attempt, image) for attempt, image in wanted.tolist())
            said |= dict(zip(keys, seat.speak(seat.pool[wanted[:, 1]]), strict=True))
        return {
            name: [[said[k, attempt, i] for i, k in enumerate(row)] for attempt, row in enumerate(speakers.tolist())]
            for name, speakers in asked.items()
        }

    def _encode(self, heard: dict[str, list[str]]) -> dict[str, dict[str, Tensor]]:
        """Each listener's vectors, by caption. Listeners with the same text tower share the work."""
        known: dict[str, dict[str, Tensor]] = {}
        for name, seat in self.seats.items():
            if name not in known:
                alike = [other for other in self.seats if self.seats[other].encode == seat.encode]
                captions = sorted({caption for other in alike for caption in heard[other]})
                known |= dict.fromkeys(alike, dict(zip(captions, seat.vectors(captions), strict=True)))
        return known

    def _save(self, checkpoint: Checkpoint, number: int) -> None:
        tensors, states = {}, {}
        for name, seat in self.seats.items():
            assert isinstance(seat.captioner, torch.nn.Module)
            tensors[f"{name}.weights"] = {k: p.data for k, p in seat.captioner.named_parameters() if p.requires_grad}
            tensors[name], states[name] = seat.snapshot()
        checkpoint.save(tensors, {"round": number, "seats": states})

    def _resume(self, checkpoint: Checkpoint | None) -> int:
        """Restore the last finished round, and return the number of the next."""
        if not (checkpoint and (stored := checkpoint.load())):
            return 1
        tensors, state = stored
        for name, seat in self.seats.items():
            assert isinstance(seat.captioner, torch.nn.Module)
            seat.captioner.load_state_dict(tensors[f"{name}.weights"], strict=False)
            seat.restore(tensors[name], state["seats"][name])
        return int(state["round"]) + 1


def fuse(participants: dict[str, Participant], seed: int = 0, **settings: Any) -> None:
    """Play the tuned game. Each captioner learns in place. `settings` are those of `fusion.tuned`."""
    if foreign := {"lr", "lora_rank", "buffer", "pool"} & settings.keys():
        raise CaptionlabError(f"{sorted(foreign)} belong to a study. Here, each participant brings its own.")
    try:
        game = TunedGame(**settings)
    except ValidationError as error:
        raise CaptionlabError(first_fault(error, "the game has no such setting")) from None
    with torch.random.fork_rng():
        TunedMatch(participants, "mhcg_tuned", game, seed).play()
