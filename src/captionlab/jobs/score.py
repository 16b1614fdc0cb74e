"""Captions to per-image scores: any method's systems, on any split."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

lazy import numpy as np
lazy import pandas as pd

from captionlab.captioners.protocol import System
from captionlab.code_digests import code_digest
from captionlab.config import Encoder, Section
from captionlab.digests import path_digest, value_digest
from captionlab.files import STATE, atomic, read_json
from captionlab.jobs.job import Job, named_files
from captionlab.jobs.layout import seed_suffix
from captionlab.jobs.systems import data_files, open_data
from captionlab.metrics.metric import METRICS, Metric
lazy from captionlab.captioners.task import Data
lazy from captionlab.data.manifest import Manifest
lazy from captionlab.metrics.categories import Mentions
lazy from captionlab.metrics.corpus import Corpus
lazy from captionlab.metrics.scorer import Scorer
lazy from captionlab.text import words


def _add_new_words(scores: pd.DataFrame, known: dict[str, set[str]], references: dict[str, list[str]]) -> None:
    """The words that an agent was not pretrained on, and those of them that a reference has."""
    new, right = [], []
    for caption, agent, image in zip(scores["caption"], scores["agent"], scores["image"], strict=True):
        used, fitting = sorted(set(words(caption)) - known[agent]), set(words(" ".join(references[image])))
        new.append(" ".join(used))
        right.append(" ".join(word for word in used if word in fitting))
    scores["new_words"], scores["right_new_words"] = new, right


def _add_objects(scores: pd.DataFrame, manifest: Manifest, role: str) -> None:
    objects = manifest.table["objects"]
    present = dict(zip(manifest.ids(role), objects.take(manifest.rows(role)).to_pylist(), strict=True))
    mentions = Mentions(name for own in objects.to_pylist() for name in own)
    scores["present"] = scores["image"].map(present)
    scores["named"] = [sorted(mentions(caption)) for caption in scores["caption"]]


@dataclass
class Score(Job):
    systems: list[System]
    seed: int
    split: str

    stored = True
    priority = 1

    def __post_init__(self) -> None:
        self.method, self.datasets = self.systems[0].method, self.systems[0].tested
        self.metrics: dict[str, Section] = self.study.scoring.for_system(self.systems[0], self.split)
        self.runs_network = any(METRICS[name].cost > 1 for name in self.metrics)
        self.agents = [
            system.agent for system in self.systems if system.agent and system.table and self.split == "test"
        ]

    @property
    def name(self) -> str:
        return f"score-{self.split}-{self.method}{seed_suffix(self.seed)}"

    @property
    def is_aside(self) -> bool:
        return self.layout.is_aside()

    def encoder(self, dataset: str) -> str | None:
        """The study's CLIP, if a metric reads its vectors and the dataset can give them."""
        wanted = any(METRICS[name].reads_clip_vectors for name in self.metrics)
        return self.study.clip if wanted and self.study.datasets[dataset].encoder in (None, self.study.clip) else None

    def inputs(self) -> list[Path]:
        paths = [*data_files(self.layout, self.encoder(dataset), dataset) for dataset in self.datasets]
        return paths + [self.layout.captions(s, self.seed, d, self.split) for s in self.systems for d in self.datasets]

    def outputs(self) -> list[Path]:
        return [self.layout.scores(self.method, self.seed, self.split)]

    def _clip(self, dataset: str) -> Encoder | None:
        return self.study.encoders.get(self.encoder(dataset) or "")

    def _identity(self, system: System) -> dict[str, Any]:
        own = {"system": system.name, "agent": system.agent or "", "method": system.method, "table": system.table or ""}
        return own | {"seed": self.seed, "split": self.split}

    def settings(self) -> Any:
        datasets = {name: (self._clip(name), self.study.datasets[name].language) for name in self.datasets}
        return self.metrics, datasets, list(map(self._identity, self.systems))

    def kinds(self) -> list[type]:
        return [METRICS[name] for name in self.metrics]

    def _of_images(self, dataset: str, metric: Metric, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """Every system is scored on the same images, in the same order."""
        read = path_digest(self.layout.manifest(dataset), *named_files(metric.settings))
        key = value_digest([read, self.split, metric.settings, self._clip(dataset), code_digest(type(metric))])
        if not (path := STATE / self.study.name / "scoring" / f"{key}.npy").exists():
            with atomic(self.scratch / path.name) as scratch:
                np.save(scratch, compute())
            path.parent.mkdir(parents=True, exist_ok=True)
            (self.scratch / path.name).replace(path)  # Two jobs may get here at once.
        return np.asarray(np.load(path))

    def _corpus(self, data: Data) -> Corpus | None:
        """None if no system has captions for this split."""
        references, rows = data.manifest.references(self.split), []
        for system in self.systems:
            for image, said in read_json(self.layout.captions(system, self.seed, data.name, self.split)).items():
                keys = self._identity(system) | {"dataset": data.name, "image": image}
                rows.append(
                    keys | {"samples": [said] if isinstance(said, str) else said, "references": references[image]}
                )
        if not rows:
            return None
        corpus, places = Corpus(pd.DataFrame(rows), data.language), data.manifest.rows(self.split)
        if not self.study.datasets[data.name].encoder:
            row_of = dict(zip(references, places, strict=True))
            corpus.picture = lambda image: data.picture(row_of[image])
            corpus.of_images = partial(self._of_images, data.name)
        if clip := self._clip(data.name):
            corpus.clip = clip.model, str(clip.pretrained)
            corpus.clip_vectors = dict(zip(references, data.images(places), strict=True))
        return corpus

    def run(self) -> None:
        scorer, parts = Scorer(self.metrics), []
        known = {agent: Manifest(self.layout.manifest(agent)).pretraining_words() for agent in self.agents}
        attrs: dict[str, Any] = {"signatures": {}, "skipped": {}}  # Each by dataset.
        for dataset in self.datasets:
            data = open_data(self.layout, self.encoder(dataset), dataset)
            if corpus := self._corpus(data):
                parts.append(scores := scorer.score(corpus))
                for key, by_dataset in attrs.items():
                    by_dataset[dataset] = scores.attrs.pop(key)
                if known:
                    _add_new_words(scores, known, data.manifest.references(self.split))
                if "objects" in data.manifest.table.column_names:
                    _add_objects(scores, data.manifest, self.split)
        joined = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
        joined.attrs = attrs
        joined.to_parquet(self.drafts[self.outputs()[0]], compression="zstd")
