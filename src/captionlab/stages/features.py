"""Encode one part of a dataset's images."""

import numpy as np

from captionlab.config import Encoder
from captionlab.data import pictures
from captionlab.data.manifest import Manifest, read_vectors
from captionlab.encoders.extraction import extract
from captionlab.encoders.towers import load_tower
from captionlab.pipeline.job import Job


def run(job: Job, encoder: Encoder | None, part: str, shards: int) -> None:
    """Without an encoder, the dataset already holds vectors."""
    manifest, folder = Manifest(job.input("manifest")), job.study.folder(job.wildcards["dataset"])
    if part == "held":
        rows = manifest.rows("test", "val", "game")
    else:
        rows = np.array_split(manifest.rows("pretrain"), shards)[int(part)]
    tower, grid = (load_tower(encoder), encoder.grid) if encoder else (None, 0)

    def encode(batch: slice) -> np.ndarray:
        places = manifest.places(rows[batch])
        if tower is None:
            return read_vectors(folder, places)
        from captionlab import runtime  # It imports torch, which a dataset of vectors does without.

        read = runtime.each(lambda p: pictures.decode(pictures.read_bytes(folder, **p), p["file"]), places.to_pylist())
        return tower.images(read, grid)

    width = tower.width if tower else read_vectors(folder, manifest.places(np.arange(1))).shape[1]
    shape = (len(rows), 1 + grid**2, width) if grid else (len(rows), width)
    extract(encode, shape, 16 if tower else 8192, job.scratch, job.output("features"))
