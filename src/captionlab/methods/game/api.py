"""The tuned game from Python, between any captioners."""

from typing import Any

import pandas as pd
import torch
from pydantic import ValidationError

from captionlab.errors import CaptionlabError, first_fault
from captionlab.methods.game.kinds import Tuned
from captionlab.methods.game.loop import Match
from captionlab.methods.game.player import Participant
from captionlab.methods.game.settings import TunedGame


def fuse(participants: dict[str, Participant], seed: int = 0, **settings: Any) -> pd.DataFrame:
    """Play the tuned game. Each captioner learns in place. `settings` are those of `fusion.tuned`.

    Returns a row for each `round` and `agent`: its `acceptance`, and the `loss` that its `learn` returned, if any.
    """
    if foreign := {"lr", "lora_rank", "buffer", "picture_buffer", "pool"} & settings.keys():
        raise CaptionlabError(f"{sorted(foreign)} belong to a study. Here, each participant brings its own.")
    try:
        game = TunedGame(**settings)
    except ValidationError as error:
        raise CaptionlabError(first_fault(error, "the game has no such setting")) from None
    with torch.random.fork_rng():
        return Match(participants, Tuned.parts(game), game, seed).play()
