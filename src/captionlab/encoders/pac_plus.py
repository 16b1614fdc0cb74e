"""PAC-S++'s checkpoints (Sarto et al. 2024): OpenAI's CLIP, with LoRA factors beside its weights."""

import pickle
import tempfile
from pathlib import Path

import torch
from torch import Tensor

from captionlab.encoders.clip import Clip
from captionlab.errors import CaptionlabError

BACKBONES = {512: "ViT-B-32-quickgelu", 768: "ViT-L-14-quickgelu"}  # By the width of their vectors.
FACTORS = {".attn.in_proj_weight": ".attn.in_proj_weight_lora_", ".attn.out_proj.weight": ".attn.out_proj.lora_"}


def _stored(file: str) -> dict[str, Tensor]:
    try:
        stored = torch.load(file, "cpu", weights_only=True, mmap=True)
    except pickle.UnpicklingError, RuntimeError:
        raise CaptionlabError(f"{file} is not a file of plain weights, so it was not loaded.") from None
    weights = stored.get("state_dict", {}) if isinstance(stored, dict) else {}
    if "transformer.resblocks.0.attn.in_proj_weight_lora_A" not in weights:
        raise CaptionlabError(f"{file} has no LoRA weights, so it is not PAC-S++'s. PAC-S's goes in `pac_weights`.")
    return dict(weights)


def plain_weights(stored: dict[str, Tensor]) -> dict[str, Tensor]:
    """As the authors' code runs them: it adds attention's factors, and takes the other layers' as already merged."""
    weights = {key.replace(".conv.", "."): value.float() for key, value in stored.items() if "lora_" not in key}
    for key, weight in weights.items():
        for suffix, factor in FACTORS.items():
            if key.endswith(suffix):
                down, up = (stored[key.removesuffix(suffix) + factor + part].float() for part in "AB")
                weights[key] = weight + up @ down / len(down)
    return weights


def backbone(file: str) -> str:
    if (width := _stored(file)["text_projection"].shape[1]) not in BACKBONES:
        raise CaptionlabError(f"{file} is neither of PAC-S++'s models, {' and '.join(BACKBONES.values())}.")
    return BACKBONES[width]


def load(name: str, file: str) -> Clip:
    with tempfile.TemporaryDirectory() as folder:
        torch.save(plain_weights(_stored(file)), plain := Path(folder, "plain.pt"))
        return Clip(name, str(plain))
