"""One side of one benchmark, measured in its own process."""

import os
import resource
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from captionlab.cli import tune_process


@dataclass
class Work:
    """`run` is timed. `output` turns its result into the numbers that the two sides must agree on."""

    run: Callable[[], Any]
    output: Callable[[Any], Any] = lambda result: result
    has_products: bool = True


def _flops(run: Callable[[], Any]) -> int:
    from torch.utils.flop_counter import FlopCounterMode

    from captionlab import kernels

    kernels.AVX512 = False  # The counter does not know oneDNN's product.
    with FlopCounterMode(display=False) as counter:
        run()
    return counter.get_total_flops()


def measure(module: str, name: str, ours: bool, data: Path) -> dict[str, Any]:
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # The stock scorers print.
    os.environ |= {"TRANSFORMERS_VERBOSITY": "error", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
    tune_process()
    prepare = getattr(import_module(f"benchmarks.{module}"), name)
    work, start = prepare(data, ours), time.perf_counter()
    result, seconds = work.run(), time.perf_counter() - start
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    found = {"seconds": seconds, "gb": peak / 2**20, "output": work.output(result)}
    return found | {"flops": _flops(prepare(data, ours).run) if ours and work.has_products else 0}


def matrix_limit() -> float:
    """FLOP/s of the best of several large products."""
    import torch

    from captionlab.kernels import FastInference

    x, times = torch.randn(2048, 2048), []
    with torch.no_grad(), FastInference():
        for _ in range(10):
            start = time.perf_counter()
            torch.nn.functional.linear(x, x)
            times.append(time.perf_counter() - start)
    return 2 * len(x) ** 3 / min(times)


def train_gpt2(data: Path) -> None:
    import_module("benchmarks.fusion").train_agent(data)
