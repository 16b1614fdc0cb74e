"""Score every agent on one test set, and find the words that each uses without having been pretrained on them."""

from typing import Any

from captionlab.data.manifest import Manifest
from captionlab.files import read_json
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
    references = Manifest(job.input("manifest")).references("test")
    new = [sorted(set(words(c)) - known[agent]) for c, agent in zip(scores["caption"], scores["agent"], strict=True)]
    fitting = [set(words(" ".join(references[image]))) for image in scores["image"]]
    scores["new_words"] = [" ".join(used) for used in new]
    scores["right_new_words"] = [" ".join(w for w in used if w in ok) for used, ok in zip(new, fitting, strict=True)]
    scores.to_parquet(job.output("scores"), compression="zstd")
