"""One system's captions of the validation images, with one setting changed at a time."""

import time
from typing import Any

import pandas as pd

from captionlab import runtime
from captionlab.config import Drawing
from captionlab.data.manifest import Manifest
from captionlab.diffusion.sampling import caption, trace
from captionlab.diffusion.systems import load_system
from captionlab.encoders.store import Features
from captionlab.files import read_json, write_json
from captionlab.metrics.scorer import Scorer
from captionlab.pipeline.job import Job
from captionlab.progress import track

IMAGES, DRAWS = 250, 2


def variations(settings: Drawing) -> list[dict[str, Any]]:
    """Changes to plain sampling, after none at all."""
    tried: dict[str, list[Any]] = {
        "candidates": [settings.candidates],
        "guidance": [0, 0.5],
        "repetition": [0],
        "together": [99],
        "steps": [2, 4, 8],
        "temperature": [0.3, 1.0],
    }
    plain = settings.model_dump() | {"candidates": None}
    return [{}, *({key: v} for key, values in tried.items() for v in values if plain.get(key, v) != v)]


def run(job: Job, settings: Drawing, retrained: dict[str, Any] | None) -> None:
    """`retrained` is how an ablation's model differs from its system's. Such a model is sampled in one way only."""
    manifest, model = Manifest(job.input("manifest")), load_system(job.input("model"))
    features = Features(job.inputs["features"], model.patches)[manifest.rows("val")[:IMAGES]]
    references, rows = list(manifest.references("val").items())[:IMAGES], []
    for number, change in enumerate(track([{}] if retrained else variations(settings), "sweeping")):
        sampling = settings.changed(**{"candidates": None, "samples": DRAWS} | change)
        if not (path := job.scratch / f"{number}.json").exists():
            runtime.seed("sweep")
            start, said = time.perf_counter(), caption(model, features, sampling)
            write_json(path, [said, (time.perf_counter() - start) / len(said)])
        said, seconds = read_json(path)
        label = ", ".join(f"{key}: {value}".lower() for key, value in (retrained or change).items()) or "none"
        draws = 1 if sampling.candidates else DRAWS  # Plain draws are alike, so each is scored.
        facts = {"change": label, "steps": getattr(sampling, "steps", None), "temperature": sampling.temperature}
        rows += [
            {"system": f"{label}/{k}", "image": image, "samples": own[k:] + own[:k], "references": theirs}
            | facts
            | {"seconds": seconds / draws}
            for k in range(draws)
            for (image, theirs), own in zip(references, said, strict=True)
        ]
    scores = Scorer().score(pd.DataFrame(rows), ["cider", "dist1", "self_bleu"])
    scores["system"], scores["seed"] = model.system, 0
    runtime.seed("emergence")
    steps = trace(model, features[:1], settings)
    scores.attrs["emergence"] = [] if retrained else [model.vocabulary.decode(words)[0] for words in steps]
    scores.to_parquet(job.output("scores"), compression="zstd")
