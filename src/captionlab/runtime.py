"""Devices and seeds."""

import hashlib
from typing import Any

import torch


def device() -> torch.device:
    """CUDA when this process can see a GPU; the pipeline hides GPUs from jobs that ask for none."""
    if torch.cuda.is_available():
        return torch.device("cuda", torch.cuda.current_device())
    return torch.device("cpu")


def derive_seed(*labels: Any) -> int:
    """A seed of its own for each labelled piece of work, so that resumed work draws the same numbers."""
    return int.from_bytes(hashlib.sha256(repr(labels).encode()).digest()[:7])


def seed(*labels: Any) -> None:
    torch.manual_seed(derive_seed(*labels))
