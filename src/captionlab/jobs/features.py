"""Manifests to vectors, of images and of captions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

lazy import numpy as np

from captionlab.code_digests import code_digest
from captionlab.config import Encoder
from captionlab.digests import path_digest, value_digest
from captionlab.files import shared_folder
from captionlab.jobs.job import Job
from captionlab.progress import log
lazy from captionlab import runtime
lazy from captionlab.data import pictures
lazy from captionlab.data.manifest import Manifest, read_vectors
lazy from captionlab.encoders.cache import VectorCache
lazy from captionlab.encoders.clip import Clip
lazy from captionlab.encoders.extraction import extract
lazy from captionlab.encoders.towers import encode, load_tower

BATCH = 16


def _read_vectors(folder: Path, places: Any, batch: slice) -> np.ndarray:
    return read_vectors(folder, places[batch])


def _encode(tower: Any, encoder: Encoder, folder: Path, places: Any, batch: slice) -> np.ndarray:
    """A short batch is filled up: its size moves a vector's last bits, which must not depend on what the cache held."""

    def read(place: dict[str, Any]) -> Any:
        return pictures.decode(pictures.read_bytes(folder, **place), place["file"])

    found = runtime.each(read, places[batch].to_pylist())
    return encode(tower, encoder, found + found[:1] * (BATCH - len(found)))[: len(found)]


@dataclass
class Encoding(Job):
    encoder: str
    dataset: str

    runs_network = True

    def inputs(self) -> list[Path]:
        return [self.layout.manifest(self.dataset)]

    def write(
        self, output: Path, encoder: Encoder, keys: np.ndarray, compute: Callable[[np.ndarray, Path, Path], None]
    ) -> None:
        """`compute(rows, scratch, pack)` is only asked for the rows whose keys the shared cache lacks."""
        made_by = value_digest([encoder, path_digest(*self.watched()), code_digest(type(self))])
        known = VectorCache(shared_folder("features") / made_by, keys)
        if len(missing := known.missing):
            compute(missing, self.scratch / value_digest(keys[missing].tobytes().hex()), pack := known.new_pack())
            known.add(pack)
        log.info("%d of %d vectors were in the cache", len(keys) - len(missing), len(keys))
        known.write(self.drafts[output])


@dataclass
class ImageFeatures(Encoding):
    """One part of a dataset's images."""

    part: str

    @property
    def name(self) -> str:
        return f"features-{self.dataset}-{self.encoder}-{self.part}"

    def outputs(self) -> list[Path]:
        return [self.layout.features(self.encoder, self.dataset, self.part)]

    def settings(self) -> tuple[Encoder | None, str, int]:
        """Without an encoder, the dataset already holds vectors."""
        dataset = self.study.datasets[self.dataset]
        encoder = None if dataset.encoder else self.study.encoders[self.encoder]
        return encoder, self.part, 1 if self.part == "held" else dataset.shards

    def run(self) -> None:
        (encoder, part, shards), (output,) = self.settings(), self.outputs()
        manifest, folder = Manifest(self.inputs()[0]), self.study.folder(self.dataset)
        if part == "held":
            rows = manifest.rows("test", "val", "game")
        else:
            rows = np.array_split(manifest.rows("pretrain"), shards)[int(part)]

        if encoder is None:
            shape = len(rows), read_vectors(folder, manifest.places(np.arange(1))).shape[1]
            stored = partial(_read_vectors, folder, manifest.places(rows))
            extract(stored, shape, 8192, self.scratch, self.drafts[output])
            return

        def compute(wanted: np.ndarray, scratch: Path, pack: Path) -> None:
            tower, patches = load_tower(encoder), encoder.patches
            shape = (len(wanted), 1 + patches, tower.width) if patches else (len(wanted), tower.width)
            extract(
                partial(_encode, tower, encoder, folder, manifest.places(rows[wanted])), shape, BATCH, scratch, pack
            )

        if len(rows):
            self.write(output, encoder, np.array(manifest.table["digest"].take(rows).to_pylist(), bytes), compute)
        else:  # More shards than images.
            compute(np.arange(0), self.scratch, self.drafts[output])


@dataclass
class CaptionFeatures(Encoding):
    """The captions that an agent's adapters are trained and validated on."""

    pairs: int | None

    @property
    def name(self) -> str:
        return f"texts-{self.dataset}-{self.encoder}-{self.pairs or 'all'}"

    def outputs(self) -> list[Path]:
        return list(self.layout.caption_vectors(self.encoder, self.dataset, self.pairs).values())

    def settings(self) -> tuple[Encoder, int | None]:
        return self.study.encoders[self.encoder], self.pairs

    def run(self) -> None:
        (encoder, pairs), manifest = self.settings(), Manifest(self.inputs()[0])
        load = cache(lambda: Clip(encoder.model, str(encoder.pretrained)))

        def store(role: str, output: Path) -> None:
            captions = manifest.pairs(role).sample(pairs, 0).captions

            def compute(wanted: np.ndarray, scratch: Path, pack: Path) -> None:
                shape = len(wanted), load().width
                extract(lambda part: load().texts(captions.take(wanted[part]).to_pylist()), shape, 2048, scratch, pack)

            # A caption's last bits depend on the others in its batch, so a key stands for a place in this very list.
            listed = value_digest(captions.to_pylist())
            self.write(output, encoder, np.array([f"{listed}{i}" for i in range(len(captions))], bytes), compute)

        for role, output in self.layout.caption_vectors(self.encoder, self.dataset, pairs).items():
            store(role, output)
