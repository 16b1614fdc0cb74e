"""Models to captions: any method's systems, on any split."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

lazy import numpy as np

from captionlab.captioners.protocol import KINDS, System, caption_all
from captionlab.files import read_json, write_json
from captionlab.jobs.job import Job
from captionlab.jobs.layout import seed_suffix
from captionlab.jobs.systems import build_settings, data_files, lineage, model_folders, open_data, open_model
from captionlab.progress import batches
lazy from captionlab.captioners.task import Data
lazy from captionlab.methods.pool import Pool
lazy from captionlab.seeds import seed_everything


@dataclass
class Caption(Job):
    systems: list[System]
    seed: int
    split: str
    monitored: int = 0  # So many of the game's images are captioned too, for the agents' agreement.

    runs_network = stored = True
    priority = 2

    @property
    def name(self) -> str:
        return f"caption-{self.split}-{self.systems[0].method}{seed_suffix(self.seed)}"

    @property
    def is_aside(self) -> bool:
        return self.layout.is_aside()

    @property
    def roles(self) -> list[str]:
        return [self.split, "game"] if self.monitored else [self.split]

    def inputs(self) -> list[Path]:
        paths = [*model_folders(self.layout, system, self.seed) for system in self.systems]
        paths += [
            *data_files(self.layout, system.encoder, dataset) for system in self.systems for dataset in system.tested
        ]
        return list(dict.fromkeys(paths))

    def outputs(self) -> list[Path]:
        return [
            self.layout.captions(system, self.seed, dataset, role)
            for system in self.systems
            for dataset in system.tested
            for role in self.roles
        ]

    def settings(self) -> Any:
        each = [(build_settings(self.layout, system), system.sampling, system.tested) for system in self.systems]
        return each, self.seed, self.split, self.monitored

    def kinds(self) -> list[type]:
        return [*lineage(self.layout, system) for system in self.systems]

    def _caption(self, system: System, model: Any, data: Data, rows: np.ndarray, role: str) -> list[list[str]]:
        said = []
        for part in batches(len(rows), KINDS[system.kind].batch, "captioning"):
            if not (path := self.scratch / f"{system.name}.{data.name}.{role}.{part.start}.json").exists():
                seed_everything(self.seed, "sample", part.start)
                if getattr(model, "caches_pictures", False):
                    images: Any = data.pictures(rows[part])
                else:
                    images = data.images(rows[part], getattr(model, "patches", False))
                write_json(path, caption_all(model, images, system.sampling))
            said += read_json(path)
        return said

    def _run_system(self, system: System) -> None:
        kind: Any = KINDS[system.kind]
        model = None if hasattr(kind, "read_captions") else open_model(self.layout, system, self.seed)
        every = [open_data(self.layout, system.encoder, dataset) for dataset in system.tested]
        pool = Pool(every)
        monitored = {pool.ids[place] for place in pool.sample(self.monitored)}
        for data in every:
            for role in self.roles:
                rows = dict(zip(data.manifest.ids(role), data.manifest.rows(role), strict=True))
                if role == "game":
                    rows = {image: row for image, row in rows.items() if f"{data.name}/{image}" in monitored}
                if model is None:
                    said = kind.read_captions(system.settings, data, role)
                else:
                    said = dict(
                        zip(
                            rows, self._caption(system, model, data, np.array([*rows.values()], int), role), strict=True
                        )
                    )
                plain = {image: samples[0] if len(samples) == 1 else samples for image, samples in said.items()}
                write_json(self.drafts[self.layout.captions(system, self.seed, data.name, role)], plain)

    def run(self) -> None:
        for system in self.systems:
            self._run_system(system)
