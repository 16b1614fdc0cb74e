"""Encode the captions that an agent's adapters are trained and validated on."""

from captionlab.config import Encoder
from captionlab.data.manifest import Manifest
from captionlab.encoders.clip import Clip
from captionlab.encoders.extraction import extract
from captionlab.pipeline.job import Job


def run(job: Job, encoder: Encoder, pairs: int | None) -> None:
    manifest, clip = Manifest(job.input("manifest")), Clip(encoder.model, str(encoder.pretrained))

    def store(role: str) -> None:
        captions = manifest.pairs(role).sample(pairs, 0).captions
        shape = len(captions), clip.width
        extract(lambda part: clip.texts(captions[part].to_pylist()), shape, 2048, job.scratch / role, job.output(role))

    store("val")
    store("pretrain")
