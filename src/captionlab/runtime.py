"""Devices, threads and seeds."""

import hashlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch


def device() -> torch.device:
    """CUDA when this process can see a GPU; the pipeline hides GPUs from jobs that ask for none."""
    if torch.cuda.is_available():
        return torch.device("cuda", torch.cuda.current_device())
    return torch.device("cpu")


def each(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    """`map` on as many threads as torch has. It is for work that frees the GIL, as Pillow's does."""
    with ThreadPoolExecutor(torch.get_num_threads()) as threads:
        return list(threads.map(function, items))


def derive_seed(*labels: Any) -> int:
    """A seed of its own for each labelled piece of work, so that resumed work draws the same numbers."""
    return int.from_bytes(hashlib.sha256(repr(labels).encode()).digest()[:7])


def seed(*labels: Any) -> None:
    torch.manual_seed(derive_seed(*labels))
