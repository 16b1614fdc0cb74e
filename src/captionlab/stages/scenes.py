"""Draw a generated dataset."""

from captionlab.config import Source
from captionlab.data.scenes import draw_scenes
from captionlab.pipeline.job import Job


def run(job: Job, source: Source, seed: str) -> None:
    assert source.domain and source.pretrain and source.val and source.test
    sizes = {"train": source.pretrain + source.game, "val": source.val, "test": source.test}
    draw_scenes(job.output("scenes"), source.domain, sizes, seed)
