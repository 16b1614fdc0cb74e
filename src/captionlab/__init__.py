"""Reproducible captioning research. Each name is imported on first use, which keeps the command quick to start."""

from captionlab.errors import CaptionlabError
from captionlab.registry import register
lazy from captionlab.captioner import Captioner
lazy from captionlab.captioners.clipcap.learner import AgentLearner
lazy from captionlab.captioners.protocol import Kind
lazy from captionlab.config import Section
lazy from captionlab.data.format import Format
lazy from captionlab.encoders.clip import Clip
lazy from captionlab.methods.game.api import fuse
lazy from captionlab.methods.game.judges import Judge
lazy from captionlab.methods.game.player import Participant
lazy from captionlab.methods.method import Method
lazy from captionlab.metrics.api import score
lazy from captionlab.metrics.metric import Metric

__all__ = [
    "AgentLearner", "Captioner", "CaptionlabError", "Clip", "Format", "Judge", "Kind", "Method", "Metric",
    "Participant", "Section", "fuse", "register", "score",
]  # fmt: skip
