"""Draw several captions for each test image from one diffusion captioner."""

from captionlab import runtime
from captionlab.config import Samples
from captionlab.data.manifest import Manifest
from captionlab.diffusion.sampling import caption
from captionlab.diffusion.systems import load_system
from captionlab.encoders.store import Features
from captionlab.files import read_json, write_json
from captionlab.pipeline.job import Job
from captionlab.progress import batches

IMAGES = 64  # Captioned between checkpoints.


def run(job: Job, settings: Samples, seed: int) -> None:
    manifest, model = Manifest(job.input("manifest")), load_system(job.input("model"))
    features, rows, said = Features(job.inputs["features"], model.patches), manifest.rows("test"), []
    for part in batches(len(rows), IMAGES, "captioning"):
        if not (path := job.scratch / f"{part.start}.json").exists():
            runtime.seed(seed, "sample", part.start)
            write_json(path, caption(model, features[rows[part]], settings))
        said += read_json(path)
    write_json(job.output("captions"), dict(zip(manifest.ids("test"), said, strict=True)))
