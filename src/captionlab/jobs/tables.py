"""Per-image scores to tables."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from captionlab.files import write_json
from captionlab.jobs.job import Job
from captionlab.metrics.metric import METRICS
lazy from captionlab.report.grid import write_tables
lazy from captionlab.report.results import Results
lazy from captionlab.report.tables import headline_values, shaped_tables, study_tables

TABLES = {  # By what a study must have for them.
    "scores": ["leaderboard", "seeds"],
    "changes": ["changes"],
    "claims": ["claims"],
    "game": [
        "fusion",
        "agreement",
        "likelihood",
        "acceptance",
        "new_words",
        "gap_closed",
        "examples_fusion",
        "examples_agreement",
    ],
    "objects": ["categories"],
    "diffusion": ["diffusion", "examples_diffusion"],
    "fusion_comparison": ["fusion_comparison", "game_ablation"],
    "diffusion_comparison": ["ablation", "findings"],
}


def table_files(name: str) -> list[str]:
    forms = ["csv"] if name == "seeds" else ["md", "tex"] if name.startswith("examples") else ["csv", "md", "tex"]
    return [f"tables/{name}.{form}" for form in forms]


@dataclass
class Tables(Job):
    files: dict[str, list[Path]]  # As `Results.read` takes them.
    parts: set[str]  # The keys of TABLES that the study has.
    changes: dict[str, str]  # For each system that is made from one other, that one.

    def inputs(self) -> list[Path]:
        return [*paths for paths in self.files.values()]

    def outputs(self) -> list[Path]:
        names = [*names for part, names in TABLES.items() if part in self.parts]
        return [
            self.layout.results / file for file in ["metrics.json", *(f for name in names for f in table_files(name))]
        ]

    def settings(self) -> dict[str, Any]:
        datasets = self.study.datasets
        return {
            "notes": [own.note for own in datasets.values() if own.note],
            "benchmarks": {name: own.benchmark for name, own in datasets.items() if own.benchmark},
            "ablations": {name: (own.base, own.change) for name, own in self.study.fusion.ablations.items()},
            "changes": self.changes,
        }

    def kinds(self) -> list[type]:
        scoring = self.study.scoring
        used = {
            name
            for system in self.study.every_system.values()
            for split in system.splits
            for name in scoring.for_system(system, split)
        }
        return [METRICS[name] for name in sorted(used)]

    def run(self) -> None:
        results, settings, (metrics, *files) = Results.read(self.files), self.settings(), self.outputs()
        tables = study_tables(results, settings["ablations"], self.changes)
        # Rounded first, so that every form of a table shows the digits of its CSV.
        rounded = {name: table.round(6) for name, table in tables.items()}
        shaped = shaped_tables(results, rounded, settings["notes"], settings["benchmarks"])
        write_tables([self.drafts[path] for path in files], tables, shaped)
        write_json(self.drafts[metrics], headline_values(tables))
