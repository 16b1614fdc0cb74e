"""What the scoring stages share: a dataset's test images, ready for the scorer."""

from typing import Any

import pandas as pd

from captionlab.config import Encoder
from captionlab.data import pictures
from captionlab.data.manifest import Manifest
from captionlab.encoders.store import Features
from captionlab.metrics.scorer import Scorer
from captionlab.pipeline.job import Job


def score_test_set(
    job: Job,
    dataset: str,
    systems: dict[str, dict[str, list[str]]],
    metrics: list[str],
    models: dict[str, Any],
    clip: Encoder,
) -> pd.DataFrame:
    """`systems` gives each one's samples by image."""
    manifest = Manifest(job.input("manifest"))
    references, rows = manifest.references("test"), manifest.rows("test")
    vectors = dict(zip(references, Features(job.inputs["features"])[rows], strict=True))
    scorer = Scorer(**models, clip=(clip.model, str(clip.pretrained)), clip_vectors=vectors)
    places = dict(zip(references, manifest.places(rows).to_pylist(), strict=True))
    if not any(place["file"].endswith(".npy") for place in places.values()):
        folder = job.study.folder(dataset)
        scorer.picture = lambda image: pictures.decode(pictures.read_bytes(folder, **places[image]), image)
    table = pd.DataFrame(
        {"system": system, "dataset": dataset, "image": image, "samples": captions[image], "references": own}
        for system, captions in systems.items()
        for image, own in references.items()
    )
    return scorer.score(table, metrics)
