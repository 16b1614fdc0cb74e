"""Which jobs a run would start and why, and the totals of what they would take."""

import os
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from captionlab.data.download import download_size
from captionlab.jobs.data import Fetch
from captionlab.jobs.graph import Graph
from captionlab.jobs.job import Job, digests
from captionlab.jobs.train import Train
from captionlab.planning.costs import Cost, Costs, Unknown
from captionlab.planning.sizes import size_of
from captionlab.progress import duration

STARTING = {True: 8, False: 2}  # Seconds, by whether the job imports torch.


def core_speed() -> float:
    """Floating-point operations a second on each core, when all multiply matrices."""
    matrix, times = np.ones((1024, 1024), np.float32), []
    for _ in range(5):
        start = time.process_time()  # Unlike the clock, it leaves out other work on the machine.
        for _ in range(4):
            matrix @ matrix
        times.append(time.process_time() - start)
    return 4 * 2 * 1024**3 / min(times)


def _reason(job: Job, earlier: list[str]) -> str | None:
    """`earlier` are the jobs before it that will run."""
    if not (receipt := job.last_receipt()):
        return "it has not run"
    if receipt["fingerprint"] != job.fingerprint():
        return "its settings, code or data changed"
    if receipt["outputs"] != digests(job.outputs()):
        return "its files are missing or were changed"
    if earlier:
        return f"if {earlier[0]} gives another result"
    return "what it reads has changed" if receipt["inputs"] != digests(job.inputs()) else None


@dataclass
class Step:
    job: Job
    reason: str
    cost: Cost | None
    seconds: float
    end: float  # With cores enough.


class Plan:
    def __init__(self, graph: Graph) -> None:
        layout, self.threads = graph.layout, graph.study.compute.threads
        costs, speed = Costs(layout, {name: size_of(layout, name) for name in graph.study.datasets}), core_speed()
        self.steps: dict[str, Step] = {}
        for job in graph.needed_for(graph.jobs["report"]):
            earlier = [name for path in job.inputs() if (name := graph.makers[path].name) in self.steps]
            if reason := _reason(job, earlier):
                try:
                    cost = costs.of(job)
                except Unknown:
                    cost = None
                working = cost.operations / (speed * cost.efficiency * self.threads) if cost else 0
                seconds = STARTING[job.runs_network] + working
                end = seconds + max((self.steps[name].end for name in earlier), default=0)
                self.steps[job.name] = Step(job, reason, cost, seconds, end)
        self.files = [*step.job.missing() for step in self.steps.values() if isinstance(step.job, Fetch)]
        self.download = download_size(self.files)

    def replaced(self) -> list[Path]:
        trained = (step.job for step in self.steps.values() if isinstance(step.job, Train))
        return [folder for job in trained for folder in job.folders() if folder.exists()]

    def _totals(self) -> list[str]:
        steps, cores = list(self.steps.values()), os.process_cpu_count() or 1
        costs, together = [step.cost for step in steps if step.cost], max(1, cores // self.threads)
        in_turn = sum(step.seconds for step in steps)
        side_by_side = max(in_turn / together, *(step.end for step in steps))
        memory = sorted((cost.memory for cost in costs), reverse=True) or [0]
        disk = sum(cost.disk for cost in costs) + (self.download or 0)
        size = "of a size that a host did not give" if self.download is None else f"about {_bytes(self.download)}"
        data = f"{len(self.files)} files, {size}" if self.files else "no data"
        lines = [
            f"Time: {duration(side_by_side)} under Snakemake on {cores} cores, and {duration(in_turn)} under DVC.",
            f"Memory: about {_bytes(memory[0])} for the largest job, and up to {_bytes(sum(memory[:together]))} "
            f"side by side. This machine has {_bytes(psutil.virtual_memory().total)}.",
            f"Download: {data}, and any model that is not cached.",
            f"Disk: about {_bytes(disk)}, of {_bytes(shutil.disk_usage('.').free)} free. DVC copies what jobs write.",
        ]
        if steps[0].job.study.compute.gpus:
            lines.append("These are this machine's processor and memory. No rate is known for a GPU.")
        if unknown := [step.job.name for step in steps if not step.cost]:
            lines.append(f"Left out, since their code or their data is unknown: {', '.join(unknown)}.")
        return lines

    def __str__(self) -> str:
        if not self.steps:
            return "Nothing will run: every job is up to date."
        width = max(map(len, self.steps))
        lines = [
            f"{name:{width}}  {duration(step.seconds) if step.cost else 'unknown':14}  {step.reason}"
            for name, step in self.steps.items()
        ]
        lines += ["", f"{len(self.steps)} jobs will run."]
        if replaced := self.replaced():
            lines.append(f"They replace these models, which move to the store: {', '.join(map(str, replaced))}.")
        return "\n".join(lines + self._totals())


def _bytes(count: float) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"
