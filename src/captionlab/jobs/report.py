"""Tables and figures to the page."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from captionlab.files import read_json, write_json, write_text
from captionlab.jobs.draw import FIGURE
from captionlab.jobs.drawing_table import DRAWING_FILES
from captionlab.jobs.figures import FIGURES
from captionlab.jobs.job import Job
from captionlab.jobs.tables import TABLES, Tables, table_files
from captionlab.study.departures import assumptions, departures
lazy from captionlab.data.manifest import Manifest
lazy from captionlab.report.drawing import drawing_grid
lazy from captionlab.report.gallery import Thumbnails, data_uri, gallery, replays
lazy from captionlab.report.grid import Grid, read_table
lazy from captionlab.report.groups import groups_grid
lazy from captionlab.report.page import data_grid, render_page
lazy from captionlab.report.provenance import provenance, provenance_grids
lazy from captionlab.report.results import Results
lazy from captionlab.report.summary import chart, findings, rankings
lazy from captionlab.report.tables import shaped_tables


@dataclass
class Report(Job):
    """One self-contained page, and what made each file."""

    tables: Tables
    figures: list[Path]
    receipts: list[Path]  # Of the jobs before it.
    drawing: list[Path]  # The tidy table of drawings, if the study has one.
    models: list[Path]  # That the study makes, though no score rests on them.

    def inputs(self) -> list[Path]:
        data = [*map(self.layout.manifest, self.study.datasets), self.layout.results / "data.json"]
        return [*self.tables.inputs(), *self.tables.outputs(), *self.figures, *self.drawing, *self.models, *data]

    def outputs(self) -> list[Path]:
        return [self.layout.results / "report.html", self.layout.results / "provenance.json"]

    def settings(self) -> dict[str, Any]:
        return self.study.model_dump(mode="json", exclude={"data_root", "compute", "tune", "targets"})

    def watched(self) -> list[Path]:
        return []

    def _remove_outdated(self) -> None:
        """The tables and figures of a section or a target that the study no longer has."""
        ours = [*table_files(name) for names in TABLES.values() for name in names]
        ours += [f"figures/{name}.png" for names in FIGURES.values() for name in names]
        ours += [f"figures/{FIGURE}", *([] if self.drawing else DRAWING_FILES)]
        for path in {self.layout.results / name for name in ours} - set(self.inputs()):
            path.unlink(missing_ok=True)

    def run(self) -> None:
        study, settings, (page, origins) = self.study, self.settings(), self.outputs()
        results = Results.read(self.tables.files)
        tables = {path.stem: read_table(path) for path in self.tables.outputs() if path.suffix == ".csv"}
        pictures = {
            name: Thumbnails(Manifest(self.layout.manifest(name)), study.folder(name)) for name in study.datasets
        }
        known = {agent: pictures[agent].manifest.pretraining_words() for agent in results.agents}
        receipts = {path.stem: read_json(path) for path in self.receipts}
        of_tables = self.tables.settings()
        grids = shaped_tables(results, tables, of_tables["notes"], of_tables["benchmarks"])
        grids |= {path.stem: drawing_grid(read_table(path)) for path in self.drawing}
        ranked = rankings(results)
        text = render_page(
            settings=settings,
            data=data_grid(read_json(self.layout.results / "data.json")),
            departures=Grid(
                "Settings that differ from the paper preset",
                ["Setting", "Here", "Paper preset", "Source of the preset's value"],
                departures(settings),
            ),
            assumptions=Grid(
                "Settings kept from the paper preset that no paper gives",
                ["Setting", "Value", "Source"],
                assumptions(settings),
            ),
            grids=grids,
            findings=findings(results, ranked, tables),
            chart=chart(ranked),
            winners={dataset: next(iter(ranking)) for dataset, ranking in ranked.items()},
            groups=[
                groups_grid(results, name, own.categories)
                for name, own in pictures.items()
                if name in ranked and own.categories
            ],
            targets=sorted(self.tables.parts & {"fusion_comparison", "diffusion_comparison"}),
            figures={path.stem: data_uri(path.read_bytes(), "image/png") for path in self.figures},
            gallery=gallery(results, pictures, known),
            replays=replays(results, pictures, known),
            provenance=provenance_grids(receipts, results.signatures),
        )
        write_text(self.drafts[page], text)
        write_json(self.drafts[origins], provenance(receipts))
        self._remove_outdated()
