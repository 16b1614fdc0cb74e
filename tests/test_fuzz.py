"""Whatever a file holds, a reader gives a result or a CaptionlabError. FUZZ_EXAMPLES=5000 makes a longer run."""

import csv
import gzip
import io
import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import jpeg, photograph, saved, tar, write
from hypothesis import given, settings
from hypothesis import strategies as st

from captionlab import CaptionlabError, score
from captionlab.config import Source
from captionlab.data import pictures
from captionlab.data.objects import read_labels
from captionlab.data.sources import list_source
from captionlab.data.split import split_datasets

fuzz = settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", 60)))
NAMES = st.sampled_from(
    ["image_id", "caption", "id", "file_name", "image", "images", "annotations", "sentences", "raw", "tokens", ""]
    + ["filepath", "filename", "split", "set", "text", "prediction", "is_rejected", "caption_1", "caption_2", "url"]
    + ["en", "1", "1.jpg", "categories", "name", "category_id", "supercategory"]
)
TEXT = st.sampled_from(
    ["1", "2", "007", "1.jpg", "a/2.jpg", "/1.jpg", "..", "a cat on a mat", "猫", "test", "", " ", "['a', 'b']"]
    + ["['\\x']", "[]", "http://a/1.jpg", "1.jpg#0", "\ud83d", "\0", "²", "x" * 300]
) | st.text(max_size=6)
SCALARS = TEXT | st.none() | st.booleans() | st.integers() | st.floats()
VALUES = st.recursive(SCALARS, lambda own: st.lists(own, max_size=3) | st.dictionaries(NAMES, own, max_size=4))
CELLS = TEXT | SCALARS | VALUES
RECORDS = st.lists(
    st.builds(
        dict.__or__,
        st.just({"image_id": 1, "caption": "a cat"}) | st.just({"id": 1, "file_name": "1.jpg"}) | st.just({}),
        st.dictionaries(NAMES, CELLS, max_size=3),
    ),
    max_size=4,
)
DOCUMENTS = VALUES | RECORDS | st.fixed_dictionaries({}, optional=dict.fromkeys(("images", "annotations"), RECORDS))


@st.composite
def damaged(draw, data):
    """Cut short, or with a few bytes changed."""
    changed = bytearray(data)
    for place in draw(st.lists(st.integers(0, len(data) - 1), max_size=4)):
        changed[place] = draw(st.integers(0, 255))
    return bytes(changed[: draw(st.none() | st.integers(0, len(data)))])


def deal(**keys):
    with suppress(CaptionlabError):
        source = Source(path="d", test=1, val=1, max_unreadable=1, **keys)
        ((manifest, _),) = split_datasets({"d": (source, Path("d"), list_source(source, Path("d")))}, 0).values()
        assert all(own and all(own) for own in manifest["captions"].to_pylist())


def read_every_way(name, data):
    path, plain = write(f"d/{name}", data), {"1.jpg": "a cat", "2.jpg": "a dog"}
    write("d/1.jpg", jpeg(1))
    for candidates, references in ((path, plain), (plain, path), (path, path)):
        with suppress(CaptionlabError):
            assert score({"s": candidates}, references, metrics=["length"], language="en").values()["s"]["length"] >= 0
    for form in ("table", "coco"):
        deal(format=form, annotations=name)


@fuzz
@given(DOCUMENTS)
def test_json(document):
    read_every_way("t.json", json.dumps(document))
    with suppress(CaptionlabError):
        read_labels(Path("d/t.json"))


@fuzz
@given(RECORDS)
def test_json_lines(records):
    read_every_way("t.jsonl", "\n".join(map(json.dumps, records)))


@fuzz
@given(
    st.sampled_from([["image", "caption"], []]),
    st.lists(NAMES, max_size=3),
    st.lists(st.lists(TEXT, max_size=4), max_size=4),
    st.sampled_from(",;|\t"),
)
def test_delimited_text(header, others, rows, delimiter):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows([header + others, *rows])
    read_every_way("t.csv", text.getvalue().encode(errors="replace"))


FRAME = pd.DataFrame({"image": ["1.jpg", "2.jpg"], "caption": ["a cat", "a dog"]})
FRAME.to_excel(WORKBOOK := io.BytesIO())
TABLES = {"t.xlsx": WORKBOOK.getvalue(), "t.parquet": FRAME.to_parquet(), "t.csv": FRAME.to_csv().encode()}


@pytest.mark.parametrize("name", TABLES)
@fuzz
@given(st.data())
def test_damaged_tables(name, data):
    read_every_way(name, data.draw(damaged(TABLES[name])))


SHARD = tar({f"{i}.{kind}": data for i in range(3) for kind, data in (("txt", b"a cat"), ("jpg", jpeg(i, 8)))})
np.save(VECTORS := io.BytesIO(), np.eye(3, dtype="f2"))
METADATA = pd.DataFrame({"image_path": [*"abc"], "caption": [*"xyz"]}).to_parquet()
EMBEDDINGS = {"img_emb/img_emb_0.npy": VECTORS.getvalue(), "metadata/metadata_0.parquet": METADATA}
DATASETS = [
    ({"format": "webdataset"}, {"0.tar": SHARD}),
    ({"format": "webdataset"}, {"0.tar.gz": gzip.compress(SHARD)}),
    ({"format": "img2dataset"}, {f"{i}.jpg": jpeg(i, 8) for i in range(3)} | {f"{i}.txt": b"a cat" for i in range(3)}),
    ({"format": "embeddings", "encoder": "clip"}, EMBEDDINGS),
]


@pytest.mark.parametrize(("keys", "files"), DATASETS, ids=["tar", "gzip", "loose", "embeddings"])
@fuzz
@given(st.data())
def test_damaged_datasets(keys, files, data):
    shutil.rmtree("d", ignore_errors=True)
    victim = data.draw(st.sampled_from([*files]))
    for name, content in (files | {victim: data.draw(damaged(files[victim]))}).items():
        write(f"d/{name}", content)
    deal(**keys)


@pytest.mark.filterwarnings("ignore:::PIL")
@fuzz
@given(
    st.one_of(damaged(saved(photograph(0).resize((16, 12)), form)) for form in ("JPEG", "PNG", "TIFF", "WEBP", "GIF"))
)
def test_damaged_pictures(data):
    with suppress(CaptionlabError):
        assert pictures.decode(data, "x").mode == "RGB"
