"""The Metropolis-Hastings Captioning Game (section 2.2), and its fine-tune baseline."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from captionlab import runtime
from captionlab.checkpoints import Checkpoint
from captionlab.config import Game
from captionlab.fusion.player import Player
from captionlab.progress import log

Method = Literal["mhcg", "finetune"]


def metropolis(log_ratio: Tensor) -> tuple[Tensor, Tensor]:
    """The acceptance probabilities min(1, exp(log_ratio)) and the outcomes, each [N]."""
    probability = log_ratio.clamp_max(0).exp().cpu()
    return probability, torch.rand(len(probability)) < probability


def judge(listener: Player, proposals: list[str]) -> tuple[Tensor, Tensor]:
    """Eq. 6: the listener takes each proposal with probability min(1, p(z | proposal) / p(z | its caption)).

    Returns the probabilities and the outcomes, each [N].
    """
    log_ratio = listener.log_likelihood(proposals) - listener.log_likelihood(listener.captions)
    probability, accepted = metropolis(log_ratio)
    outcomes = zip(proposals, listener.captions, accepted.tolist(), strict=True)
    listener.captions = [proposal if taken else own for proposal, own, taken in outcomes]
    return probability, accepted


@dataclass
class Match:
    """The players, and the record of their play on the `monitored` images of the pool."""

    players: dict[str, Player]
    method: Method
    settings: Game
    monitored: np.ndarray
    seed: int
    turns: list[dict[str, Any]] = field(default_factory=list)
    likelihoods: list[dict[str, Any]] = field(default_factory=list)

    def play(self, checkpoint: Checkpoint | None = None) -> None:
        for number in range(self._resume(checkpoint), self.settings.rounds + 1):
            for name, player in self.players.items():
                runtime.seed(self.seed, "perceive", number, name)
                player.perceive()
                if number == 0:
                    player.captions = player.propose()
            if number > 0:
                first, *others = self.players
                for listener in (*others, first):
                    self._turn(number, listener, speakers=[name for name in self.players if name != listener])
            self._record_likelihoods(number)
            for player in self.players.values():
                player.forget_passing_captions()
            if checkpoint:
                self._save(checkpoint, number)

    def _turn(self, number: int, listener: str, speakers: list[str]) -> None:
        runtime.seed(self.seed, "turn", number, listener)
        hearing = self.players[listener]
        if self.method == "finetune":
            said = [self.players[speaker].propose(pretrained=True) for speaker in speakers]
            hearing.captions = [own[(i + number) % len(own)] for i, own in enumerate(zip(*said, strict=True))]
            log.info("round %d of %d: %s learns from %s", number, self.settings.rounds, listener, ", ".join(speakers))
        else:
            for attempt, speaker in enumerate(speakers * self.settings.proposals):
                own, proposals = hearing.captions, self.players[speaker].propose()
                probability, accepted = judge(hearing, proposals)
                share = 100 * accepted.float().mean()
                log.info("round %d of %d: %s accepts %.0f%%", number, self.settings.rounds, listener, share)
                self.turns += [
                    {
                        "round": number,
                        "attempt": attempt + 1,
                        "listener": listener,
                        "image": i,
                        "own": own[i],
                        "proposal": proposals[i],
                        "probability": probability[i].item(),
                        "accepted": accepted[i].item(),
                    }
                    for i in self.monitored.tolist()
                ]
            hearing.update_text_adapter(runtime.derive_seed(self.seed, number, listener))
            if lr := self.settings.image_adapter_lr:
                hearing.update_image_adapter(lr, runtime.derive_seed(self.seed, number, listener))
        hearing.update_decoder(runtime.derive_seed(self.seed, number, listener))

    def _record_likelihoods(self, number: int) -> None:
        """Figure 3: log p(z^A, z^B | c, φ^A, φ^B) of the captions that each agent holds or would now say."""
        for name, player in self.players.items():
            runtime.seed(self.seed, "monitor", number, name)
            held = [player.captions[i] for i in self.monitored]
            kinds = {"spoken": player.propose(self.monitored) if number else held}
            if self.method == "mhcg":
                kinds["held"] = held
            for kind, captions in kinds.items():
                current, frozen = (
                    torch.stack([p.log_likelihood(captions, self.monitored, old) for p in self.players.values()]).sum(0)
                    for old in (False, True)
                )
                self.likelihoods += [
                    {"round": number, "agent": name, "kind": kind, "image": i, "current": now, "frozen": before}
                    for i, now, before in zip(self.monitored.tolist(), current.tolist(), frozen.tolist(), strict=True)
                ]

    def _save(self, checkpoint: Checkpoint, number: int) -> None:
        tensors: dict[str, dict[str, Tensor]] = {}
        for name, player in self.players.items():
            tensors[name] = {key: p for key, p in player.agent.named_parameters() if p.requires_grad}
            if player.known:
                tensors[name]["known"] = player.text_vectors(list(player.known))
        state = {name: {"held": p.captions, "known": list(p.known)} for name, p in self.players.items()}
        record = {"turns": self.turns, "likelihoods": self.likelihoods}
        checkpoint.save(tensors, {"round": number, "players": state, **record})

    def _resume(self, checkpoint: Checkpoint | None) -> int:
        """Restore the last finished round, and return the number of the next."""
        if not (checkpoint and (stored := checkpoint.load())):
            return 0
        tensors, state = stored
        self.turns, self.likelihoods = state["turns"], state["likelihoods"]
        for name, player in self.players.items():
            vectors = tensors[name].pop("known", torch.empty(0)).numpy()
            player.known = dict(zip(state["players"][name]["known"], vectors, strict=True))
            player.captions = state["players"][name]["held"]
            player.agent.load_state_dict(tensors[name], strict=False)
        return int(state["round"]) + 1
