"""Features to models: one system, or all that a fusion method makes together."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

lazy import pandas as pd

from captionlab.captioners.protocol import KINDS, System
from captionlab.errors import CaptionlabError
from captionlab.files import read_json, write_json
from captionlab.jobs.job import Job
from captionlab.jobs.layout import seed_suffix
from captionlab.jobs.systems import data_files, lineage, model_folders, needs, open_data
from captionlab.methods.method import Method
from captionlab.modelfiles import DESCRIPTION, FORMAT
lazy from captionlab.captioners.task import Task
lazy from captionlab.seeds import seed_everything


@dataclass
class Train(Job):
    systems: list[System]
    seed: int

    runs_network = stored = True
    priority = 2

    @property
    def kind(self) -> Any:
        return KINDS[self.systems[0].kind]

    @property
    def label(self) -> str:
        return self.systems[0].method if hasattr(self.kind, "fuse") else self.systems[0].name

    @property
    def name(self) -> str:
        return self.label + seed_suffix(self.seed)

    @property
    def processes(self) -> int:
        return self.study.compute.processes if self.kind.trains_in_parallel else 1

    @property
    def is_aside(self) -> bool:
        return self.layout.is_aside(self.systems[0])

    def _encoder(self, system: System) -> str | None:
        """In a game, a captioner that reads pictures still judges by vectors."""
        return system.encoder or (system.clip if issubclass(self.kind, Method) else None)

    def _datasets(self, system: System) -> tuple[str, ...]:
        return system.datasets if self.kind.learns_from_data else ()

    def _caption_files(self, system: System, dataset: str) -> dict[str, Path]:
        pairs = self.kind.encoded_captions(system.settings)
        return {} if pairs == 0 else self.layout.caption_vectors(str(system.encoder), dataset, pairs)

    def _starts(self, system: System) -> list[Path]:
        return [*model_folders(self.layout, *need) for need in needs(self.layout, system, self.seed)]

    def inputs(self) -> list[Path]:
        paths = []
        for system in self.systems:
            encoder = self._encoder(system)
            for dataset in self._datasets(system):
                paths += data_files(self.layout, encoder, dataset, pretraining=True)
                paths += self._caption_files(system, dataset).values()
            paths += [*data_files(self.layout, encoder, dataset) for dataset in system.pooled]
            paths += self._starts(system)
        return list(dict.fromkeys(paths))

    def folders(self) -> list[Path]:
        return [self.layout.model(system, self.seed) for system in self.systems]

    def records(self) -> dict[str, Path]:
        return {name: self.layout.record(name, self.systems[0], self.label, self.seed) for name in self.kind.records}

    def outputs(self) -> list[Path]:
        return [*self.folders(), *self.records().values()]

    def settings(self) -> Any:
        study = self.study
        return self.seed, [
            (own.kind, own.settings, study.encoders.get(self._encoder(own) or ""), own.agent, own.pooled)
            + tuple(study.datasets[name].language for name in own.datasets)
            for own in self.systems
        ]

    def kinds(self) -> list[type]:
        lineages = [*lineage(self.layout, system) for system in self.systems]
        return [*lineages, *self.kind.uses(self.systems[0].settings)]

    def _task(self, system: System) -> Task:
        encoder = self._encoder(system)
        data = [open_data(self.layout, encoder, dataset, pretraining=True) for dataset in self._datasets(system)]
        for own in data:
            own.caption_files = self._caption_files(system, own.name)
        pool = [open_data(self.layout, encoder, dataset) for dataset in system.pooled]
        tower, seconds = self.study.encoders.get(encoder or ""), self.study.compute.checkpoint_seconds
        return Task(
            system.settings, self.seed, tower, data, self._starts(system), system.agent, pool, self.scratch, seconds
        )

    def _save(self, model: Any, task: Task, folder: Path) -> None:
        """A model that does not describe itself is of its kind, or of the kind that it started from."""
        if not hasattr(model, "save"):
            raise CaptionlabError(f"The kind {self.kind.name} must give a model with the method `save(folder)`.")
        folder.mkdir()
        model.save(folder)
        own = read_json(path) if (path := folder / "config.json").exists() else {}
        if "format" not in own and not (folder / DESCRIPTION).exists():
            described = {
                "format": FORMAT,
                "kind": self.kind.name,
                "encoder": task.encoder and task.encoder.model_dump(),
            }
            write_json(path, own | (described if hasattr(self.kind, "load") else _described(task.needs[0])))

    def run(self) -> None:
        tasks = [self._task(system) for system in self.systems]
        seed_everything(self.seed, "train")
        models = self.kind.fuse(tasks) if hasattr(self.kind, "fuse") else [self.kind.train(tasks[0])]
        if not self.drafts:  # Of several processes, only the first writes.
            return
        for model, task, folder in zip(models, tasks, self.folders(), strict=True):
            self._save(model, task, self.drafts[folder])
        for name, path in self.records().items():
            record = pd.DataFrame(tasks[0].records[name])
            if name == "history":
                record.round(5).to_csv(self.drafts[path], index=False)
            else:
                record.assign(method=self.label, seed=self.seed).to_parquet(self.drafts[path], compression="zstd")


def _described(folder: Path) -> dict[str, Any]:
    config = read_json(folder / "config.json")
    return {key: config[key] for key in ("format", "kind", "encoder")}
