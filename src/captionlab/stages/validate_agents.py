"""One method's CIDEr on the validation images, where the tuned game's settings are chosen."""

import pandas as pd

from captionlab import runtime
from captionlab.config import Sampling
from captionlab.data.manifest import Manifest
from captionlab.encoders.store import Features
from captionlab.fusion.agent import Agent
from captionlab.metrics.scorer import Scorer
from captionlab.pipeline.job import Job


def run(job: Job, method: str, agents: list[str], sampling: Sampling) -> None:
    manifests, rows = [Manifest(path) for path in job.inputs["manifests"]], []
    for name, agent in zip(agents, map(Agent.load, job.inputs["models"]), strict=True):
        for dataset, manifest, file in zip(agents, manifests, job.inputs[f"pool_{name}"], strict=True):
            runtime.seed("validation", name, dataset)
            said = agent.caption(Features([file])[manifest.rows("val")], sampling)
            keys = {"system": f"{name} on {dataset}", "method": method, "agent": name, "dataset": dataset, "seed": 0}
            rows += [
                keys | {"image": image, "samples": [caption], "references": references}
                for (image, references), caption in zip(manifest.references("val").items(), said, strict=True)
            ]
    Scorer().score(pd.DataFrame(rows), ["cider"]).to_parquet(job.output("scores"), compression="zstd")
