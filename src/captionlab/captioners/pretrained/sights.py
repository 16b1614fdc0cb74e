"""What a model has seen of each picture, kept in the cache that all of a user's studies share."""

from collections.abc import Callable, Sequence
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from PIL import Image
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from captionlab.captioners.pretrained.vision import Seen
from captionlab.data.album import Pictures
from captionlab.files import shared_folder
from captionlab.progress import log, track


def _flat(value: Any, key: str = "") -> dict[str, Tensor]:
    if isinstance(value, Tensor):
        return {key[1:]: value.contiguous().clone()}
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return {**_flat(inner, f"{key}/{name}") for name, inner in parts}


def _nested(flat: dict[str, Tensor]) -> Any:
    if "" in flat:
        return flat[""]
    parts: dict[str, dict[str, Tensor]] = {}
    for key, tensor in flat.items():
        head, _, rest = key.partition("/")
        parts.setdefault(head, {})[rest] = tensor
    if all(map(str.isdigit, parts)):
        return [_nested(parts[head]) for head in sorted(parts, key=int)]
    return {head: _nested(inner) for head, inner in parts.items()}


class Sights:
    """One file a picture, so that a killed job loses nothing and jobs that run at once need no lock.

    Only a dataset's pictures are kept. Loose ones, as `captionlab caption` reads, leave nothing behind.
    """

    def __init__(self, see: Callable[[Image.Image], Seen], settings: str) -> None:
        self.see, self.settings = see, settings

    @cached_property
    def probe(self) -> Seen:
        """A fixed picture."""
        return self.see(Image.fromarray(np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)))

    @cached_property
    def folder(self) -> Path:
        """Named by what the model sees in the probe. So a model shares it with those fine-tuned from it."""
        probe = save(_flat(vars(self.probe)))
        return shared_folder("sights") / sha256(probe + self.settings.encode()).hexdigest()[:24]

    def _path(self, pictures: Pictures, index: int) -> Path:
        return self.folder / f"{pictures.places[index].digest.hex()}.safetensors"

    def missing(self, pictures: Pictures) -> list[int]:
        paths = {self._path(pictures, index): index for index in range(len(pictures))}
        return [index for path, index in paths.items() if not path.exists()]

    def encode(self, pictures: Sequence[Image.Image]) -> None:
        """All that the cache lacks, so that the time left can be told."""
        if isinstance(pictures, Pictures) and (missing := self.missing(pictures)):
            log.info("encoding %d pictures", len(missing))
            for index in track(missing, "encoding"):
                self.of(pictures, index)

    @torch.no_grad()
    def of(self, pictures: Sequence[Image.Image], index: int) -> Seen:
        if not isinstance(pictures, Pictures):
            return self.see(pictures[index])
        path = self._path(pictures, index)
        try:
            return Seen(**{"features": {}} | _nested(load_file(path)))
        except OSError, SafetensorError:  # Not there, or half deleted.
            seen = self.see(pictures[index])
        self.folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=self.folder) as scratch:
            (whole := Path(scratch, path.name)).write_bytes(save(_flat(vars(seen))))
            whole.replace(path)
        return seen
