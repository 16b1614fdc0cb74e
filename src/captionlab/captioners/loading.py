"""Refusing a transformers model that cannot work, or that will not fit, before its weights are fetched."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil
import torch

from captionlab.errors import CaptionlabError, explain
from captionlab.modelfiles import REMOTE_CODE
from captionlab.packing import PACKED_BYTES

OVERHEAD = 1e9  # Bytes, beside the weights.
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


@contextmanager
def refusing(model: str, doing: str) -> Iterator[None]:
    """transformers' hundred families each fail in their own way."""
    try:
        yield
    except CaptionlabError:
        raise
    except Exception as error:
        said = " ".join((explain(error) or f"{type(error).__name__}: {error}").split())
        if "trust_remote_code" in said:
            raise CaptionlabError(
                f"{model} brings code of its own, which was not run. If you trust it, give --trust-remote-code, or "
                "`trust_remote_code: true` in a study."
            ) from None
        raise CaptionlabError(f"{model} cannot {doing}. {said:.400}") from None


def _memory() -> int:
    """Bytes of the device that would hold the model."""
    if torch.cuda.is_available():
        return int(torch.cuda.mem_get_info()[1])
    limit = CONTAINER_LIMIT.read_text().strip() if CONTAINER_LIMIT.exists() else ""
    return min(int(psutil.virtual_memory().total), int(limit) if limit.isdigit() else 2**63)


def require_memory(name: str, config: Any, auto_class: Any, bytes_a_weight: float) -> None:
    with refusing(name, "be built"), torch.device("meta"):
        weights = auto_class.from_config(config, trust_remote_code=REMOTE_CODE.get()).num_parameters()
    copies = 0 if torch.cuda.is_available() else 2 * min(weights * torch.float32.itemsize, PACKED_BYTES)
    if (needed := weights * bytes_a_weight + copies + OVERHEAD) > _memory():
        raise CaptionlabError(
            f"{name} has {weights / 1e9:.1f} billion weights and needs about {needed / 1e9:.0f} GB, but this "
            f"{'GPU' if torch.cuda.is_available() else 'machine'} has {_memory() / 1e9:.0f} GB."
        )
