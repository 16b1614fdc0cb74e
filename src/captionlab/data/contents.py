"""Knowing a picture or a vector by its bytes, and merging the rows that hold the same one."""

import hashlib
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from captionlab.data.manifest import read_vectors
from captionlab.data.pictures import read_bytes
from captionlab.errors import CaptionlabError
from captionlab.files import read_text
from captionlab.progress import batches

CHUNK, DIGEST_BYTES = 8192, 12


def _digest(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=DIGEST_BYTES).digest()


def read_digests(path: Path) -> list[bytes]:
    """One a line, in hexadecimal."""
    lines = read_text(path).split()
    if not all(re.fullmatch(f"[0-9a-f]{{{2 * DIGEST_BYTES}}}", line) for line in lines):
        raise CaptionlabError(f"{path} must hold a manifest's digests, one a line, in hexadecimal.")
    return list(map(bytes.fromhex, lines))


def _of_vectors(rows: pa.Table, folder: Path) -> list[bytes | str]:
    vectors = read_vectors(folder, rows)
    sound = np.isfinite(vectors).all(1) & vectors.any(1)
    return [
        _digest(vector.tobytes()) if ok else f"{rows['file'][i]}, row {rows['offset'][i]}: zero or not finite."
        for i, (vector, ok) in enumerate(zip(vectors, sound, strict=True))
    ]


def content_digests(listing: pa.Table, folder: Path, threads: int) -> tuple[pa.Array, list[str]]:
    """Each row's digest, and why each that is null could not be read."""

    def of_picture(row: dict[str, Any]) -> bytes | str:
        try:
            data = read_bytes(folder, row["file"], row["offset"], row["size"])
        except OSError as error:
            return f"{row['id']}: {error.strerror}."
        return _digest(data) if data else f"{row['id']} is empty."

    parts, faults = [], []
    with ThreadPoolExecutor(threads) as pool:
        for part in batches(len(listing), CHUNK, "reading"):
            rows = listing.select(["id", "file", "offset", "size"])[part]
            vectors = rows["file"][0].as_py().endswith(".npy")
            found = _of_vectors(rows, folder) if vectors else list(pool.map(of_picture, rows.to_pylist()))
            faults += [own for own in found if isinstance(own, str)]
            parts.append(pa.array([own if isinstance(own, bytes) else None for own in found], pa.binary(DIGEST_BYTES)))
    return pa.concat_arrays(parts), faults


def merge_identical(listing: pa.Table, digests: pa.Array) -> tuple[pa.Table, np.ndarray]:
    """The listing in which a picture's first row has all its rows' captions, and a mask of those first rows.

    Rows of different splits stay apart, so that a public test set keeps its own references.
    """
    keys = pa.table({"digest": digests, "split": listing["split"], "row": np.arange(len(listing))}).drop_null()
    groups = keys.group_by(["digest", "split"], use_threads=False).aggregate([("row", "list")])["row_list"]
    first = np.zeros(len(listing), bool)
    first[np.asarray(pc.list_element(groups, 0))] = True
    captions, order = listing["captions"].combine_chunks(), np.arange(len(listing))
    merged: list[list[str]] = []
    for rows in groups.filter(pc.greater(pc.list_value_length(groups), 1)).to_pylist():
        own, *others = captions.take(rows).to_pylist()
        order[rows[0]] = len(listing) + len(merged)
        merged.append(own + [text for text in dict.fromkeys([*texts for texts in others]) if text not in own])
    captions = pa.concat_arrays([captions, pa.array(merged, captions.type)]).take(order)
    return listing.set_column(listing.column_names.index("captions"), "captions", captions).combine_chunks(), first
