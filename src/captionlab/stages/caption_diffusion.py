"""Draw several captions for each test image from one diffusion captioner."""

from captionlab import runtime
from captionlab.config import Denoising
from captionlab.data.manifest import Manifest
from captionlab.diffusion.model import DiffusionCaptioner
from captionlab.diffusion.sampling import caption
from captionlab.encoders.store import Features
from captionlab.files import read_json, write_json
from captionlab.pipeline.job import Job


def run(job: Job, settings: Denoising, seed: int) -> None:
    manifest, model = Manifest(job.input("manifest")), DiffusionCaptioner.load(job.input("model"))
    features = Features(job.inputs["features"])[manifest.rows("test")]
    draws = [job.scratch / f"{number}.json" for number in range(settings.samples)]
    for number, path in enumerate(draws):
        if not path.exists():
            runtime.seed(seed, "sample", number)
            write_json(path, caption(model, features, settings))
    samples = zip(*map(read_json, draws), strict=True)
    write_json(job.output("captions"), dict(zip(manifest.ids("test"), samples, strict=True)))
