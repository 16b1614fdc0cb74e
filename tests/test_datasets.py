import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from helpers import jpeg, tar, write
from hypothesis import given, settings
from hypothesis import strategies as st

from captionlab import CaptionlabError
from captionlab.config import Source
from captionlab.data import pictures
from captionlab.data.manifest import ROLES, Manifest, read_vectors
from captionlab.data.sources import list_source
from captionlab.data.split import plan_roles, split_datasets

VECTORS = {"format": "embeddings", "encoder": "clip"}


def dataset(folder="d", width=None, **keys):
    source = Source(**{"path": folder, "val": 1, "test": 1} | keys)
    return source, Path(folder), list_source(source, Path(folder), width)


def split(seed=0, **keys):
    table, summary = split_datasets({"d": dataset(**keys)}, seed)["d"]
    pq.write_table(table, "manifest.parquet")
    return Manifest(Path("manifest.parquet")), summary


def write_vectors(vectors, folder="d", files=2):
    shutil.rmtree(folder, ignore_errors=True)
    for n, rows in enumerate(np.array_split(np.arange(len(vectors)), files)):
        metadata = pd.DataFrame({"image_path": rows.astype(str), "caption": [f"image {i}" for i in rows]})
        write(f"{folder}/metadata/metadata_{n}.parquet", metadata.to_parquet())
        np.save(write(f"{folder}/img_emb/img_emb_{n}.npy", b""), vectors[rows].astype("f2"))


def test_karpathy_restval_is_training_data_at_the_full_files_sizes():
    sizes = {"train": 82_783, "restval": 30_504, "val": 5000, "test": 5000}
    names = [name for name, size in sizes.items() for _ in range(size)]
    images = [{"filename": f"{i}.jpg", "split": name, "sentences": [{"raw": "a"}]} for i, name in enumerate(names)]
    write("d/k.json", {"images": images})
    source, _, listing = dataset(format="karpathy", annotations="k.json", val=None, test=None)
    assert listing.table["split"].to_pandas().value_counts().to_dict() == {"train": 113_287, "val": 5000, "test": 5000}
    assert [split for split, _ in plan_roles("d", source, listing).values()] == ["test", "val", "train", "train"]


CAPTIONS = {f"{i}.jpg": [f"image {i} take {n}" for n in range(count)] for i, count in enumerate([1, 5, 6, 7])}
PAIRS = [(name, caption) for name, own in CAPTIONS.items() for caption in own]
ANNOTATIONS = {
    "flickr.json": (
        "karpathy",
        {"images": [{"filename": n, "sentences": [{"raw": c} for c in own]} for n, own in CAPTIONS.items()]},
    ),
    "coco.json": (
        "coco",
        {
            "images": [{"id": int(name[0]), "file_name": name} for name in CAPTIONS],
            "annotations": [{"image_id": int(name[0]), "caption": caption} for name, caption in PAIRS],
        },
    ),
    "captions.txt": ("table", "image,caption\n" + "".join(f"{name},{caption}\n" for name, caption in PAIRS)),
    "excel.csv": ("table", "\ufeffID;File Name;Caption\r\n;;\r\n" + "".join(f"9;{n};{c}\r\n" for n, c in PAIRS)),
    "bare.tsv": ("table", "".join(f"{name}\t{caption}\n" for name, caption in PAIRS)),
    "lines.jsonl": ("table", "".join(f'{{"file_name": "{n}", "text": "{c}"}}\n' for n, c in PAIRS)),
}


@pytest.mark.parametrize("name", ANNOTATIONS)
def test_captions_are_grouped_by_image_in_every_format(name):
    for number, file in enumerate(CAPTIONS):
        write(f"d/photos/{file}", jpeg(number))
    write(f"d/{name}", ANNOTATIONS[name][1])
    manifest, _ = split(format=ANNOTATIONS[name][0], annotations=name, images="photos")
    pairs = manifest.pairs(*ROLES)
    files = (Path(file).name for file in manifest.places(pairs.rows)["file"].to_pylist())
    assert sorted(zip(files, pairs.captions.to_pylist(), strict=True)) == PAIRS


