"""Sources to manifests."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

lazy import pyarrow.parquet as pq

from captionlab.data.format import FORMATS
from captionlab.files import read_json, write_json
from captionlab.jobs.job import Job, named_files
from captionlab.jobs.watch import dataset_files
from captionlab.progress import log
lazy from captionlab.data.download import download_size
lazy from captionlab.data.listing import Listing
lazy from captionlab.data.remote import RemoteFile, needed_files
lazy from captionlab.data.scenes import draw_scenes
lazy from captionlab.data.shared_downloads import fetch_shared
lazy from captionlab.data.sources import list_source
lazy from captionlab.data.split import describe, read_roles, split_datasets
lazy from captionlab.encoders.widths import declared_width


@dataclass
class Fetch(Job):
    """Download what a dataset's folder lacks. The files are not outputs, so no tool deletes them."""

    dataset: str

    fills_watched = downloads = True

    @property
    def name(self) -> str:
        return f"fetch-{self.dataset}"

    def outputs(self) -> list[Path]:
        return [self.layout.fetched(self.dataset)]

    def settings(self) -> Any:
        return self.study.datasets[self.dataset].source()

    def watched(self) -> list[Path]:
        return [self.study.folder(self.dataset)]

    def missing(self) -> list[RemoteFile]:
        folder = self.study.folder(self.dataset)
        return [file for file in needed_files(self.settings()) if not (folder / file.provides).exists()]

    def run(self) -> None:
        files = needed_files(self.settings())
        if len(missing := self.missing()) > 1 and (size := download_size(missing)):
            log.info("%d files to fetch, about %.1f GB", len(missing), size / 1e9)
        for file in files:
            fetch_shared(file, self.study.folder(self.dataset))
        write_json(self.drafts[self.outputs()[0]], [file.provides for file in files])


@dataclass
class Scenes(Job):
    """Draw a generated dataset."""

    dataset: str

    @property
    def name(self) -> str:
        return f"scenes-{self.dataset}"

    def outputs(self) -> list[Path]:
        return [self.study.folder(self.dataset)]

    def folders(self) -> list[Path]:
        return self.outputs()

    def settings(self) -> Any:
        own: Any = self.study.datasets[self.dataset]
        sizes = {"train": own.pretrain + own.game, "val": own.val, "test": own.test}
        return own.own_settings().domain, sizes, f"{self.study.split_seed} {self.dataset}"

    def run(self) -> None:
        draw_scenes(self.drafts[self.outputs()[0]], *self.settings())


class Split(Job):
    """Deal every dataset's images to test, validation, game and pretraining."""

    stored = True

    @property
    def _terms(self) -> Path:
        """The seed and sizes that each dataset was dealt by. They lie apart, so that only images change a manifest."""
        return self.layout.data / "manifests/terms.json"

    def inputs(self) -> list[Path]:
        return [
            self.layout.fetched(name) if own.download else self.study.folder(name)
            for name, own in self.study.datasets.items()
            if own.download or not own.path
        ]

    def outputs(self) -> list[Path]:
        return [*map(self.layout.manifest, self.study.datasets), self._terms, self.layout.results / "data.json"]

    def settings(self) -> Any:
        study = self.study
        sources = {name: (own.source(), study.encoders.get(own.encoder or "")) for name, own in study.datasets.items()}
        return sources, study.split_seed

    def kinds(self) -> list[type]:
        return [FORMATS[own.format] for own in self.study.datasets.values()]

    def watched(self) -> list[Path]:
        datasets = {name: own for name, own in self.study.datasets.items() if own.path}
        files = [*dataset_files(own, self.study.folder(name)) for name, own in datasets.items()]
        files += [own.trained_on for own in datasets.values() if own.trained_on]
        return files + named_files([own.own_settings() for own in datasets.values()])

    def listing(self, name: str) -> Listing:
        source, encoder = self.settings()[0][name]
        return list_source(source, self.study.folder(name), encoder and declared_width(encoder))

    def run(self) -> None:
        study, manifests = self.study, {name: self.layout.manifest(name) for name in self.study.datasets}
        datasets = {
            name: (own.source(), study.folder(name), self.listing(name)) for name, own in study.datasets.items()
        }
        terms = read_json(self._terms) if self._terms.exists() else {}
        earlier = {
            name: read_roles(path).replace_schema_metadata({"split": terms.get(name, "")})
            for name, path in manifests.items()
            if path.exists()
        }
        splits = split_datasets(datasets, study.split_seed, study.compute.threads, earlier)
        for name, (manifest, summary) in splits.items():
            terms[name], path = manifest.schema.metadata[b"split"].decode(), manifests[name]
            if name in earlier and pq.read_table(path).equals(manifest):  # Another pyarrow would write other bytes.
                shutil.copyfile(path, self.drafts[path])
            else:
                pq.write_table(manifest.replace_schema_metadata(), self.drafts[path])
            log.info("%s: %s", name, describe(summary))
        write_json(self.drafts[self._terms], {name: terms[name] for name in splits})
        write_json(self.drafts[self.outputs()[-1]], {name: summary for name, (_, summary) in splits.items()})
