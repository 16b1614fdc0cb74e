"""Build the report page."""

from pathlib import Path
from typing import Any

import pandas as pd

from captionlab.data.manifest import ROLES, Manifest
from captionlab.files import read_json, write_text
from captionlab.pipeline.job import Job
from captionlab.report.departures import departures
from captionlab.report.gallery import Album, data_uri, gallery, replays
from captionlab.report.grid import Grid
from captionlab.report.layouts import grids
from captionlab.report.page import render_page
from captionlab.report.provenance import provenance
from captionlab.report.results import Results
from captionlab.report.rivals import GRIDS
from captionlab.report.sweep import sweep_grid

FORMS = ("csv", "md", "tex")
OPTIONAL = {
    "diffusion": [f"tables/{name}.{form}" for name in ("diffusion", "examples_diffusion") for form in FORMS],
    **{name: [f"tables/{name}.{form}" for form in FORMS] for name in ("categories", "ablation", *GRIDS)},
    **{name: [f"figures/{name}.png"] for name in ("steps", "diversity", "emergence")},
}


def read_table(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, keep_default_na=False, na_values=[""])


def _left_out(summary: dict[str, Any]) -> list[int]:
    found = (summary[key] for key in ("merged", "unreadable", "repeated", "near_duplicates", "incomplete"))
    return [len(own) if isinstance(own, list) else own for own in found]


def _remove_outdated(job: Job) -> None:
    """The tables and figures of a section or a target that the study no longer has."""
    current = {path.stem for paths in job.inputs.values() for path in paths if path.suffix in (".csv", ".png")}
    for source, names in OPTIONAL.items():
        for name in names if source not in current else ():
            for path in job.output("page").parent.glob(name):
                path.unlink()


def run(job: Job, settings: dict[str, Any]) -> None:
    results = Results.read(job.inputs)
    tables = {path.stem: read_table(path) for path in job.inputs["tables"]}
    albums = {path.stem: Album(Manifest(path), job.study.folder(path.stem)) for path in job.inputs["manifests"]}
    known = {agent: albums[agent].manifest.pretraining_words() for agent in results.agents}
    sizes = [
        [name, *(f"{n:,}" for n in (*map(s["images"].get, ROLES), *_left_out(s)))]
        for name, s in read_json(job.input("summary")).items()
    ]
    columns = ["Dataset", "Test", "Validation", "Game", "Pretraining"]
    columns += ["Merged", "Unreadable", "Repeated", "Near-duplicates", "Incomplete"]
    sweeps = [sweep_grid(read_table(path), []) for path in job.inputs.get("sweep", [])]
    compared = {path.stem: GRIDS[path.stem](read_table(path), []) for path in job.inputs.get("fusion_tables", [])}
    figures = job.inputs["figures"] + job.inputs.get("sweep_figures", [])
    page = render_page(
        settings=settings,
        sweeps=sweeps,
        data=Grid("Images", columns, sizes, ["Counts of images. The last five columns were merged or left out."]),
        departures=Grid(
            "Settings that differ from the paper preset", ["Setting", "Here", "Paper"], departures(settings)
        ),
        grids=grids(results, tables, []) | compared,
        figures={path.stem: data_uri(path.read_bytes(), "png") for path in figures},
        gallery=gallery(results, albums, known),
        replays=replays(results, albums, known),
        provenance=provenance(job.receipt.parent, results.signatures),
    )
    write_text(job.output("page"), page)
    _remove_outdated(job)
