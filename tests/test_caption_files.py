import csv
import io
import json

import pandas as pd
import pytest
from helpers import write
from hypothesis import given
from hypothesis import strategies as st

from captionlab import CaptionlabError, score
from captionlab.cli import main
from captionlab.data.references import References

FILES = {
    "results.json": [{"image_id": 42, "caption": "a cat"}, {"image_id": 7, "caption": "null"}],
    "object.json": {"COCO_val2014_000000000042.jpg": "a cat", "007": ["null"]},
    "coco.json": {
        "images": [],
        "annotations": [{"id": 1, "image_id": i, "caption": c} for i, c in ((42, "a cat"), (7, "null"))],
    },
    "karpathy.json": {
        "images": [{"filename": f"{i}.jpg", "sentences": [{"raw": c}]} for i, c in ((42, "a cat"), (7, "null"))]
    },
    "lines.jsonl": '{"image_id": "42", "caption": "a cat"}\r\n\r\n{"Image ID": 7.0, "Caption": "null"}',
    "array.jsonl": [{"image_id": 42, "caption": "a cat"}, {"image_id": 7, "caption": "null"}],
    "plain.csv": "image_id,caption\n42,a cat\n7,null\n",
    "excel.csv": "\ufeffMy captions;;\r\n;;\r\nCAPTION ;Image ID;\r\na cat;42;\r\n;;\r\nnull;7;\r\n",
    "headerless.tsv": "42\ta cat\n7\tnull",
    "reversed.tsv": "a cat\t42.jpg\nnull\t7.jpg",
    "quoted.tsv": '"image"\t"caption"\n"42"\t"a cat"\n"7"\t"null"\n',
    "flickr.token.txt": "42.jpg#0\ta cat\n7.jpg#0\tnull\n",
    "results.csv": "image_name| comment_number| comment\n42.jpg| 0| a cat\n7.jpg| 0| null\n",
}


def scored(candidates, references):
    """Each caption, with 1 where it was paired with a reference of the same words."""
    found = score({"s": candidates}, references, metrics=["rouge_l"], language="zh").per_image  # Starts no Java.
    return list(zip(found["caption"], found["rouge_l"], strict=True))


@pytest.mark.parametrize("name", FILES)
def test_every_format_reads_alike_as_candidates_and_as_references(name):
    path, plain = write(name, FILES[name]), {42: "a cat", 7: "null"}
    assert scored(path, plain) == scored(plain, path) == [("a cat", 1), ("null", 1)]


@given(st.lists(st.text('ab ,;"\n=|é', min_size=1), min_size=1, max_size=5), st.sampled_from(",;"))
def test_whatever_a_csv_writer_writes_is_read_back(captions, delimiter):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows([("id", "caption"), *enumerate(captions)])
    assert References.read(write("t.csv", text.getvalue())).source.captions == [[" ".join(c.split())] for c in captions]


def test_accents_and_terminal_codes_read_as_plain_text():
    assert References.read(write("a.json", {1: "\x1b[32mcafe\u0301\x1b[0m\x00"})).captions == {"1": ["caf\xe9"]}


def test_a_tsv_caption_may_start_with_a_quote():
    read = References.read(write("t.tsv", 'a.jpg\t"stop sign\nb.jpg\tNA\nc.jpg\t"go" it says\n'))
    assert list(read.captions.values()) == [['"stop sign'], ["NA"], ['"go" it says']]


@pytest.mark.parametrize("space", ["\n", "\t"])
def test_a_tsv_cell_that_pandas_quoted_may_hold_a_line_break_or_a_tab(space):
    frame = pd.DataFrame({"filepath": ["a.jpg", "b.jpg"], "title": [f"a cat{space}asleep", "a dog"], "split": "train"})
    read = References.read(write("t.tsv", frame.to_csv(sep="\t", index=False)))
    assert read.captions == {"a.jpg": ["a cat asleep"], "b.jpg": ["a dog"]}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", {"9": "x"}, "'9' has no reference"),
        ("a.json", {"42": "x", "042.jpg": "y"}, "'042.jpg' appears more than once"),
        ("a.json", '{"42": "x", "42": "y"}', "'42' appears more than once"),
        ("a.json", {"42": None}, "must be text"),
        ("a.json", [], "holds no captions"),
        ("a.json", '{"42": ', "not valid JSON"),
        ("a.json", {"cat": "x"}, "could be any of"),
        ("a.csv", "id,caption\n42,a cat, asleep\n", "line 2: expected 2 cells"),
        ("a.csv", 'id,caption\n42,"a cat\n', "line 2"),
        ("a.csv", "x,y,z\n1,2,3\n", "no header row"),
        ("a.csv", "id,caption,caption\n42,a,b\n", "'caption' appears more than once"),
        ("a.csv", "id,caption\n42,café\n".encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_refused_by_its_cause(name, content, message):
    with pytest.raises(CaptionlabError, match=message):
        score({"s": write(name, content)}, {42: "a cat", "a/cat.jpg": "b", "b/cat.jpg": "c"}, metrics=["length"])


def test_the_command_prints_only_json_and_saves_text_as_text(capsys):
    write("mine.json", {1: "=cmd() two", 2: "three words here"})
    write("theirs.csv", "id,caption\n1,a\n2,b\n")
    main(
        [
            "score",
            "mine.json",
            "theirs.csv",
            "--references",
            "theirs.csv",
            "--metrics",
            "length",
            "--json",
            "--output",
            "o",
        ]
    )
    assert json.loads(capsys.readouterr().out) == {"mine": {"length": 2.5}, "theirs": {"length": 1}}
    assert pd.read_csv("o/per_image.csv")["caption"][0] == "'=cmd() two"
    assert pd.read_csv("o/comparisons.csv")["difference"].tolist() == [1.5]


def test_the_command_names_a_missing_file_without_a_traceback(capsys):
    with pytest.raises(SystemExit, match="1"):
        main(["score", "a.json", "--references", "absent.json"])
    assert capsys.readouterr().err == "error: absent.json: No such file or directory.\n"
