"""Scoring caption files or dictionaries against shared references."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from PIL.Image import Image

from captionlab.config.base import language_code, require_files
from captionlab.data import pictures
from captionlab.data.annotations import Annotations, Captions, read_table, require_columns
from captionlab.data.columns import caption_readings, named
from captionlab.data.ids import Lookup, is_picture
from captionlab.data.references import References
from captionlab.data.table import Choices
from captionlab.errors import CaptionlabError
from captionlab.metrics.bootstrap import Estimate, estimate
from captionlab.metrics.corpus import Corpus
from captionlab.metrics.metric import METRICS, metric_settings
from captionlab.metrics.scorer import Scorer


@dataclass
class Scores:
    per_image: pd.DataFrame
    signatures: dict[str, str]
    skipped: dict[str, str]
    estimates: dict[str, dict[str, Estimate]]
    notes: list[str] = field(default_factory=list)  # What was left out of the files, or mended in them.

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


def _read(
    systems: Mapping[str, Captions], references: Captions, choices: Choices, reference_column: str | None
) -> tuple[dict[str, Annotations], Annotations]:
    """The caption column is the candidates'. It is the references' too where nothing else says which theirs is."""
    theirs = read_table(references, choices, "references")
    ours = {name: read_table(source, choices, name) for name, source in systems.items()}
    require_columns([*ours.values(), theirs], choices)
    require_columns([theirs], Choices(caption_column=reference_column))
    own = replace(choices, caption_column=reference_column)
    shared = any(named(table, choices.caption_column) for table in ours.values())
    if not reference_column and not (shared and len(caption_readings(theirs, own, "references")) == 1):
        own = choices
    known = Annotations.of(theirs, own, "references", "--reference-column or --caption-column")
    candidates = {name: Annotations.of(table, choices, "candidates") for name, table in ours.items()}
    if shared and own is choices and any(said.captions == known.captions for said in candidates.values()):
        raise CaptionlabError(
            f"The column {choices.caption_column!r} would be scored against itself. "
            "Name the references' with --reference-column."
        )
    return candidates, known


def _picture_loader(folder: Path, references: References, images: set[str]) -> Callable[[str], Image]:
    lookup = Lookup((path.relative_to(folder).as_posix(), str(path)) for path in pictures.find_pictures(folder))
    names, paths = references.names(), {}
    for image in sorted(images):
        # A file name says which picture it is; a bare id could be another's number.
        if not (
            path := next(filter(None, map(lookup.find, [*filter(is_picture, names[image])] or names[image])), None)
        ):
            raise CaptionlabError(f"{folder} holds no picture for the image {image!r}.")
        paths[image] = Path(path)
    return lambda image: pictures.load(paths[image])


def score(
    systems: Mapping[str, Captions],
    references: Captions,
    *,
    images: str | PathLike[str] | None = None,
    metrics: Sequence[str] | None = None,
    id_column: str | None = None,
    caption_column: str | None = None,
    reference_column: str | None = None,
    language: str | None = None,
    **options: Any,
) -> Scores:
    """Score each system on the images that it captions.

    Without `metrics`, computes all that the inputs allow; a metric that is asked for and cannot be
    computed is an error. `options` are the metrics' own settings, such as `bertscore_model`.
    """
    if unknown := [metric for metric in metrics or () if metric not in METRICS]:
        raise CaptionlabError(f"Unknown metric {unknown[0]!r}. Choose from {', '.join(METRICS)}.")
    if not systems:
        raise CaptionlabError("There are no systems to score.")
    try:
        settings = metric_settings(list(metrics or METRICS), options)
    except ValueError as error:
        raise CaptionlabError(f"{error}.") from None
    require_files(settings.values())
    try:
        language = language and language_code(language)
    except ValueError as error:
        raise CaptionlabError(f"language: {error}, not {language!r}.") from None
    choices = Choices(id_column, caption_column, language=language)
    candidates, source = _read(systems, references, choices, reference_column)
    known, notes = References(source), [*own.notes for own in (source, *candidates.values())]
    matched = {system: known.match(own) for system, own in candidates.items()}
    for system, own in matched.items():
        if not own:
            raise CaptionlabError(f"{system}: every reference of its images is flagged as bad.")
        if unscored := len(candidates[system].ids) - len(own):
            notes.append(f"{system}: {unscored} images were left out, since all their references are flagged")
    rows = pd.DataFrame(
        {"system": system, "image": image, "samples": samples, "references": known.captions[image]}
        for system, own in matched.items()
        for image, samples in own.items()
    )
    picture = _picture_loader(Path(images), known, set(rows["image"])) if images else None
    scorer, corpus = Scorer(settings), Corpus(rows, language, picture)
    for metric, reason in scorer.obstacles(corpus).items() if metrics else ():
        raise CaptionlabError(f"{metric} {reason}.")
    found = scorer.score(corpus)
    signatures, skipped = found.attrs["signatures"], found.attrs["skipped"]
    estimates = {name: {m: estimate(found[found["system"] == name], m) for m in signatures} for name in systems}
    return Scores(found, signatures, skipped, estimates, notes)
