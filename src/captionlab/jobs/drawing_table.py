"""The drawings' per-image scores to their table."""

from dataclasses import dataclass
from pathlib import Path

lazy import pandas as pd

from captionlab.jobs.job import Job
from captionlab.jobs.tables import table_files
lazy from captionlab.report.drawing import drawing_grid, drawing_table
lazy from captionlab.report.grid import write_tables

DRAWING_FILES = table_files("drawing")


@dataclass
class DrawingTable(Job):
    scores: list[Path]  # One file a seed.

    @property
    def name(self) -> str:
        return "drawing-table"

    def inputs(self) -> list[Path]:
        return self.scores

    def outputs(self) -> list[Path]:
        return [self.layout.results / file for file in DRAWING_FILES]

    def settings(self) -> list[str]:
        return [own.note for own in self.study.datasets.values() if own.note]

    def run(self) -> None:
        table = drawing_table(pd.concat(map(pd.read_parquet, self.scores), ignore_index=True)).round(6)
        grid = drawing_grid(table)
        grid.notes += self.settings()
        write_tables([self.drafts[path] for path in self.outputs()], {"drawing": table}, {"drawing": grid})
