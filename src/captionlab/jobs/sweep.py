"""One system's captions of the validation images, timed, with one sampling setting changed at a time."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

lazy import pandas as pd

from captionlab.captioners.diffusion.settings import Drawing
from captionlab.captioners.protocol import System
from captionlab.files import read_json, write_json
from captionlab.jobs.job import Job
from captionlab.jobs.systems import data_files, lineage, model_folders, open_data, open_model
from captionlab.metrics.metric import METRICS, metric_settings
from captionlab.progress import track
lazy from captionlab import runtime
lazy from captionlab.captioners.diffusion.sampling import trace
lazy from captionlab.metrics.corpus import Corpus
lazy from captionlab.metrics.scorer import Scorer

IMAGES, DRAWS = 250, 2
MEASURED = ["cider", "dist1", "self_bleu"]


def variations(settings: Drawing) -> list[dict[str, Any]]:
    """Changes to plain sampling, after none at all."""
    tried: dict[str, list[Any]] = {
        "candidates": [settings.candidates],
        "guidance": [0, 0.5],
        "repetition": [0],
        "together": [99],
        "beams": [3],
        "steps": [2, 4, 8],
        "temperature": [0.3, 1.0],
    }
    plain = settings.model_dump() | {"candidates": None}
    changes = [
        {key: value} for key, values in tried.items() for value in values if key in plain and value != plain[key]
    ]
    return [{}, *changes]


@dataclass
class Sweep(Job):
    system: System
    retrained: dict[str, Any] | None  # How an ablation's model differs from its system's. It is sampled in one way.

    runs_network = stored = True

    @property
    def name(self) -> str:
        return f"sweep-{self.system.name}"

    def inputs(self) -> list[Path]:
        system = self.system
        return model_folders(self.layout, system, system.seeds[0]) + data_files(
            self.layout, system.encoder, system.tested[0]
        )

    def outputs(self) -> list[Path]:
        return [self.layout.results / f"scores/{self.name}.parquet"]

    def settings(self) -> Any:
        return self.system.sampling, self.retrained, self.study.datasets[self.system.tested[0]].language

    def kinds(self) -> list[type]:
        return [*lineage(self.layout, self.system), *(METRICS[name] for name in MEASURED)]

    def run(self) -> None:
        (settings, retrained, language), system = self.settings(), self.system
        model, data = (
            open_model(self.layout, system, system.seeds[0]),
            open_data(self.layout, system.encoder, system.tested[0]),
        )
        features = data.images(data.manifest.rows("val")[:IMAGES], model.patches)
        references, rows = list(data.manifest.references("val").items())[:IMAGES], []
        for number, change in enumerate(track([{}] if retrained else variations(settings), "sweeping")):
            sampling = settings.changed(**{"candidates": None, "samples": DRAWS} | change)
            if not (path := self.scratch / f"{number}.json").exists():
                runtime.seed("sweep")
                start, said = time.perf_counter(), model.caption(features, sampling)
                write_json(path, [said, (time.perf_counter() - start) / len(said)])
            said, seconds = read_json(path)
            label = ", ".join(f"{key}: {value}".lower() for key, value in (retrained or change).items()) or "none"
            draws = 1 if sampling.candidates else DRAWS  # Plain draws are alike, so each is scored.
            facts = {"change": label, "steps": getattr(sampling, "steps", None), "temperature": sampling.temperature}
            facts["seconds"] = seconds / draws
            for k in range(draws):
                for (image, theirs), own in zip(references, said, strict=True):
                    rows.append(
                        {"system": f"{label}/{k}", "image": image, "samples": own[k:] + own[:k], "references": theirs}
                        | facts
                    )
        scores = Scorer(metric_settings(MEASURED, {})).score(Corpus(pd.DataFrame(rows), language))
        scores["system"], scores["seed"] = system.kind, 0
        runtime.seed("emergence")
        steps = trace(model, features[:1], settings)
        scores.attrs["emergence"] = [] if retrained else [model.vocabulary.decode(words)[0] for words in steps]
        scores.to_parquet(self.drafts[self.outputs()[0]], compression="zstd")
