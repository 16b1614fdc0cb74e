"""A model's folder: `config.json` with a format version, and `model.safetensors`."""

from pathlib import Path
from typing import Any

lazy from safetensors import SafetensorError
lazy from safetensors.torch import load_file, save_file
lazy from torch import Tensor, nn

from captionlab.errors import CaptionlabError
from captionlab.files import read_json, write_json
lazy from captionlab import runtime

FORMAT = 1
FILES = ("config.json", "model.safetensors", "tokenizer.json", "vocabulary.json")


def save_tensors(tensors: dict[str, Tensor], path: Path, metadata: dict[str, str] | None = None) -> None:
    """With the permissions that the umask gives a new file, where safetensors would make it private."""
    path.touch()
    mode = path.stat().st_mode
    # Cloning unties shared weights, which safetensors refuses.
    save_file({name: value.detach().cpu().contiguous().clone() for name, value in tensors.items()}, path, metadata)
    path.chmod(mode)


def save(folder: Path, kind: str, config: dict[str, Any], model: nn.Module) -> None:
    write_json(folder / "config.json", {"format": FORMAT, "kind": kind, **config})
    save_tensors(model.state_dict(), folder / "model.safetensors")


def require_free(folder: Path) -> None:
    """Saving may replace a model of ours, and nothing else."""
    if folder.is_file():
        raise CaptionlabError(f"{folder} is a file, and a model is a folder. Nothing was written.")
    if taken := [name for name in FILES if (folder / name).exists()]:
        try:
            read_config(folder)
        except CaptionlabError:
            raise CaptionlabError(
                f"{folder / taken[0]} is not part of a captionlab model, and saving would overwrite it. "
                "Choose another folder; nothing was written."
            ) from None


def read_config(folder: Path) -> dict[str, Any]:
    config = read_json(folder / "config.json") if (folder / "config.json").is_file() else {}
    if not isinstance(config, dict) or "format" not in config or "kind" not in config:
        raise CaptionlabError(f"{folder} is not a captionlab model. Give a folder under results/NAME/models.")
    if config["format"] != FORMAT:
        raise CaptionlabError(f"{folder} has model format {config['format']}; this release reads {FORMAT}.")
    return dict(config)


def load_weights(folder: Path, model: nn.Module) -> None:
    try:
        model.load_state_dict(load_file(folder / "model.safetensors"))
    except (SafetensorError, RuntimeError) as error:
        raise CaptionlabError(f"{folder / 'model.safetensors'} is damaged: {error!s:.300}") from None
    model.to(runtime.device()).eval()
