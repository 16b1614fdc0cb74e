"""Devices, threads and seeds."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch

from captionlab.seeds import derive_seed


def device() -> torch.device:
    """CUDA when this process can see a GPU; the pipeline hides GPUs from jobs that ask for none."""
    if torch.cuda.is_available():
        return torch.device("cuda", torch.cuda.current_device())
    return torch.device("cpu")


def each(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    """`map` on as many threads as torch has. It is for work that frees the GIL, as Pillow's does."""
    with ThreadPoolExecutor(torch.get_num_threads()) as threads:
        return list(threads.map(function, items))


def seed(*labels: Any) -> None:
    torch.manual_seed(derive_seed(*labels))
