"""The settings that every part shares. A kind's own are in its folder, and a whole study's in `study`."""

from captionlab.config.base import Sampling, Section, Training, Transformer
from captionlab.config.data import Dataset, Download, Encoder, Objects, Source
from captionlab.errors import CaptionlabError

__all__ = ["Dataset", "Download", "Encoder", "Objects", "Sampling", "Section", "Source", "Training", "Transformer"]


def __getattr__(name: str) -> None:
    if name == "PAPERS_METHODS":  # The first thing that a Snakefile of format 1 asks for.
        raise CaptionlabError("This study's Snakefile is from an earlier release. Run `captionlab sync`.")
    raise AttributeError(name)
