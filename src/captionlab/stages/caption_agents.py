"""Caption every test set, and the game's monitored images, with one method's agents."""

import shutil
from functools import partial

from captionlab import runtime
from captionlab.config import Sampling
from captionlab.encoders.store import Features
from captionlab.files import write_json
from captionlab.fusion.agent import Agent
from captionlab.fusion.ensembles import caption_together
from captionlab.fusion.pool import Pool
from captionlab.pipeline.job import Job


def run(job: Job, agents: list[str], sampling: Sampling, monitored: int, chorus: dict | None, seed: int) -> None:
    """With `chorus`, the models speak as one. A single system stands for every agent."""
    pool, folders = Pool(agents, job.inputs["manifests"], monitored), job.outputs["captions"]
    models = [Agent.load(path) for path in job.inputs["models"]]
    systems = [partial(caption_together, models, **chorus)] if chorus else [partial(m.caption) for m in models]
    for name, caption, folder in zip(agents, systems, folders, strict=False):
        files = job.inputs[f"pool_{name}"]
        sets = {"game": ([pool.ids[i] for i in pool.monitored], pool.features(files)[pool.monitored])}
        for (dataset, manifest), file in zip(pool.manifests.items(), files, strict=True):
            sets[f"{dataset}.test"] = manifest.ids("test"), Features([file])[manifest.rows("test")]
        for part, (ids, features) in sets.items():
            runtime.seed(seed, "caption", name, part)
            write_json(folder / f"{part}.json", dict(zip(ids, caption(features, sampling), strict=True)))
    for folder in folders[len(systems) :]:
        shutil.copytree(folders[0], folder)
