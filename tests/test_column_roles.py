"""`score` on public layouts: which column is the image's and which the caption's, or a refusal that names both."""

import io
import json

import pandas as pd
import pytest
from helpers import write

from captionlab import CaptionlabError, score
from captionlab.data.references import References

TRUTH = {"1.jpg": ["a cat on a mat", "a pet"], "2.jpg": ["a dog in a park", "a hound"]}
PAIRS = [(name, caption) for name, own in TRUTH.items() for caption in own]
FRAME = pd.DataFrame({"file_name": [*TRUTH], "captions": [*TRUTH.values()]})


def lines(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def workbook(**sheets):
    with pd.ExcelWriter(stream := io.BytesIO()) as book:
        for name, frame in sheets.items():
            frame.to_excel(book, sheet_name=name, index=False, startrow=2)
    return stream.getvalue()


REFERENCES = {
    "pandas_lists.csv": FRAME.to_csv(),
    "pandas_columns.json": FRAME.to_json(),
    "pandas_index.json": FRAME.to_json(orient="index"),
    "by_class.json": {"pets": [{"filename": n, "raw": a, "raw_1": b} for n, (a, b) in [*TRUTH.items()][:1]]}
    | {"parks": [{"filename": n, "raw": a, "raw_1": b} for n, (a, b) in [*TRUTH.items()][1:]]},
    "coco_cn.txt": "".join(f"COCO_val2014_{n[0]:0>12}#{i}\t{c}\n" for i, (n, c) in enumerate(PAIRS)),
    "japanese_header.csv": "画像,説明\n" + "".join(f"{n},{c}\n" for n, c in PAIRS),
    "german_header.csv": "Nr;Bild;Text\n" + "".join(f"{i};{n};{c}\n" for i, (n, c) in enumerate(PAIRS)),
    "json_lists.csv": FRAME.assign(captions=None, raw=FRAME["captions"].map(json.dumps)).to_csv(index=False),
    "numbered.csv": "image,caption_1,caption_2\n" + "".join(f"{n},{a},{b}\n" for n, (a, b) in TRUTH.items()),
    "open_clip.csv": "filepath\ttitle\n" + "".join(f"{n}\t{c}\n" for n, c in PAIRS),
    "nested.jsonl": lines({"image/key": n, "en": {"caption": own}} for n, own in TRUTH.items()),
    "lavis.json": [{"image": n, "img_id": 9 - i, "caption": own} for i, (n, own) in enumerate(TRUTH.items())],
    "textcaps.json": {"dataset_name": "t", "data": [{"image_name": n, "caption_str": c} for n, c in PAIRS]},
    "lists.parquet": FRAME.to_parquet(),
    "with_pictures.parquet": pd.DataFrame(
        {"image": {"bytes": b"\xff", "path": n}, "text": c} for n, c in PAIRS
    ).to_parquet(),
    "book.xlsx": workbook(notes=pd.DataFrame({"by": ["me"]}), data=FRAME.explode("captions")),
}


@pytest.mark.parametrize("name", REFERENCES)
def test_public_layouts_of_references(name):
    references = References.read(write(name, REFERENCES[name]))
    assert references.match(References.read({"2.jpg": "x", "1.jpg": "y"}).source) == dict(
        zip(references.captions, (["y"], ["x"]), strict=True)
    )
    assert [*references.captions.values()] == [*TRUTH.values()]


def captions(candidates, references=TRUTH, **options):
    found = score({"s": candidates}, references, metrics=["length"], **options).per_image
    return dict(zip(found["image"], found["caption"], strict=True))


@pytest.mark.parametrize(
    "content",
    [
        {"question_id": 1, "prompt": "Describe this image in one line.", "text": "a b", "answer_id": "x"},
        {"image_id": 1, "prediction": "a b", "ground_truth": "a cat on a mat"},
        {"file": "photos/1.jpg", "generated_caption": "a b", "score": 0.5},
    ],
)
def test_public_layouts_of_candidates(content):
    assert captions(write("c.jsonl", lines([content]))) == {"1.jpg": "a b"}


@pytest.mark.parametrize("column", ["prediction", "blip2"])
def test_a_prediction_beside_the_truth_is_refused_until_an_option_decides(column):
    path = write("c.csv", f"image,caption,{column}\n1.jpg,a cat on a mat,some red car\n2.jpg,a dog,one tall tree\n")
    with pytest.raises(CaptionlabError, match=f"'caption' or the column '{column}'.*--caption-column"):
        captions(path)
    assert captions(path, caption_column=column) == {"1.jpg": "some red car", "2.jpg": "one tall tree"}


def test_an_id_with_two_readings_is_refused_until_an_option_decides():
    images = [{"imgid": i, "filename": f"{i + 1}.tif", "sentences": [{"raw": "a"}]} for i in range(3)]
    references = write("k.json", {"images": images})
    with pytest.raises(CaptionlabError, match="(?=.*'imgid')(?=.*'filename').*--id-column"):
        captions({1: "x"}, references)
    assert captions({1: "x"}, references, id_column="filename") == {"1.tif": "x"}
    assert captions({1: "x"}, references, id_column="imgid") == {"1": "x"}


def test_other_folders_and_other_paddings_are_other_images():
    with pytest.raises(CaptionlabError, match="'train/1.jpg' has no reference"):
        captions({"train/1.jpg": "x"}, {"val/1.jpg": "a"})
    assert captions({"7": "x", "007": "y"}, {"007": "a", "7": "b"}) == {"007": "y", "7": "x"}


def test_flagged_references_are_left_out_and_counted():
    rows = [("a cat", False, False), ("spam", True, False), ("too blurred", False, True)]
    annotations = [{"image_id": 1, "caption": c, "is_rejected": a, "is_precanned": b} for c, a, b in rows]
    references = References.read(write("r.json", {"images": [{"id": 1}], "annotations": annotations}))
    assert references.captions == {"1": ["a cat"]}
    assert references.source.notes == ["r.json: 2 captions that it flags as bad were left out"]


def test_a_line_that_lacks_a_delimiter_is_mended_and_named():
    references = References.read(write("r.csv", "image_name| comment_number| comment\n1.jpg| 0| a\n1.jpg| 1   b c\n"))
    assert references.captions == {"1.jpg": ["a", "b c"]}
    assert "line 3" in references.source.notes[0]


KETTLE = {"bleu4": 0.730612, "rouge_l": 0.869636, "cider": 3.495184}
CASES = {  # Candidates, references, and the scores or a part of the refusal.
    "prediction-beside-caption": ("results.csv", "refs.json", "'caption' or the column 'prediction'"),
    "karpathy-imgid-off-by-one": ("mine.json", "dataset.json", "could be .* or .*--id-column"),
    "other-folder": ("other_folder.json", "val.json", "has no reference"),
    "padded-ids": ("c7.json", "refs007.json", {"rouge_l": 0.6309}),
    "list-in-a-cell": ("mine.json", "refs.csv", KETTLE),
    "vizwiz-flagged-references": ("mine.json", "val.json", KETTLE),
    "flickr30k-missing-bar": ("mine.json", "results.csv", {"rouge_l": 0.869636}),
    "flickr30k-hf-raw-column": ("mine.json", "annotations.csv", KETTLE),
    "xm3600-nested": ("mine.json", "captions.jsonl", KETTLE),
    "llava-question-id": ("answers.jsonl", "refs.json", KETTLE),
    "openclip-title-column": ("mine.json", "pairs.csv", KETTLE),
    "lavis-nocaps-by-file-name": ("mine.json", "val.json", KETTLE),
    "hindi-word-count": ("mine.json", "refs.json", {"length": 6, "dist1": 1}),
}


@pytest.fixture
def cases(shared):
    if not (path := shared.parent / "cases").is_dir():
        pytest.skip("the worked cases are not in ../shared/cases")
    return path


@pytest.mark.parametrize("name", CASES)
def test_the_worked_cases(cases, name):
    candidates, references, right = CASES[name]
    files = {"s": cases / name / candidates}, cases / name / references
    if isinstance(right, str):
        with pytest.raises(CaptionlabError, match=right):
            score(*files, metrics=["length"])
    else:
        assert score(*files, metrics=[*right]).values()["s"] == pytest.approx(right, abs=1e-4)


def test_the_worked_cases_without_spaces(cases):
    def cider(folder, name, **options):
        found = score({"s": cases / folder / name}, cases / folder / "refs.json", metrics=["cider"], **options)
        return found.values()["s"]["cider"]

    assert [cider("japanese", name) for name in ("good.json", "wrong.json")] == pytest.approx([4.6, 0.04], abs=0.1)
    assert cider("chinese-unsegmented", "mine.json", language="zh") == pytest.approx(4.805, abs=1e-3)