@pytest.mark.parametrize("form", ["webdataset", "img2dataset"])
def test_shards_and_loose_files_with_gaps(form, tmp_path):
    members = {f"{i:09}.jpg": jpeg(i) for i in (0, 1, 4, 5, 9)} | {f"{i:09}.txt": b"%d" % i for i in (0, 1, 2, 4, 9)}
    if form == "webdataset":
        write("d/00000.tar", tar(members | {"../../x.jpg": jpeg(7), "../../x.txt": b"7"}))
    else:
        for name, data in (members | {"x.jpg": jpeg(7), "x.txt": b"7"}).items():
            write(f"d/00000/{name}", data)
    before = {*tmp_path.rglob("*"), *tmp_path.parent.iterdir()}
    manifest, summary = split(format=form)
    assert (summary["found"], summary["incomplete"]) == (5, 2)
    pairs = manifest.pairs(*ROLES)
    for place, caption in zip(manifest.places(pairs.rows).to_pylist(), pairs.captions.to_pylist(), strict=True):
        assert pictures.read_bytes(Path("d"), **place) == jpeg(int(caption))
    assert {*tmp_path.rglob("*"), *tmp_path.parent.iterdir()} - before == {tmp_path / "manifest.parquet"}


def test_unreadable_images_are_left_out_listed_and_limited():
    bad = {"half.jpg": jpeg(0, 128)[:4000], "page.jpg": b"<html></html>", "empty.jpg": b""}
    for name, data in (bad | {f"{i}.jpg": jpeg(i) for i in range(6)}).items():
        write(f"d/{name}", data)
    write("d/t.tsv", "".join(f"{name}\ta thing\n" for name in [*bad, "absent.jpg", *(f"{i}.jpg" for i in range(6))]))
    manifest, summary = split(format="table", annotations="t.tsv", max_unreadable=0.5)
    assert sorted(manifest.table["id"].to_pylist()) == [f"{i}.jpg" for i in range(6)]
    assert sorted(reason.partition(".")[0] for reason in summary["unreadable"]) == ["absent", "empty", "half", "page"]
    with pytest.raises(CaptionlabError, match="4 of 10 images .* over max_unreadable"):
        split(format="table", annotations="t.tsv")


@settings(max_examples=15)
@given(st.integers(0, 99), st.integers(0, 8), st.integers(1, 8))
def test_no_image_has_two_roles_even_as_a_copy_in_another_dataset(seed, game, test):
    vectors = np.random.default_rng(0).normal(size=(100, 4))
    write_vectors(vectors[np.r_[:60, :10]], "a")
    write_vectors(vectors[40:], "b")
    found = split_datasets({name: dataset(name, **VECTORS, game=game, test=test) for name in "ab"}, seed)
    used = np.concatenate([read_vectors(Path(name), table) for name, (table, _) in found.items()])
    assert len(used) == len(np.unique(used, axis=0)) == 100
    assert all((summary["images"]["game"], summary["images"]["test"]) == (game, test) for _, summary in found.values())


def test_the_seed_fixes_the_split_and_other_sizes_leave_the_test_set_alone():
    write_vectors(vectors := np.random.default_rng(0).normal(size=(60, 4)), files=12)
    first, _ = split(**VECTORS, test=8)
    assert split(**VECTORS, test=8, game=20, pretrain=5)[0].ids("test") == first.ids("test")
    assert split(1, **VECTORS, test=8)[0].ids("test") != first.ids("test")
    rows = np.array(first.table["id"].to_pylist(), int)
    assert read_vectors(Path("d"), first.places(np.arange(60))) == pytest.approx(vectors[rows], abs=2e-3)


def test_faulty_embeddings_are_named():
    write_vectors(np.r_[np.eye(8), np.zeros((1, 8)), np.full((1, 8), np.nan)])
    assert len(split(**VECTORS, max_unreadable=0.2)[1]["unreadable"]) == 2
    with pytest.raises(CaptionlabError, match="gives 512 numbers"):
        dataset(**VECTORS, width=512)
    with pytest.raises(CaptionlabError, match="datasets.d.game: 50 images are wanted, but only 8"):
        split(**VECTORS, game=50)
    np.save("d/img_emb/img_emb_1.npy", np.ones((4, 8)))
    with pytest.raises(CaptionlabError, match="has 5 rows"):
        dataset(**VECTORS)
    Path("d/img_emb/img_emb_1.npy").unlink()
    with pytest.raises(CaptionlabError, match="Cannot pair"):
        dataset(**VECTORS)


def test_cc3ms_list_of_addresses_is_not_a_dataset():
    write("d/cc3m.tsv", '"a cat , asleep\thttp://example.org/a.jpg\nnull\thttps://example.org/b.jpg\n')
    with pytest.raises(CaptionlabError, match="holds no images.*img2dataset.*ready shards"):
        dataset(format="table", annotations="cc3m.tsv")
