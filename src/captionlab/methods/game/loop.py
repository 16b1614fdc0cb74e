"""The rounds of every game (section 2.2)."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
import torch
from torch import Tensor, nn

from captionlab import runtime
from captionlab.errors import CaptionlabError
from captionlab.methods.game.judges import JUDGES, Judge
from captionlab.methods.game.learners import Learner
from captionlab.methods.game.monitor import Monitor
from captionlab.methods.game.player import Participant, Player
from captionlab.methods.game.proposers import Proposer, Turn
from captionlab.progress import log
from captionlab.training.checkpoints import Checkpoint


@dataclass
class Parts:
    proposer: type[Proposer]
    judge: str
    learner: type[Learner]


def _log_likelihood(judge: Judge, captions: list[str]) -> Tensor:
    values = torch.as_tensor(judge.log_likelihood(captions), dtype=torch.float32).cpu()
    if values.shape != (len(captions),) or values.isnan().any():
        raise CaptionlabError(
            f"The judge {judge.name} must give one number, not NaN, for each of {len(captions)} images."
        )
    return values


def metropolis_step(judge: Judge, proposals: list[str], temperature: float = 1.0) -> tuple[Tensor, Tensor]:
    """Eq. 6: the listener takes each proposal with probability min(1, p(z | proposal) / p(z | its caption)).

    Returns the probabilities and the outcomes, each [N].
    """
    listener = judge.player
    proposed = _log_likelihood(judge, proposals) / temperature
    held = _log_likelihood(judge, listener.held) / temperature if listener.held else -torch.inf
    probability = (proposed - held).nan_to_num(0).clamp_max(0).exp()  # Two impossible captions are alike.
    accepted = torch.rand(len(proposals)) < probability
    outcomes = zip(proposals, listener.held or proposals, accepted.tolist(), strict=True)
    listener.held = [proposal if taken else own for proposal, own, taken in outcomes]
    return probability, accepted


class Match:
    """`rounds` gets a row for each turn: the share of proposals accepted, and the listener's loss."""

    def __init__(
        self,
        participants: dict[str, Participant],
        parts: Parts,
        settings: Any,
        seed: int,
        monitor: Monitor | None = None,
    ) -> None:
        sizes = {name: len(participant.pool) for name, participant in participants.items()}
        if len(sizes) < 2 or len(set(sizes.values())) > 1:
            raise CaptionlabError(f"The game needs two participants or more, with pools of the same images: {sizes}.")
        self.settings, self.monitor = settings, monitor
        runtime.seed(seed, "seats")
        self.players = {name: Player(name, own, settings.sampling) for name, own in participants.items()}
        self.judges = {name: JUDGES[parts.judge](player) for name, player in self.players.items()}
        self.learners = {name: parts.learner(player, settings, seed) for name, player in self.players.items()}
        self.proposer = parts.proposer(self.players, settings, seed)
        self.rounds: list[dict[str, Any]] = []

    def play(self, checkpoint: Checkpoint | None = None) -> pd.DataFrame:
        """Only captioners that are torch modules can be checkpointed; with others, a broken game starts again."""
        if not all(isinstance(player.captioner, nn.Module) for player in self.players.values()):
            checkpoint = None
        for number in range(self._resume(checkpoint), self.settings.rounds + 1):
            if number == 0:
                self.proposer.start()
            else:
                self.play_round(number)
            if self.monitor:
                self.monitor.after_round(number, self.players)
            for player in self.players.values():
                player.forget_passing_captions()
            if checkpoint:
                self._save(checkpoint, number)
        return pd.DataFrame(self.rounds).astype({"loss": float})

    def play_round(self, number: int) -> None:
        for turn in self.proposer.turns(number):
            self._listen(turn)

    def _listen(self, turn: Turn) -> None:
        listener, name = turn.listener, turn.listener.name
        states, outcomes = [], []
        for attempt, proposals in enumerate(turn.attempts, 1):
            before = listener.held
            probability, accepted = metropolis_step(self.judges[name], proposals, self.settings.judge_temperature)
            states.append(listener.held)
            outcomes.append(accepted)
            if self.monitor:
                self.monitor.after_attempt(turn, attempt, before, proposals, probability, accepted)
        share = torch.stack(outcomes).float().mean().item()
        log.info("round %d of %d: %s accepts %.0f%%", turn.number, self.settings.rounds, name, 100 * share)
        loss = self.learners[name].learn(turn, states)
        self.rounds.append({"round": turn.number, "agent": name, "acceptance": share, "loss": loss})

    def _save(self, checkpoint: Checkpoint, number: int) -> None:
        tensors, players = {}, {}
        for name, player in self.players.items():
            tensors[f"{name}.weights"] = {key: p for key, p in player.captioner.named_parameters() if p.requires_grad}
            tensors[f"{name}.learner"], learnt = self.learners[name].snapshot()
            if player.encoded:
                tensors[name] = {"encoded": player.text_vectors(list(player.encoded))}
            players[name] = {"held": player.held, "encoded": list(player.encoded), "learner": learnt}
        monitored = self.monitor.records if self.monitor else {}
        checkpoint.save(tensors, {"round": number, "players": players, "rounds": self.rounds, "monitored": monitored})

    def _resume(self, checkpoint: Checkpoint | None) -> int:
        """Restore the last finished round, and return the number of the next."""
        if not (checkpoint and (stored := checkpoint.load())):
            return 0
        tensors, state = stored
        self.rounds = state["rounds"]
        if self.monitor:
            self.monitor.records = state["monitored"]
        for name, player in self.players.items():
            own = state["players"][name]
            player.held = own["held"]
            if own["encoded"]:
                player.encoded = dict(zip(own["encoded"], tensors[name]["encoded"].numpy(), strict=True))
            self.learners[name].restore(tensors.get(f"{name}.learner", {}), own["learner"])  # It may add weights.
            player.captioner.load_state_dict(tensors[f"{name}.weights"], strict=False)
        return int(state["round"]) + 1
