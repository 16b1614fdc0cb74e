"""Which picture gets which role: copies, merged rows, stored roles and a dataset's own splits."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import jpeg, photograph, saved, tar, write
from PIL import Image

from captionlab import CaptionlabError
from captionlab.config import Source
from captionlab.data import pictures
from captionlab.data.copies import SIDE, Likeness, Originals
from captionlab.data.sources import list_source
from captionlab.data.split import describe, read_roles, split_datasets


def listing(folder="d", **keys):
    source = Source(**{"path": folder, "format": "img2dataset"} | keys)
    return source, Path(folder), list_source(source, Path(folder))


def split(earlier=None, seed=0, **keys):
    own = listing(**{"test": 3, "val": 2, "game": 2} | keys)
    return split_datasets({"d": own}, seed, earlier=earlier and {"d": earlier})["d"]


def by_id(table, column):
    return dict(zip(table["id"].to_pylist(), table[column].to_pylist(), strict=True))


def add(name, data, caption="a thing"):
    write(Path("d", name), data)
    write(Path("d", name).with_suffix(".txt"), caption)


def album(numbers):
    for number in numbers:
        add(f"{number}.jpg", jpeg(number))


def holders(table, role):
    return [image for image, own in by_id(table, "role").items() if own == role]


COPIES = {
    "half.jpg": lambda picture: saved(picture.resize((160, 120)), "JPEG"),
    "larger.png": lambda picture: saved(picture.resize((500, 375)), "PNG"),
    "squashed.jpg": lambda picture: saved(picture.resize((224, 224)), "JPEG"),
    "coarse.jpg": lambda picture: saved(picture, "JPEG", quality=30),
    "web.webp": lambda picture: saved(picture, "WEBP"),
}


def test_resized_and_reencoded_copies_of_a_test_photograph_leave_training_and_are_counted():
    add("test/original.jpg", saved(photograph(0), "JPEG", quality=95))
    for name, copy in COPIES.items():
        add(f"train/{name}", copy(photograph(0)))
    for number, folder in enumerate(["val", "train", "train"], 1):
        add(f"{folder}/{number}.jpg", saved(photograph(number), "JPEG"))
    table, summary = split(test=None, val=None, game=0)
    assert holders(table, "pretrain") == ["train/2.jpg", "train/3.jpg"]
    assert {copy["image"]: copy["copy_of"] for copy in summary["near_duplicates"]} == {
        f"train/{name}": "d/test/original.jpg" for name in COPIES
    }
    assert "5 near-duplicates" in describe(summary)


def test_similar_aerial_pictures_are_not_copies(shared):
    def likeness(path):
        return Likeness(pictures.decode(path.read_bytes(), path.name, 2 * SIDE))

    paths = sorted((shared / "aerial/images").iterdir(), key=lambda path: int(path.stem))[:400]
    originals = Originals()
    originals.add([(path.stem, likeness(path)) for path in paths[::2]])
    found = {path.stem: originals.original_of(likeness(path)) for path in paths[1::2]}
    assert {copy: original for copy, original in found.items() if original} == {"102": "103"}


def test_plain_pictures_of_other_colours_are_not_copies():
    red, blue = (Likeness(Image.new("RGB", (99, 99), colour)) for colour in ("red", "blue"))
    assert not red.matches(blue)


@pytest.mark.parametrize("form", ["img2dataset", "webdataset"])
def test_identical_pictures_are_one_image_with_all_their_captions(form):
    """img2dataset's COCO recipe downloads a picture once for each of its captions."""
    members = {
        f"{take}{number:04}.{kind}": data
        for number in range(8)
        for take in range(5)
        for kind, data in (("jpg", jpeg(number)), ("txt", f"image {number} take {take}".encode()))
    }
    for name, data in ({"0.tar": tar(members)} if form == "webdataset" else members).items():
        write(f"d/{name}", data)
    table, summary = split(format=form)
    assert sorted(table["captions"].to_pylist()) == [[f"image {n} take {t}" for t in range(5)] for n in range(8)]
    assert summary["merged"] == 32


@pytest.mark.parametrize("records_its_settings", [True, False])
def test_added_pictures_move_no_other(records_its_settings):
    album(range(10, 30))
    first, _ = split()
    first = first if records_its_settings else first.replace_schema_metadata()
    album([1, 2, 99])
    second, _ = split(first)
    assert by_id(second, "role") == by_id(first, "role") | dict.fromkeys(["1.jpg", "2.jpg", "99.jpg"], "pretrain")


def test_a_vacancy_waits_for_a_new_picture_and_takes_none_from_training():
    album(range(20))
    first, _ = split()
    Path("d", gone := holders(first, "test")[0]).unlink()
    second, summary = split(first)
    assert by_id(second, "role") == {image: role for image, role in by_id(first, "role").items() if image != gone}
    assert summary["vacant"] == {"test": 1}
    album([50])
    third, summary = split(second)
    assert by_id(third, "role") == by_id(second, "role") | {"50.jpg": "test"}
    assert summary["vacant"] == {}


