"""Scoring caption files or dictionaries against shared references."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from PIL.Image import Image

from captionlab.data import pictures
from captionlab.data.annotations import Entry, References, read_entries
from captionlab.data.ids import Lookup
from captionlab.data.tables import as_captions, as_id
from captionlab.errors import CaptionlabError
from captionlab.metrics.bootstrap import Estimate, estimate
from captionlab.metrics.names import METRICS
from captionlab.metrics.scorer import Scorer

Captions = str | PathLike[str] | Mapping[Any, str | list[str]]


@dataclass
class Scores:
    per_image: pd.DataFrame
    signatures: dict[str, str]
    skipped: dict[str, str]
    estimates: dict[str, dict[str, Estimate]]

    def values(self) -> dict[str, dict[str, float]]:
        return {system: {m: e.value for m, e in found.items()} for system, found in self.estimates.items()}

    def summary(self) -> pd.DataFrame:
        """One row a system and metric, with its 95% interval, its counts of images and its signature."""
        captions = self.per_image.groupby("system")["caption"]
        counts = {name: (len(own), int((own == "").sum())) for name, own in captions}
        rows = [
            (system, metric, e.value, e.low, e.high, *counts[system], self.signatures[metric])
            for system, found in self.estimates.items()
            for metric, e in found.items()
        ]
        return pd.DataFrame(rows, columns=["system", "metric", "value", "low", "high", "images", "empty", "signature"])

    def comparisons(self) -> pd.DataFrame:
        """Paired bootstrap of `system` minus `other`, for each two systems that caption the same images."""
        images = {name: own.tolist() for name, own in self.per_image.groupby("system")["image"]}
        rows = []
        for system, other in combinations(self.estimates, 2):
            for metric in self.signatures if images[system] == images[other] and len(images[other]) > 1 else ():
                gap = self.estimates[system][metric] - self.estimates[other][metric]
                rows.append((system, other, metric, gap.value, gap.low, gap.high, gap.p_value))
        return pd.DataFrame(rows, columns=["system", "other", "metric", "difference", "low", "high", "p"])


def _entries(captions: Captions, origin: str) -> list[Entry]:
    if not isinstance(captions, Mapping):
        return read_entries(Path(captions))
    if not captions:
        raise CaptionlabError(f"{origin} holds no captions.")
    return [Entry(as_id(key, origin), as_captions(value, f"{origin}, {key!r}")) for key, value in captions.items()]


def _picture_loader(folder: Path, references: References, images: set[str]) -> Callable[[str], Image]:
    lookup = Lookup((path.relative_to(folder).as_posix(), str(path)) for path in pictures.find_pictures(folder))
    paths = {}
    for image in sorted(images):
        file = references.entries[image].file
        if not (path := (file and lookup.find(file)) or lookup.find(image)):
            raise CaptionlabError(f"{folder} holds no picture for the image {image!r}.")
        paths[image] = Path(path)
    return lambda image: pictures.load(paths[image])


def score(
    systems: Mapping[str, Captions],
    references: Captions,
    *,
    images: str | PathLike[str] | None = None,
    metrics: Sequence[str] | None = None,
    bertscore_model: str = Scorer.bertscore_model,
    siglip_model: str = Scorer.siglip_model,
    pac_weights: str | PathLike[str] | None = None,
) -> Scores:
    """Score each system on the images that it captions.

    Without `metrics`, computes all that the inputs allow; a metric that is asked for and cannot be
    computed is an error.
    """
    if unknown := [metric for metric in metrics or () if metric not in METRICS]:
        raise CaptionlabError(f"Unknown metric {unknown[0]!r}. Choose from {', '.join(METRICS)}.")
    if not systems:
        raise CaptionlabError("There are no systems to score.")
    if pac_weights and not Path(pac_weights).is_file():
        raise CaptionlabError(f"The PAC-S weights {pac_weights} are missing.")
    known = References(_entries(references, "references"))
    rows = pd.DataFrame(
        {"system": system, "image": image, "samples": samples, "references": known.entries[image].captions}
        for system, captions in systems.items()
        for image, samples in known.match(_entries(captions, system), system).items()
    )
    scorer = Scorer(
        bertscore_model=bertscore_model,
        siglip_model=siglip_model,
        pac_weights=Path(pac_weights) if pac_weights else None,
        picture=_picture_loader(Path(images), known, set(rows["image"])) if images else None,
    )
    for metric in metrics or ():
        if reason := scorer.obstacle(metric, rows):
            raise CaptionlabError(f"{metric} {reason}.")
    found = scorer.score(rows, list(dict.fromkeys(metrics or METRICS)))
    signatures, skipped = found.attrs["signatures"], found.attrs["skipped"]
    estimates = {name: {m: estimate(found[found["system"] == name], m) for m in signatures} for name in systems}
    return Scores(found, signatures, skipped, estimates)
