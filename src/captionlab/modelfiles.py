"""A model's folder: `config.json` with a format version, and `model.safetensors`."""

from pathlib import Path
from typing import Any

from safetensors.torch import load_file, save_file
from torch import nn

from captionlab import runtime
from captionlab.errors import CaptionlabError
from captionlab.files import read_json, write_json

FORMAT = 1


def save(folder: Path, kind: str, config: dict[str, Any], model: nn.Module) -> None:
    write_json(folder / "config.json", {"format": FORMAT, "kind": kind, **config})
    # Cloning unties shared weights, which safetensors refuses.
    tensors = {name: value.cpu().contiguous().clone() for name, value in model.state_dict().items()}
    save_file(tensors, folder / "model.safetensors")


def read_config(folder: Path) -> dict[str, Any]:
    config = read_json(folder / "config.json") if (folder / "config.json").is_file() else {}
    if "format" not in config or "kind" not in config:
        raise CaptionlabError(f"{folder} is not a captionlab model. Give a folder under results/NAME/models.")
    if config["format"] != FORMAT:
        raise CaptionlabError(f"{folder} has model format {config['format']}; this release reads {FORMAT}.")
    return dict(config)


def load_weights(folder: Path, model: nn.Module) -> None:
    model.load_state_dict(load_file(folder / "model.safetensors"))
    model.to(runtime.device()).eval()
