"""How much one update of Table 6 teaches a pretrained agent, with and without dropout in DER++'s α term.

    python scripts/der_dropout.py STUDY LISTENER SPEAKER

Run it in a study's folder, once the agents are pretrained. The listener learns one batch of the speaker's captions.
"""

import sys
from pathlib import Path

import pandas as pd
import torch

from captionlab import runtime
from captionlab.captioners.clipcap.agent import Agent
from captionlab.captioners.clipcap.decoder import IGNORED, caption_loss
from captionlab.data.manifest import Manifest
from captionlab.encoders.store import Features
from captionlab.methods.game.der import DarkReplay
from captionlab.methods.game.player import Participant, Player
from captionlab.methods.game.settings import Game
from captionlab.metrics.bootstrap import estimate

IMAGES, BUFFER = 40, 200
ARMS = {"dropout in the α term": {"der_dropout": True}, "the default": {}, "no α term": {"der_alpha": 0}}


@torch.no_grad()
def losses(learner: DarkReplay) -> torch.Tensor:
    """Of each held caption, in nats a token and without dropout."""
    decoder = learner.agent.decoder
    tokens = decoder.tokenize(learner.player.held).to(runtime.device())
    return (caption_loss(decoder(learner.agent_state.z, tokens), tokens) / (tokens != IGNORED).sum(1)).cpu()


def main(study: str, listener: str, speaker: str) -> None:
    def data(agent: str) -> tuple[Manifest, Features]:
        shards = sorted(Path("data", study).glob(f"features/*/{agent}.*.npy"))
        return Manifest(Path(f"data/{study}/manifests/{agent}.parquet")), Features([shards[-1], *shards[:-1]])

    def pretrained(agent: str) -> Agent:
        return Agent.load(Path(f"results/{study}/models/pretrain-{agent}"))

    (theirs, their_features), (own, own_features) = data(speaker), data(listener)
    pool, remembered = their_features[theirs.rows("game")[:IMAGES]], own.pairs("pretrain").sample(BUFFER, 0)
    memory = own_features[remembered.rows], remembered.captions.to_pylist()
    runtime.seed("speaker")
    said = pretrained(speaker).caption(pool, Game().sampling)
    for name, changes in ARMS.items():
        settings = Game(**changes)
        player = Player(listener, Participant(pretrained(listener), None, pool, memory), settings.sampling)
        player.held = said
        before = losses(learner := DarkReplay(player, settings, seed=0))
        learner.update_decoder(seed=0)
        fall = estimate(pd.DataFrame({"fall": before - losses(learner)}), "fall")
        print(f"{name}: from {before.mean():.3f}, the loss falls by {fall.value:.4f} [{fall.low:.4f}, {fall.high:.4f}]")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 4 else sys.exit(__doc__)
