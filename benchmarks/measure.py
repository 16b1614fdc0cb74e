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

from captionlab.cli.process import tune_process


@dataclass
class Work:
    """`run` is timed. `output` turns its result into the numbers that the two sides must agree on."""

    run: Callable[[], Any]
    output: Callable[[Any], Any] = lambda result: result
    unbuilt_bytes: int = 0  # What the rest of a 5,000-sample buffer would take.


def _work(module: str, name: str, ours: bool, data: Path) -> Work:
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # The stock scorers print.
    os.environ |= {"TRANSFORMERS_VERBOSITY": "error", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
    tune_process()
    return getattr(import_module(f"benchmarks.{module}"), name)(data, ours)


def count_products(module: str, name: str, data: Path) -> int:
    """The operations in our side's matrix products. Counting is slow, so this run is not timed."""
    work = _work(module, name, True, data)
    import torch
    from torch.utils._python_dispatch import TorchDispatchMode

    aten, flops = torch.ops.aten, []
    first_factor = {aten.mm: 0, aten.bmm: 0, aten.addmm: 1, aten.baddbmm: 1, torch.ops.mkldnn._linear_pointwise: 0}

    class Counter(TorchDispatchMode):
        def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            out = func(*args, **(kwargs or {}))
            if (place := first_factor.get(func.overloadpacket)) is not None:
                flops.append(2 * out.numel() * args[place].shape[-1])
            elif func.overloadpacket is aten.convolution:  # A vision transformer's patch embedding
                flops.append(2 * out.numel() * args[1][0].numel())
            return out

    with Counter():
        work.run()
    return sum(flops)


def measure(module: str, name: str, ours: bool, data: Path) -> dict[str, Any]:
    work, start = _work(module, name, ours, data), time.perf_counter()
    result = work.run()
    seconds = time.perf_counter() - start
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    sizes = {"gb": peak / 2**20, "full_buffer_gb": peak / 2**20 + work.unbuilt_bytes / 2**30}
    return {"seconds": seconds, **sizes, "output": work.output(result)}


def matrix_limit() -> float:
    """FLOP/s of the best of several large products."""
    import torch

    from captionlab.kernels import FastLinear

    x, times = torch.randn(2048, 2048), []
    with torch.no_grad(), FastLinear():
        for _ in range(10):
            start = time.perf_counter()
            torch.nn.functional.linear(x, x)
            times.append(time.perf_counter() - start)
    return 2 * len(x) ** 3 / min(times)


def prepare(module: str, data: Path) -> None:
    """Make the models that a module's benchmarks need."""
    if make := getattr(import_module(f"benchmarks.{module}"), "prepare", None):
        make(data)
