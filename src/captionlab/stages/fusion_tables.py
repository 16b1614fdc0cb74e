"""The comparison of the fusion methods, and the tuned game's ablations."""

import pandas as pd

from captionlab.config import GameAblation
from captionlab.pipeline.job import Job
from captionlab.report.grid import write_tables
from captionlab.report.rivals import GRIDS, ablation_table, comparison_table


def run(job: Job, notes: list[str], ablations: dict[str, GameAblation]) -> None:
    test, validation = (
        pd.concat(map(pd.read_parquet, job.inputs[name]), ignore_index=True) for name in ("fusion", "validation")
    )
    tables = {
        "fusion_comparison": comparison_table(test, pd.read_csv(job.input("costs"))).round(6),
        "game_ablation": ablation_table(validation, ablations).round(6),
    }
    shown = {name: GRIDS[name](table, notes) for name, table in tables.items()}
    write_tables(job.outputs["tidy"] + job.outputs["shown"], tables, shown)
