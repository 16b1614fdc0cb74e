"""Write every table from the per-image scores."""

from typing import Any

from captionlab.files import write_json, write_text
from captionlab.pipeline.job import Job
from captionlab.report.claims import claims_table
from captionlab.report.grid import csv_text
from captionlab.report.layouts import grids
from captionlab.report.results import Results
from captionlab.report.tidy import tidy_tables


def run(job: Job, notes: list[str]) -> None:
    results = Results.read(job.inputs)
    tables = tidy_tables(results)
    tables["claims"] = claims_table(results, tables["new_words"])
    # Rounded first, so that every form of a table shows the digits of its CSV.
    shown = grids(results, {name: table.round(6) for name, table in tables.items()}, notes)
    for path in job.outputs["tidy"] + job.outputs["shown"]:
        name, form = path.name.split(".")[-2:]
        text = (
            csv_text(tables[name]) if form == "csv" else shown[name].markdown() if form == "md" else shown[name].latex()
        )
        write_text(path, text)

    metrics: dict[str, Any] = {}
    for name in ("fusion", "agreement", "gap_closed", "diffusion"):
        for *keys, metric, value in tables[name].loc[:, :"value"].itertuples(index=False):
            metrics.setdefault(name, {}).setdefault("-".join(keys), {})[metric] = round(value, 4)
    write_json(job.output("metrics"), metrics)
