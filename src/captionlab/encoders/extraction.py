"""Writing features batch by batch, so that an interrupted job carries on where it stopped."""

import math
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np

from captionlab.errors import CaptionlabError
from captionlab.progress import log, track

STORED = np.dtype("<f2")


def extract(
    encode: Callable[[slice], np.ndarray], shape: tuple[int, ...], batch: int, scratch: Path, out: Path
) -> None:
    """Store `encode`'s vectors at unit length. The file's size is the checkpoint."""
    scratch.mkdir(parents=True, exist_ok=True)
    (partial := scratch / "vectors.npy").touch()
    with partial.open("r+b") as stream:
        np.lib.format.write_array_header_1_0(stream, {"descr": STORED.str, "fortran_order": False, "shape": shape})
        header, row = stream.tell(), math.prod(shape[1:]) * STORED.itemsize
        if done := max(0, partial.stat().st_size - header) // (batch * row) * batch:
            log.info("resuming after %d vectors", done)
        stream.truncate(stream.seek(header + done * row))
        for start in track(range(done, shape[0], batch), "encoding"):
            vectors = encode(slice(start, start + batch))
            if not (np.isfinite(vectors).all() and vectors.any(-1).all()):
                raise CaptionlabError("The encoder gave a zero or non-finite vector. Check its weights.")
            stream.write((vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(STORED).tobytes())
            stream.flush()
    shutil.move(partial, out)
