"""Reproducible captioning research. The Python API is `score`, `Captioner` and `fuse`."""

from typing import TYPE_CHECKING, Any

from captionlab.errors import CaptionlabError

if TYPE_CHECKING:
    from captionlab.captioner import Captioner
    from captionlab.encoders.clip import Clip
    from captionlab.fusion.tuned.game import fuse
    from captionlab.fusion.tuned.learner import AgentLearner
    from captionlab.fusion.tuned.seat import Participant
    from captionlab.metrics.api import score

__all__ = ["AgentLearner", "Captioner", "CaptionlabError", "Clip", "Participant", "fuse", "score"]
_HOMES = {
    "AgentLearner": "fusion.tuned.learner",
    "Captioner": "captioner",
    "Clip": "encoders.clip",
    "Participant": "fusion.tuned.seat",
    "fuse": "fusion.tuned.game",
    "score": "metrics.api",
}


def __getattr__(name: str) -> Any:
    """Each is imported on first use, which keeps the command line quick to start."""
    from importlib import import_module

    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"captionlab.{_HOMES[name]}"), name)
