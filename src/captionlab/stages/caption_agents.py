"""Caption both test sets, and the game's monitored images, with one method's agents."""

from captionlab import runtime
from captionlab.config import Sampling
from captionlab.encoders.store import Features
from captionlab.files import write_json
from captionlab.fusion.agent import Agent
from captionlab.fusion.pool import Pool
from captionlab.pipeline.job import Job


def run(job: Job, agents: list[str], sampling: Sampling, monitored: int, seed: int) -> None:
    pool = Pool(agents, job.inputs["manifests"], monitored)
    for name, model, folder in zip(agents, job.inputs["models"], job.outputs["captions"], strict=True):
        agent, files = Agent.load(model), job.inputs[f"pool_{name}"]
        sets = {"game": ([pool.ids[i] for i in pool.monitored], pool.features(files)[pool.monitored])}
        for (dataset, manifest), file in zip(pool.manifests.items(), files, strict=True):
            sets[f"{dataset}.test"] = manifest.ids("test"), Features([file])[manifest.rows("test")]
        for part, (ids, features) in sets.items():
            runtime.seed(seed, "caption", name, part)
            write_json(folder / f"{part}.json", dict(zip(ids, agent.caption(features, sampling), strict=True)))
