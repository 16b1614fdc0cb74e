"""A study's settings. Defaults are the papers' values; docs/settings.md explains each."""

from captionlab.config.base import Section, Training, Transformer
from captionlab.config.data import Dataset, Download, Encoder, Objects, Source
from captionlab.config.diffusion import (
    PUBLISHED,
    TUNED,
    Ablation,
    Clearing,
    Comparison,
    Denoiser,
    Denoising,
    Diffusion,
    Drawing,
    Refining,
    Samples,
    Steering,
    Tuned,
    TunedDenoiser,
)
from captionlab.config.fusion import (
    PAPERS_METHODS,
    Adapter,
    Agent,
    Decoder,
    Fusion,
    Game,
    GameAblation,
    Played,
    Rival,
    Sampling,
    Shared,
    TunedGame,
)
from captionlab.config.study import Compute, Scoring, Study

__all__ = [
    "Ablation", "Adapter", "Agent", "Clearing", "Comparison", "Compute", "Dataset", "Decoder", "Denoiser",
    "Denoising", "Diffusion", "Download", "Drawing", "Encoder", "Fusion", "Game", "GameAblation", "Objects",
    "PAPERS_METHODS", "PUBLISHED", "Played", "Refining", "Rival", "Samples", "Sampling", "Scoring", "Section",
    "Shared", "Source", "Steering", "Study", "TUNED", "Training", "Transformer", "Tuned", "TunedDenoiser",
    "TunedGame",
]  # fmt: skip
