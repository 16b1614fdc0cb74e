"""Reproducible captioning research. The Python API is `score` and `Captioner`."""

from typing import TYPE_CHECKING, Any

from captionlab.errors import CaptionlabError

if TYPE_CHECKING:
    from captionlab.captioner import Captioner
    from captionlab.metrics.api import score

__all__ = ["Captioner", "CaptionlabError", "score"]


def __getattr__(name: str) -> Any:
    """Both are imported on first use, which keeps the command line quick to start."""
    from importlib import import_module

    homes = {"score": "captionlab.metrics.api", "Captioner": "captionlab.captioner"}
    if name not in homes:
        raise AttributeError(name)
    return getattr(import_module(homes[name]), name)