def test_a_renamed_or_resaved_picture_keeps_its_role():
    album(range(20))
    first, _ = split()
    renamed, resaved, kept = holders(first, "test")
    add("new name.jpg", Path("d", renamed).read_bytes())
    Path("d", renamed).unlink()
    add(resaved, saved(Image.open(Path("d", resaved)), "JPEG", quality=50))
    assert {*holders(split(first)[0], "test")} == {"new name.jpg", resaved, kept}


def test_a_larger_test_set_keeps_its_pictures_and_another_seed_deals_afresh():
    album(range(10, 30))
    first, _ = split()
    album(range(5))
    larger = holders(split(first, test=5)[0], "test")
    assert len(larger) == 5 and {*holders(first, "test")} < {*larger}
    assert split(first, seed=1)[0].equals(split(seed=1)[0])


def test_only_pictures_with_enough_captions_are_learnt_from_and_the_test_does_not_move():
    for number in range(20):
        add(f"{number}.jpg", jpeg(number), "a thing\nanother" if number % 2 else "a thing")
    (every, _), (chosen, _) = split(), split(min_captions=2)
    held = {*holders(every, "test"), *holders(every, "val")}
    assert held == {*holders(chosen, "test"), *holders(chosen, "val")}
    wanted = {image for image, own in by_id(every, "captions").items() if len(own) == 2} - held
    assert {*holders(chosen, "game"), *holders(chosen, "pretrain")} == wanted
    with pytest.raises(CaptionlabError, match="only 0 images with 3 captions"):
        split(min_captions=3)


def test_damaged_roles_are_not_dealt_afresh_unasked():
    with pytest.raises(CaptionlabError, match="is damaged. Restore it, or delete it"):
        read_roles(write("d.parquet", b""))


def splits_of(**keys):
    return by_id(listing(**keys)[2].table, "split")


@pytest.mark.parametrize("column", ["split", "set", "Subset", "partition", "data_split"])
def test_a_column_gives_the_splits_under_any_usual_name(column):
    write("d/t.csv", f"file,caption,{column}\na.jpg,x,Training\nb.jpg,x,validation\nc.jpg,x,TEST\nd.jpg,x,\n")
    assert [*splits_of(format="table", annotations="t.csv").values()] == ["train", "val", "test", "train"]


def test_records_that_are_listed_by_split_keep_it():
    write("d/t.json", {name: [{"image": f"{name}.jpg", "caption": "x"}] for name in ("train", "validation")})
    assert splits_of(format="table", annotations="t.json") == {"train.jpg": "train", "validation.jpg": "val"}


def test_a_set_of_photographs_is_no_split_and_two_split_columns_must_agree():
    write("d/t.csv", "file,caption,set\na.jpg,x,holiday\nb.jpg,x,contest\n")
    assert [*splits_of(format="table", annotations="t.csv").values()] == ["train", "train"]
    write("d/t.csv", "file,caption,set,split\na.jpg,x,train,test\nb.jpg,x,test,train\n")
    with pytest.raises(CaptionlabError, match="'set' or the column 'split'.*split_column"):
        splits_of(format="table", annotations="t.csv")
    assert [*splits_of(format="table", annotations="t.csv", split_column="set").values()] == ["train", "test"]


FOLDERS = {"contest": "train", "festival": "train", "my test shots": "train", "test": "test", "a/val2014": "val"}


@pytest.mark.parametrize("form", ["img2dataset", "webdataset", "table"])
def test_only_a_folder_within_the_dataset_that_is_named_as_a_split_is_one(form, tmp_path):
    root = tmp_path / "test/val"
    for folder in FOLDERS:
        write(root / folder / "0.tar", tar({"1.jpg": jpeg(0), "1.txt": b"x"}))
        write(root / folder / "1.jpg", jpeg(0))
        write(root / folder / "1.txt", "x")
    write(root / "t.tsv", "".join(f"{root}/{folder}/1.jpg\tx\n" for folder in FOLDERS))
    found = splits_of(folder=str(root), format=form, annotations="t.tsv" if form == "table" else None)
    assert {image.removesuffix("/1.jpg").removesuffix("/0/1"): split for image, split in found.items()} == FOLDERS


def test_vectors_with_absolute_paths_get_ids_without_them():
    metadata = pd.DataFrame({"image_path": ["/home/me/a/1.jpg", "/home/me/b/1.jpg"], "caption": ["x", "y"]})
    write("d/metadata/metadata_0.parquet", metadata.to_parquet())
    np.save(stream := io.BytesIO(), np.eye(2))
    write("d/img_emb/img_emb_0.npy", stream.getvalue())
    assert [*splits_of(format="embeddings", encoder="clip")] == ["a/1.jpg", "b/1.jpg"]
