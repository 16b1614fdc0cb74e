"""The arithmetic and the weights of each network, from its settings."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

lazy import torch
lazy import transformers

from captionlab.captioners.clipcap.settings import Decoder
from captionlab.captioners.diffusion.settings import WordSettings
from captionlab.captioners.protocol import System
from captionlab.config import Encoder
from captionlab.modelfiles import REMOTE_CODE, read_config
lazy from captionlab.captioners.pretrained.checkpoint import Checkpoint

TOKENS = 14  # Of a usual caption.
VISION_WEIGHTS = {"B": 86e6, "L": 304e6, "H": 632e6, "g": 1011e6, "G": 1845e6}
TEXT = 2 * 38e6 * 11  # CLIP's text tower, on the part of a caption that it shares with no other.


@dataclass
class Network:
    """Operations are floating-point ones."""

    weights: float
    caption: float  # Operations of one pass over a caption.
    picture: float = 0  # Those of encoding a picture itself, once.


def tower(encoder: Encoder) -> Network:
    """A model whose name does not say counts as ViT-B/16."""
    size, patch = found.groups() if (found := re.search(r"ViT-(?:big)?([BLHgG])-(\d+)", encoder.model)) else ("B", "16")
    side = 384 if encoder.kind == "blip" else 224
    weights = VISION_WEIGHTS[size]
    return Network(1.8 * weights, TEXT, 2 * weights * ((side // int(patch)) ** 2 + 1))


@cache
def _language_model(name: str) -> tuple[float, int, int]:
    """Its weights apart from the embeddings, its width and its vocabulary."""
    config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    with torch.device("meta"):
        model = transformers.AutoModelForCausalLM.from_config(config)
    words, width = model.get_input_embeddings().weight.shape
    return model.num_parameters(exclude_embeddings=True), width, words


def _clipcap(decoder: Decoder) -> Network:
    own = 12 * decoder.layers * decoder.width**2, decoder.width, decoder.vocabulary
    body, width, words = _language_model(decoder.language_model) if decoder.language_model else own
    mapper = (decoder.prefix * width) ** 2 / 2
    return Network(
        body + 2 * width * words + mapper, 2 * (body * (decoder.prefix + TOKENS) + width * words * TOKENS + mapper)
    )


def _words(settings: WordSettings) -> Network:
    weights = 14 * settings.layers * settings.width**2 + settings.vocabulary * settings.embedding
    return Network(weights, 2 * weights * settings.length)


@cache
def _pretrained(model: str) -> Network:
    """In SmolVLM's proportions: a third of the weights see 1,024 patches, and the rest read 50 tokens a caption."""
    with torch.device("meta"):
        config, auto_class = Checkpoint.find(model).config, transformers.AutoModelForImageTextToText
        weights = auto_class.from_config(config, trust_remote_code=REMOTE_CODE.get()).num_parameters()
    seeing = min(weights / 3, 6e8)
    return Network(weights, 2 * (weights - seeing) * 50, 2.4 * seeing * 1024)


def network_of(system: System, systems: dict[str, System]) -> Network | None:
    """None for a plug-in's, whose cost is unknown."""
    settings: Any = system.settings
    if isinstance(settings, WordSettings):
        return _words(settings)
    if isinstance(decoder := getattr(settings, "decoder", None), Decoder):
        return _clipcap(decoder)
    if system.model_kind.name == "pretrained" and settings.model:
        return _pretrained(settings.model)
    if system.kind == "model" and system.model_kind.name == "clipcap":
        return _clipcap(Decoder(**read_config(Path(settings.model))["decoder"]))
    if system.model_kind.name in ("retrieval", "outside") or (system.kind == "expected_cider" and not system.needs):
        return Network(0, 0)
    return network_of(systems[system.needs[0]], systems) if system.needs else None
