"""The ablation table and the figures of the diffusion comparison."""

import pandas as pd

from captionlab.files import write_text
from captionlab.pipeline.job import Job
from captionlab.report.grid import csv_text
from captionlab.report.sweep import sweep_grid, sweep_table
from captionlab.report.sweep_figures import diversity_figure, emergence_figure, steps_figure


def run(job: Job, notes: list[str]) -> None:
    parts = [pd.read_parquet(path) for path in job.inputs["sweeps"]]
    table = sweep_table(pd.concat(parts, ignore_index=True)).round(6)
    grid = sweep_grid(table, notes)
    for name, text in (("tidy", csv_text(table)), ("markdown", grid.markdown()), ("latex", grid.latex())):
        write_text(job.output(name), text)
    steps, diversity, emergence = job.outputs["figures"]
    steps_figure(table, steps)
    diversity_figure(table, diversity)
    emergence_figure({part["system"][0]: said for part in parts if (said := part.attrs["emergence"])}, emergence)
