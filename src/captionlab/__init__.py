"""Reproducible captioning research. Each name is imported on first use, which keeps the command quick to start."""

from captionlab.errors import CaptionlabError
lazy from captionlab.captioner import Captioner
lazy from captionlab.encoders.clip import Clip
lazy from captionlab.fusion.tuned.game import fuse
lazy from captionlab.fusion.tuned.learner import AgentLearner
lazy from captionlab.fusion.tuned.seat import Participant
lazy from captionlab.metrics.api import score

__all__ = ["AgentLearner", "Captioner", "CaptionlabError", "Clip", "Participant", "fuse", "score"]
