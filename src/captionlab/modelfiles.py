"""A model's folder: `config.json` with a format version, and `model.safetensors`.

A transformers model has a `config.json` of its own, so what we say of it is in `captionlab.json`.
"""

import re
from contextvars import ContextVar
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
DESCRIPTION = "captionlab.json"
PRETRAINED = {"format": FORMAT, "kind": "pretrained", "encoder": None}
REMOTE_CODE = ContextVar("remote_code", default=False)  # Whether a model's own code may run. No model can say so.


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
    """Saving may replace a model of our own kinds, and nothing else."""
    if folder.is_file():
        raise CaptionlabError(f"{folder} is a file, and a model is a folder. Nothing was written.")
    if taken := [name for name in FILES if (folder / name).exists()]:
        try:
            require_format(read_json(folder / "config.json"), folder)
        except CaptionlabError, FileNotFoundError:
            raise CaptionlabError(
                f"{folder / taken[0]} is not part of a captionlab model, and saving would overwrite it. "
                "Choose another folder; nothing was written."
            ) from None


def require_format(config: Any, model: str | Path) -> dict[str, Any]:
    if not isinstance(config, dict) or "format" not in config or "kind" not in config:
        raise CaptionlabError(
            f"{model} is not a captionlab model. Give a folder under results/NAME/models, a transformers folder or "
            "a Hub id."
        )
    if config["format"] != FORMAT:
        raise CaptionlabError(f"{model} has model format {config['format']}; this release reads {FORMAT}.")
    return dict(config)


def _is_hub_id(model: Path) -> bool:
    """A mistyped path within a folder that is here is not sent to the Hub."""
    return bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", model.as_posix())) and not model.parent.exists()


def read_config(model: Path) -> dict[str, Any]:
    """Of a folder of ours. Any transformers model, in a folder or on the Hub, is of the kind `pretrained`."""
    if _is_hub_id(model):
        return dict(PRETRAINED)
    own = next((path for path in (model / DESCRIPTION, model / "config.json") if path.is_file()), None)
    config = read_json(own) if own else {}
    foreign = isinstance(config, dict) and "kind" not in config
    if foreign and ("model_type" in config or (model / "adapter_config.json").is_file()):
        return dict(PRETRAINED)
    return require_format(config, model)


def require_model(model: str) -> Path:
    read_config(path := Path(model))
    return path


def load_weights(folder: Path, model: nn.Module) -> None:
    try:
        model.load_state_dict(load_file(folder / "model.safetensors"))
    except (SafetensorError, RuntimeError) as error:
        raise CaptionlabError(f"{folder / 'model.safetensors'} is damaged: {error!s:.300}") from None
    model.to(runtime.device()).eval()
