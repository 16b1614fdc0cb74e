"""Tables and histories to figures."""

from dataclasses import dataclass
from pathlib import Path

lazy import pandas as pd

from captionlab.jobs.job import Job
lazy from captionlab.report.figures import acceptance_figure, likelihood_figure, training_figure
lazy from captionlab.report.grid import read_table
lazy from captionlab.report.histories import by_system
lazy from captionlab.report.sweep_figures import diversity_figure, emergence_figure, steps_figure

FIGURES = {
    "game": ["likelihood", "acceptance"],
    "histories": ["training"],
    "diffusion_comparison": ["steps", "diversity", "emergence"],
}


@dataclass
class Figures(Job):
    histories: list[Path]
    sweeps: list[Path]
    parts: set[str]

    def _table(self, name: str) -> Path:
        return self.layout.results / f"tables/{name}.csv"

    def _figure(self, name: str) -> Path:
        return self.layout.results / f"figures/{name}.png"

    def inputs(self) -> list[Path]:
        tables = (FIGURES["game"] if "game" in self.parts else []) + (["ablation"] if self.sweeps else [])
        return [*map(self._table, tables), *self.histories, *self.sweeps]

    def outputs(self) -> list[Path]:
        return [self._figure(name) for part, names in FIGURES.items() if part in self.parts for name in names]

    def run(self) -> None:
        drafts = {path.stem: draft for path, draft in self.drafts.items()}
        if "game" in self.parts:
            likelihood_figure(read_table(self._table("likelihood")), drafts["likelihood"])
            acceptance_figure(read_table(self._table("acceptance")), drafts["acceptance"])
        if self.histories:
            training_figure(by_system(self.histories), drafts["training"])
        if self.sweeps:
            steps_figure(table := read_table(self._table("ablation")), drafts["steps"])
            diversity_figure(table, drafts["diversity"])
            sweeps = list(map(pd.read_parquet, self.sweeps))
            emergence_figure(
                {own["system"][0]: own.attrs["emergence"] for own in sweeps if own.attrs["emergence"]},
                drafts["emergence"],
            )
