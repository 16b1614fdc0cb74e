"""What the jobs of a system share: its data, and the models that it is made of."""

from pathlib import Path
from typing import Any

from captionlab.captioners.protocol import KINDS, System, load_model
from captionlab.jobs.layout import Layout
lazy from captionlab.captioners.task import Data
lazy from captionlab.data.manifest import Manifest


def data_files(layout: Layout, encoder: str | None, dataset: str, pretraining: bool = False) -> list[Path]:
    """The manifest, then any features. For pictures the manifest is enough: it holds each one's digest."""
    parts = layout.feature_parts(dataset, pretraining) if encoder else []
    return [layout.manifest(dataset), *(layout.features(str(encoder), dataset, part) for part in parts)]


def open_data(layout: Layout, encoder: str | None, dataset: str, pretraining: bool = False) -> Data:
    manifest, *features = data_files(layout, encoder, dataset, pretraining)
    study = layout.study
    return Data(dataset, Manifest(manifest), study.folder(dataset), features, study.datasets[dataset].language)


def needs(layout: Layout, system: System, seed: int) -> list[tuple[System, int]]:
    """A further seed of a game starts from its agents' first."""
    needed = (layout.study.every_system[name] for name in system.needs)
    return [(need, seed if seed in need.seeds else need.seeds[0]) for need in needed]


def model_folders(layout: Layout, system: System, seed: int) -> list[Path]:
    if KINDS[system.kind].stores_model():
        return [layout.model(system, seed)]
    return [*model_folders(layout, *need) for need in needs(layout, system, seed)]


def open_model(layout: Layout, system: System, seed: int) -> Any:
    if (kind := KINDS[system.kind]).stores_model():
        return load_model(layout.model(system, seed))
    return kind.build(system.settings, [open_model(layout, *need) for need in needs(layout, system, seed)])


def build_settings(layout: Layout, system: System) -> list[Any]:
    """What shapes a system that has no folder of its own."""
    if KINDS[system.kind].stores_model():
        return []
    return [system.kind, system.settings, *(build_settings(layout, need) for need, _ in needs(layout, system, 0))]


def lineage(layout: Layout, system: System) -> list[type]:
    """Its kind, and the kinds of all that it is made from. One of them loads its model."""
    own = dict.fromkeys([KINDS[system.kind], system.model_kind])
    return [*own, *(kind for need, _ in needs(layout, system, 0) for kind in lineage(layout, need))]
