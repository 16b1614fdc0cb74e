"""clip-retrieval's layout: `img_emb/img_emb_N.npy` beside `metadata/metadata_N.parquet`."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from captionlab.config import Source
from captionlab.data.format import Format
from captionlab.data.ids import without_roots
from captionlab.data.listing import SCHEMA, Listing
from captionlab.errors import CaptionlabError
from captionlab.registry import register


def list_vectors(folder: Path, width: int | None, column: str) -> Listing:
    """`width` is what the declared encoder gives, where that is known."""
    files = [*folder.glob("img_emb/img_emb_*.npy"), *folder.glob("metadata/metadata_*.parquet")]
    parts = []
    for number in sorted({re.sub(r".*_", "", path.stem) for path in files}, key=lambda n: (len(n), n)):
        name, metadata = f"img_emb/img_emb_{number}.npy", folder / f"metadata/metadata_{number}.parquet"
        try:
            vectors = np.load(folder / name, mmap_mode="r")
            table = pq.read_table(metadata, columns=["image_path", column]).rename_columns(["image_path", "caption"])
            table = table.cast(pa.schema({"image_path": pa.string(), "caption": pa.large_string()}))
            table.validate(full=True)
        except Exception as error:  # NumPy evaluates a header as Python, so a damaged one fails in any way.
            raise CaptionlabError(f"Cannot pair {folder / name} with {metadata}: {error}") from None
        if vectors.ndim != 2 or vectors.dtype.kind not in "fiu":
            raise CaptionlabError(f"{folder / name} must hold a matrix of numbers, with one row an image.")
        width = width or vectors.shape[1]
        if vectors.shape != (len(table), width):
            raise CaptionlabError(
                f"{folder / name} has the shape {vectors.shape}, but {metadata.name} has {len(table)} rows "
                f"and the encoder gives {width} numbers an image."
            )
        count = len(table)
        captions = pc.utf8_trim_whitespace(table["caption"].fill_null("")).combine_chunks()
        lists = pa.ListArray.from_arrays(np.arange(count + 1, dtype=np.int32), captions)
        ids = table["image_path"].fill_null("")
        columns = [ids, pa.repeat("train", count), lists, pa.repeat(name, count), np.arange(count), np.full(count, -1)]
        whole = pa.table(columns, schema=SCHEMA).filter(pc.not_equal(captions, ""))
        parts.append(Listing(whole, count - len(whole)))
    if not parts:
        raise CaptionlabError(f"{folder} holds no img_emb/img_emb_N.npy files.")
    found = Listing.joined(parts)
    if pc.count_distinct(found.table["id"]).as_py() < len(found.table):
        raise CaptionlabError(f"{folder}: each row of the metadata needs an image_path of its own.")
    if pc.any(pc.starts_with(found.table["id"], "/")).as_py():
        found.table = found.table.set_column(0, "id", pa.array(without_roots(found.table["id"].to_pylist())))
    return found


@register("embeddings")
class Embeddings(Format):
    needs = ("path", "encoder")
    takes = ("caption_column", "download")

    @classmethod
    def listing(cls, source: Source, folder: Path, width: int | None) -> Listing:
        return list_vectors(folder, width, source.caption_column or "caption")
