"""Captions beside pictures, in shards, and in tables whose columns have more than one reading."""

import gzip
import io
import tarfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from helpers import jpeg, tar, write
from test_splits import by_id, listing

from captionlab import CaptionlabError
from captionlab.data import pictures

FORMS = pytest.mark.parametrize("form", ["img2dataset", "webdataset"])


def beside(form, texts, **keys):
    """The captions of the picture `1.jpg`."""
    members = {"1.jpg": jpeg(1)} | {name: text.encode() for name, text in texts.items()}
    for name, data in ({"0.tar": tar(members)} if form == "webdataset" else members).items():
        write(f"d/{name}", data)
    (captions,) = listing(format=form, **keys)[2].table["captions"].to_pylist()
    return captions


@FORMS
@pytest.mark.parametrize("name", ["1.txt", "1.caption", "1.TXT", "1.en.txt", "1.jpg.txt"])
def test_each_line_beside_a_picture_is_a_caption(form, name):
    assert beside(form, {name: "\ufeffa cat\r\n\r\n a pet \r\n"}) == ["a cat", "a pet"]


@FORMS
def test_fields_with_dots_stay_apart_and_a_key_chooses(form):
    texts = {"1.en.txt": "a cat", "1.ja.txt": "猫"}
    with pytest.raises(CaptionlabError, match="'en.txt' or its 'ja.txt'.*caption_column"):
        beside(form, texts)
    assert beside(form, texts, caption_column="en.txt") == ["a cat"]
    assert beside(form, texts, language="ja") == ["猫"]
    with pytest.raises(CaptionlabError, match="no field 'de'"):
        beside(form, texts, caption_column="de")


@FORMS
@pytest.mark.parametrize("other", ["caption", "jpg.txt"])
def test_two_caption_files_of_one_picture_must_agree(form, other):
    assert beside(form, {"1.txt": "a cat", f"1.{other}": "a cat"}) == ["a cat"]
    with pytest.raises(CaptionlabError, match="they differ"):
        beside(form, {"1.txt": "a cat", f"1.{other}": "cat, indoors"})
    assert beside(form, {"1.txt": "a cat", f"1.{other}": "cat, indoors"}, caption_column=other) == ["cat, indoors"]


def test_a_shard_that_holds_one_name_twice_is_refused():
    with tarfile.open(write("d/0.tar", tar({"1.jpg": jpeg(1), "1.txt": b"a cat"})), "a") as shard:
        shard.add(write("1.jpg", jpeg(2)))
        shard.add(write("1.txt", "a dog"))
    with pytest.raises(CaptionlabError, match="'1.jpg' more than once"):
        listing(format="webdataset")


@pytest.mark.parametrize("name", ["0.tar.gz", "0.tgz"])
def test_a_compressed_shard_reads_and_follows_its_changes(name):
    for number in (1, 2):
        write(f"d/{name}", data := gzip.compress(tar({"a.jpg": jpeg(number), "a.txt": b"a cat"})))
        (row,) = listing(format="webdataset")[2].table.to_pylist()
        assert (row["id"], row["captions"]) == ("0/a", ["a cat"])
        assert pictures.read_bytes(Path("d"), row["file"], row["offset"], row["size"]) == jpeg(number)
    write(f"d/{name}", data[:-20])
    with pytest.raises(CaptionlabError, match="not a whole gzip file"):
        listing(format="webdataset")


def table(name, content, column="captions", **keys):
    write(f"d/{name}", content)
    return by_id(listing(format="table", annotations=name, **keys)[2].table, column)


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet"])
def test_excel_and_parquet_tables_with_numbers_for_ids(name):
    for number in (7, 42):
        write(f"d/{number:06}.jpg", jpeg(number))
    frame, stream = pd.DataFrame({"Image ID": [7, 42, 42], "Caption": ["a cat", "a dog", "a pet"]}), io.BytesIO()
    (frame.to_excel if name.endswith("xlsx") else frame.to_parquet)(stream)
    assert table(name, stream.getvalue()) == {"000007.jpg": ["a cat"], "000042.jpg": ["a dog", "a pet"]}


def test_a_name_in_merged_cells_belongs_to_each_of_their_rows():
    book = openpyxl.Workbook()
    for row in (["image", "caption"], ["a.jpg", "a cat"], [None, "a pet"], ["b.jpg", "a dog"]):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(stream := io.BytesIO())
    assert table("t.xlsx", stream.getvalue()) == {"a.jpg": ["a cat", "a pet"], "b.jpg": ["a dog"]}


def test_two_caption_columns_are_refused_until_a_key_decides():
    content = "file_name,caption_en,caption_ja\na.jpg,a cat,猫\n"
    with pytest.raises(CaptionlabError, match="'caption_en' or the column 'caption_ja'.*caption_column"):
        table("t.csv", content)
    assert table("t.csv", content, caption_column="caption_en") == {"a.jpg": ["a cat"]}
    assert table("t.csv", content, language="ja") == {"a.jpg": ["猫"]}
    with pytest.raises(CaptionlabError, match="There is no column 'text'"):
        table("t.csv", content, caption_column="text")


def test_two_picture_columns_are_refused_until_a_key_decides():
    for name in ("a.jpg", "b.jpg"):
        write(f"d/{name}", jpeg(0))
    content = "image,file_name,caption\na.jpg,b.jpg,a cat\n"
    with pytest.raises(CaptionlabError, match="'file_name' or the column 'image'.*id_column"):
        table("t.csv", content)
    assert table("t.csv", content, "file", id_column="image") == {"a.jpg": "a.jpg"}
