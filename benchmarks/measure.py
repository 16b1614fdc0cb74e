"""One side of one benchmark, measured in its own process."""

import os
import resource
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import psutil
lazy from torch import nn

from captionlab.cli.process import tune_process
lazy from captionlab.kernels import FastLinear
lazy from captionlab.packing import packed

MADE = Path(".captionlab/benchmarks")  # The models that `prepare` makes.


@dataclass
class Work:
    """`run` is timed. `output` turns its result into the numbers that the two sides must agree on."""

    run: Callable[[], Any]
    output: Callable[[Any], Any] = lambda result: result
    lead_in: Callable[[], Any] | None = None  # Comes before `run`, and is timed apart.
    starts_java: bool = False
    unbuilt_bytes: int = 0  # What the rest of a 5,000-sample buffer would take.


@contextmanager
def our_kernels(model: nn.Module) -> Iterator[None]:
    """For a peer: the matrix products that our side has for the same model."""
    with FastLinear(), packed(model):
        yield


def make_work(module: str, name: str, ours: bool, data: Path) -> Work:
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # The stock scorers print.
    tune_process()
    return getattr(import_module(f"benchmarks.{module}"), name)(data, ours)


@contextmanager
def _memory_sampled(totals: list[int]) -> Iterator[None]:
    """Of this process and its children together."""
    done, process = threading.Event(), psutil.Process()

    def sample() -> None:
        while not done.wait(0.1):
            with suppress(psutil.NoSuchProcess):
                totals.append(sum(each.memory_info().rss for each in [process, *process.children()]))

    (sampler := threading.Thread(target=sample)).start()
    try:
        yield
    finally:
        done.set()
        sampler.join()


def timed(run: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return run(), time.perf_counter() - start


def serve(connection: Connection, module: str, name: str, ours: bool, data: Path) -> None:
    """Take each step when `turns` says so, and answer when it is done."""
    os.setpgrp()  # So that Java stops with it.
    work, totals = make_work(module, name, ours, data), list[int]()
    connection.send(work.lead_in is not None)
    with _memory_sampled(totals) if work.starts_java else nullcontext():
        for step in filter(None, (work.lead_in, work.run)):
            connection.recv()
            result = step()
            connection.send("done")
    peak = max([resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024, *totals])
    connection.recv()
    sizes = {"gb": peak / 2**30, "full_buffer_gb": (peak + work.unbuilt_bytes) / 2**30}
    connection.send(sizes | {"output": work.output(result)})


def prepare(module: str, data: Path) -> None:
    """Make the models that a module's benchmarks need."""
    if make := getattr(import_module(f"benchmarks.{module}"), "prepare", None):
        make(data)
