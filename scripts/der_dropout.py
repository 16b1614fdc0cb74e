"""How much one update of Table 6 teaches a pretrained agent, with and without dropout in DER++'s α term.

    python scripts/der_dropout.py LISTENER SPEAKER

Run it in a study's folder, once the agents are pretrained. The listener learns one batch of the speaker's captions.
"""

import sys

import pandas as pd
import torch

from captionlab import runtime
from captionlab.captioners.clipcap.decoder import IGNORED, caption_loss
from captionlab.jobs.layout import Layout
from captionlab.jobs.systems import open_data, open_model
from captionlab.methods.game.der import DarkReplay
from captionlab.methods.game.player import Participant, Player
from captionlab.methods.game.settings import Game
from captionlab.metrics.bootstrap import estimate
from captionlab.pipeline.settings import PARAMS, load_study

IMAGES, BUFFER = 40, 200
ARMS = {"dropout in the α term": {"der_dropout": True}, "the default": {}, "no α term": {"der_alpha": 0}}


@torch.no_grad()
def losses(learner: DarkReplay) -> torch.Tensor:
    """Of each held caption, in nats a token and without dropout."""
    decoder = learner.agent.decoder
    tokens = decoder.tokenize(learner.player.held).to(runtime.device())
    return (caption_loss(decoder(learner.agent_state.z, tokens), tokens) / (tokens != IGNORED).sum(1)).cpu()


def main(listener: str, speaker: str) -> None:
    layout = Layout(study := load_study([PARAMS]))
    learning, speaking = (study.every_system[f"pretrain-{agent}"] for agent in (listener, speaker))
    own, theirs = open_data(layout, learning.encoder, listener, True), open_data(layout, speaking.encoder, speaker)
    pool, remembered = (
        theirs.images(theirs.manifest.rows("game")[:IMAGES]),
        own.manifest.pairs("pretrain").sample(BUFFER, 0),
    )
    memory = own.images(remembered.rows), remembered.captions.to_pylist()
    runtime.seed("speaker")
    said = open_model(layout, speaking, study.seeds[0]).caption(pool, Game().sampling)
    for name, changes in ARMS.items():
        settings = Game(**changes)
        agent = open_model(layout, learning, study.seeds[0])
        player = Player(listener, Participant(agent, None, pool, memory), settings.sampling)
        player.held = said
        before = losses(learner := DarkReplay(player, settings, seed=0))
        learner.update_decoder(seed=0)
        fall = estimate(pd.DataFrame({"fall": before - losses(learner)}), "fall")
        print(f"{name}: from {before.mean():.3f}, the loss falls by {fall.value:.4f} [{fall.low:.4f}, {fall.high:.4f}]")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 3 else sys.exit(__doc__)
