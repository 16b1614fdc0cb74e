"""The paper's measurements of a game, on some images of the pool: each judgement, and Figure 3."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from captionlab import runtime
from captionlab.methods.game.player import Player
from captionlab.methods.game.proposers import Turn


class Monitor:
    """`judged` is whether there is a judge. Without one, the held captions are just the partner's."""

    def __init__(self, images: np.ndarray, seed: int, judged: bool) -> None:
        self.images, self.seed, self.judged = images, seed, judged
        self.records: dict[str, list[dict[str, Any]]] = {"turns": [], "likelihoods": []}

    def after_attempt(
        self, turn: Turn, attempt: int, held: list[str], proposals: list[str], probability: Tensor, accepted: Tensor
    ) -> None:
        for image in self.images.tolist() if self.judged else ():
            keys = {"round": turn.number, "attempt": attempt, "listener": turn.listener.name, "image": image}
            outcome = {"probability": probability[image].item(), "accepted": accepted[image].item()}
            self.records["turns"].append(keys | {"own": held[image], "proposal": proposals[image]} | outcome)

    def after_round(self, number: int, players: dict[str, Player]) -> None:
        """log p(z^A, z^B | c, φ^A, φ^B) of the captions that each agent holds, or would now say."""

        def joint(captions: list[str], pretrained: bool) -> list[float]:
            each = [player.agent_state.log_likelihood(captions, self.images, pretrained) for player in players.values()]
            return torch.stack(each).sum(0).tolist()

        for name, player in players.items():
            runtime.seed(self.seed, "monitor", number, name)
            held = [player.held[image] for image in self.images]
            kinds = {"spoken": player.agent_state.propose(self.images) if number else held}
            if self.judged:
                kinds["held"] = held
            for kind, captions in kinds.items():
                rows = zip(self.images.tolist(), joint(captions, False), joint(captions, True), strict=True)
                self.records["likelihoods"] += [
                    {"round": number, "agent": name, "kind": kind, "image": image, "current": now, "frozen": before}
                    for image, now, before in rows
                ]
