"""A copy of the model that won on validation."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from captionlab.captioners.protocol import System
from captionlab.files import files_below, link_or_copy, own_files
from captionlab.jobs.job import Job
from captionlab.progress import log
lazy from captionlab.report.grid import read_table
lazy from captionlab.report.results import select


@dataclass
class Best(Job):
    """By mean CIDEr over its datasets. Of systems that tie, the first wins."""

    systems: list[System]

    def _models(self) -> dict[str, Path]:
        return {system.name: self.layout.model(system, system.seeds[0]) for system in self.systems}

    def inputs(self) -> list[Path]:
        return [self.layout.results / "tables/leaderboard.csv", *self._models().values()]

    def outputs(self) -> list[Path]:
        return [self.layout.results / "models/best"]

    def folders(self) -> list[Path]:
        return self.outputs()

    def settings(self) -> Any:
        return list(self._models())

    def run(self) -> None:
        scores = select(read_table(self.inputs()[0]), split="val", metric="cider").groupby("system")["value"].mean()
        winner = max(self._models(), key=scores.__getitem__)
        log.info("%s has the best validation CIDEr, %.3f", winner, scores[winner])
        model = self._models()[winner]
        for file in own_files(model) or files_below(model):
            link_or_copy(file, self.drafts[self.outputs()[0]] / file.relative_to(model))
