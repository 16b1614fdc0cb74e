"""Write every table from the per-image scores."""

from typing import Any

from captionlab.files import write_json
from captionlab.pipeline.job import Job
from captionlab.report.claims import claims_table
from captionlab.report.grid import write_tables
from captionlab.report.layouts import grids
from captionlab.report.results import Results
from captionlab.report.tidy import tidy_tables


def run(job: Job, notes: list[str]) -> None:
    results = Results.read(job.inputs)
    tables = tidy_tables(results)
    tables["claims"] = claims_table(results, tables["new_words"])
    # Rounded first, so that every form of a table shows the digits of its CSV.
    shown = grids(results, {name: table.round(6) for name, table in tables.items()}, notes)
    write_tables(job.outputs["tidy"] + job.outputs["shown"], tables, shown)

    metrics: dict[str, Any] = {}
    for name in filter(tables.__contains__, ("fusion", "agreement", "gap_closed", "diffusion")):
        for *keys, metric, value in tables[name].loc[:, :"value"].itertuples(index=False):
            metrics.setdefault(name, {}).setdefault("-".join(keys), {})[metric] = round(value, 4)
    write_json(job.output("metrics"), metrics)
