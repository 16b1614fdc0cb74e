"""Times two sides in turns of a few seconds, stopping each while the other runs.

A shared machine's speed can double from one minute to the next. This way both sides, and the limit, meet the same
machine.
"""

import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import psutil
import torch

from benchmarks.measure import serve, timed
from captionlab.kernels import onednn_linear

OUR_TURN = 1.0  # Seconds.


class Limit:
    """The mean rate of a large float32 product, by the quicker of torch's two libraries."""

    def __init__(self) -> None:
        x, weight = torch.randn(2048, 1024), torch.randn(1024, 1024)
        laid_out = torch.ops.mkldnn._reorder_linear_weight(weight, len(x))
        self.operations = 2 * len(x) * weight.numel()
        self.ways = [lambda: x @ weight, lambda: onednn_linear(x, laid_out)]
        self.rates: list[list[float]] = []
        self.sample()  # The first is slow.
        self.rates.clear()

    def sample(self) -> None:
        self.rates.append([self.operations / timed(way)[1] for way in self.ways])

    def flops(self) -> float:
        return torch.tensor(self.rates).mean(0).max().item()


class Side:
    """A process that `serve`s, with any children of its own."""

    def __init__(self, process: Any, connection: Connection) -> None:
        self.process, self.connection = process, connection

    def signal(self, number: int) -> None:
        os.killpg(self.process.pid, number)

    def receive(self) -> Any:
        try:
            return self.connection.recv()
        except EOFError:
            raise SystemExit("A side of the benchmark failed.") from None

    def take_turn(self, seconds: float) -> tuple[float, bool]:
        """How long it ran, and whether its step is done."""
        start = time.perf_counter()
        self.signal(signal.SIGCONT)
        done = self.connection.poll(seconds)
        if done:
            self.receive()
        self.signal(signal.SIGSTOP)
        return time.perf_counter() - start, done


@contextmanager
def started(module: str, name: str, ours: bool, data: Path, cold: bool) -> Iterator[Side]:
    """In a new process, so that its peak memory is its own. Unless it is `cold`, it has the libraries already."""
    context = multiprocessing.get_context("spawn" if cold else "forkserver")
    near, far = context.Pipe()
    (process := context.Process(target=serve, args=(far, module, name, ours, data))).start()
    far.close()
    try:
        yield Side(process, near)
    except BaseException:
        process.kill()
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        raise
    finally:
        process.join()


def in_turns(ours: Side, peer: Side, ratio: float, limit: Limit) -> list[float]:
    """The seconds of each side's next step. The peer's turns are `ratio` times ours, so that the two end together."""
    seconds, turns = {ours: 0.0, peer: 0.0}, {ours: OUR_TURN, peer: ratio * OUR_TURN}
    for side in seconds:
        side.signal(signal.SIGSTOP)
        side.connection.send("go")
    while turns:
        for side in list(turns):
            if side is ours:
                limit.sample()
            taken, done = side.take_turn(turns[side])
            seconds[side] += taken
            if done:
                del turns[side]
    for side in seconds:
        side.signal(signal.SIGCONT)
    return list(seconds.values())


def _stolen_seconds() -> float:
    """What a virtual machine's host has given to others. Threads that wait for each other lose several times that."""
    return getattr(psutil.cpu_times(), "steal", 0.0)


def time_both(module: str, name: str, data: Path, ratio: float) -> tuple[dict[str, Any], dict[str, Any], float]:
    """What was measured of our side and of the peer's, and the limit in FLOP/s."""
    cold = module == "scoring"
    with started(module, name, True, data, cold) as ours, started(module, name, False, data, cold) as peer:
        has_lead_in, _ = ours.receive(), peer.receive()
        lead_ins = in_turns(ours, peer, 1, Limit()) if has_lead_in else [0, 0]
        limit, before = Limit(), _stolen_seconds()
        seconds = in_turns(ours, peer, ratio, limit)
        stolen = (_stolen_seconds() - before) / sum(seconds) / (os.cpu_count() or 1)
        print(f"{name}: the host took {stolen:.0%} of the processors' time", file=sys.stderr)
        for side in (ours, peer):
            side.connection.send("go")
        first, second = (
            side.receive() | {"seconds": own, "lead_in": lead_in}
            for side, own, lead_in in zip((ours, peer), seconds, lead_ins, strict=True)
        )
    return first, second, limit.flops()
