"""Score every agent on one test set, and find the new words and the object categories that each names."""

from typing import Any

from captionlab.data.manifest import Manifest
from captionlab.files import read_json
from captionlab.metrics.categories import Mentions
from captionlab.pipeline.job import Job
from captionlab.stages.testset import score_test_set
from captionlab.text import words


def run(job: Job, dataset: str, agents: list[str], seed: int, **scoring: Any) -> None:
    systems = {
        folder.name.partition(".")[0]: {i: [c] for i, c in read_json(folder / f"{dataset}.test.json").items()}
        for folder in job.inputs["captions"]
    }
    scores = score_test_set(job, dataset, systems, **scoring)
    scores[["method", "agent"]] = scores["system"].str.split("-", expand=True)
    scores["seed"] = seed

    known = {a: Manifest(path).pretraining_words() for a, path in zip(agents, job.inputs["manifests"], strict=True)}
    manifest = Manifest(job.input("manifest"))
    references = manifest.references("test")
    new = [sorted(set(words(c)) - known[agent]) for c, agent in zip(scores["caption"], scores["agent"], strict=True)]
    fitting = [set(words(" ".join(references[image]))) for image in scores["image"]]
    scores["new_words"] = [" ".join(used) for used in new]
    scores["right_new_words"] = [" ".join(w for w in used if w in ok) for used, ok in zip(new, fitting, strict=True)]
    if "objects" in manifest.table.column_names:
        present = dict(zip(references, manifest.table["objects"].take(manifest.rows("test")).to_pylist(), strict=True))
        mentions = Mentions(name for own in manifest.table["objects"].to_pylist() for name in own)
        scores["present"] = scores["image"].map(present)
        scores["named"] = [sorted(mentions(caption)) for caption in scores["caption"]]
    scores.to_parquet(job.output("scores"), compression="zstd")
