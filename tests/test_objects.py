"""The object split, and its scores."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import jpeg, write

from captionlab import CaptionlabError
from captionlab.config import Source
from captionlab.data.objects import read_labels
from captionlab.data.sources import list_source
from captionlab.data.split import split_datasets
from captionlab.metrics.categories import Mentions
from captionlab.report.categories import categories_table

KINDS = {"person": "person", "cat": "animal", "bus": "vehicle", "dog": "animal", "car": "vehicle"}
SCENES = [["cat"], ["dog", "person"], ["cat", "car"], ["person"], ["bus", "cat", "dog"], ["car"], []]


def dataset(listed=70):
    splits = ["test", "val", "train", "train", "train"]
    entries = [{"filename": f"{i}.jpg", "split": splits[i % 5], "sentences": [{"raw": "x"}]} for i in range(70)]
    for i in range(70):
        write(f"{i}.jpg", jpeg(i))
    write("captions.json", {"images": entries})
    labels = [{"image_id": i, "category_id": list(KINDS).index(n)} for i in range(listed) for n in SCENES[i % 7]]
    categories = [{"id": i, "name": name, "supercategory": kind} for i, (name, kind) in enumerate(KINDS.items())]
    images = [{"id": i, "file_name": f"{i}.jpg"} for i in range(listed)]
    write("labels.json", {"images": images, "annotations": labels, "categories": categories})
    whole = Source(format="karpathy", path=".", annotations="captions.json", game=2)
    return [whole.changed(objects={"labels": "labels.json", "side": side}) for side in (0, 1)]


def test_no_side_pretrains_on_the_others_objects_and_the_pool_mixes_them():
    sources = {str(side): (source, Path(), list_source(source, Path())) for side, source in enumerate(dataset())}
    tables = [manifest.to_pandas() for manifest, _ in split_datasets(sources, 0).values()]
    for table, own in zip(tables, ({"cat", "bus"}, {"dog", "car"}), strict=True):
        assert {name for row in table.query("role == 'pretrain'")["objects"] for name in row} - {"person"} <= own
        assert all({*row} & own and {*row} - own for row in table.query("role == 'game'")["objects"])
    assert sorted(pd.concat(tables).query("role == 'test'")["id"]) == sorted(f"{i}.jpg" for i in range(0, 70, 5))


def test_labels_that_miss_an_image_or_are_another_file_are_refused():
    source = dataset(listed=69)[0]
    with pytest.raises(CaptionlabError, match="does not list the image '69.jpg'"):
        list_source(source, Path())
    with pytest.raises(CaptionlabError, match="not COCO instance annotations"):
        read_labels(Path("captions.json"))


def test_cocos_categories_are_dealt_evenly_within_each_supercategory(shared):
    sides = read_labels(shared / "coco/instances.json")[0]
    assert (len(sides), sum(sides.values())) == (79, 39)
    assert sides["cat"] != sides["dog"] and sides["car"] != sides["bicycle"]
    assert all(Mentions()(f"two {name}") == {name} for name in sides)


@pytest.mark.parametrize(
    ("caption", "named"),
    [
        ("A man eats two hot dogs.", {"person", "hot dog"}),
        ("Teddy bears on benches near buses", {"teddy bear", "bench", "bus"}),
        ("a carrot that nobody cares about, in a category", {"carrot"}),
        ("Children with puppies and a yak", {"person", "dog", "yak"}),
    ],
)
def test_mentions(caption, named):
    assert Mentions(["yak"])(caption) == named


def test_category_scores_match_a_count_by_hand():
    present = [["cat"], ["cat", "dog"], ["dog"], ["cat"]]
    named = [["cat"], ["cat"], ["cat", "dog", "yak"], []]
    keys = {"agent": "a", "method": "m", "dataset": "d", "seed": 0, "image": range(4)}
    table = categories_table(pd.DataFrame(keys | {"present": present, "named": named}))
    found = table.pivot(index="category", columns="metric", values="value")[["precision", "recall", "f1"]]
    expected = {"cat": [2 / 3] * 3, "dog": [1, 1 / 2, 2 / 3], "pooled": [3 / 5] * 3, "mean": [5 / 6, 7 / 12, 2 / 3]}
    assert found.loc[list(expected)].to_numpy() == pytest.approx(np.array(list(expected.values())))
    assert (table["low"] < table["high"]).any()
