"""What `train` and `fuse` make of a file or a folder, and the datasets of one role that they write."""

from pathlib import Path

import numpy as np
import pytest
from helpers import jpeg, tar, vector_dataset, vectors, write

from captionlab import CaptionlabError
from captionlab.commands import train
from captionlab.commands.lineage import Lineage
from captionlab.commands.pace import PretrainedPace
from captionlab.config import Source
from captionlab.data.recognise import recognise, recognise_pool
from captionlab.data.sources import list_source
from captionlab.data.split import split_datasets
from captionlab.methods.game.seating import own_ground

CSV = "file,caption\n0.jpg,a red cat\n1.jpg,two birds\n"
COCO = {
    "images": [{"id": number, "file_name": f"{number}.jpg"} for number in range(2)],
    "annotations": [{"image_id": 0, "caption": "a red cat"}, {"image_id": 1, "caption": "two birds"}],
}
BESIDE = {"0.txt": "a red cat", "1.txt": "two birds"}


def pictures(folder="", numbers=range(2)):
    return {f"{folder}{number}.jpg": jpeg(number) for number in numbers}


def folder_of(files, name="d"):
    for file, content in files.items():
        write(Path(name, file), content)
    return Path(name).resolve()


LAYOUTS = {
    "text beside": pictures() | BESIDE | {"0.json": {"url": "x"}},
    "table beside": pictures() | {"captions.csv": CSV, "README.txt": "Some pictures."},
    "table above": pictures("images/") | {"captions.csv": CSV},
    "both agree": pictures() | BESIDE | {"captions.csv": CSV},
    "coco": pictures("train2017/") | {"annotations/captions.json": COCO, "val2017/5.jpg": jpeg(5)},
    "shards": {"0.tar": tar(pictures() | {name: text.encode() for name, text in BESIDE.items()})},
    "a study within": pictures() | BESIDE | pictures("o/") | {"o/params.yaml": "", "o/Snakefile": "", "o/0.txt": "x"},
}  # fmt: skip


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_folder_is_read_as_people_lay_it_out(layout):
    found, captions = recognise(folder_of(LAYOUTS[layout])).sample(5)
    assert captions == [["a red cat"], ["two birds"]]
    assert [picture.size for picture in found] == [(32, 32)] * 2


def test_vectors_and_plain_pictures_are_recognised():
    assert recognise(Path(vector_dataset("v")["path"])).settings["format"] == "embeddings"
    assert recognise(folder_of(pictures()), captioned=False).settings["format"] == "pictures"
    assert len(recognise_pool(folder_of(pictures(numbers=range(3)) | BESIDE)).table) == 3


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (pictures(), "holds no captioned pictures"),
        (
            pictures() | BESIDE | {"new.csv": CSV.replace("two", "ten")},
            "could be the img2dataset files in .* or .*new.csv",
        ),
        (pictures("a/") | pictures("b/") | {"c.csv": CSV}, r"could be in \S+/a or in \S+/b"),
        ({"c.csv": CSV}, "such as 0.jpg, are not in"),
    ],
)
def test_two_readings_or_none_are_refused(files, message):
    with pytest.raises(CaptionlabError, match=message):
        recognise(folder_of(files))


def captioned(count, name="d"):
    return folder_of(pictures(numbers=range(count)) | {f"{n}.txt": f"thing {n}" for n in range(count)}, name)


def dealt(**datasets):
    sources = {name: Source(**{"format": "img2dataset", "path": "d"} | keys) for name, keys in datasets.items()}
    splits = split_datasets({name: (own, Path("d"), list_source(own, Path("d"))) for name, own in sources.items()}, 0)
    return {name: table for name, (table, _) in splits.items()}


def test_a_pool_may_hold_known_pictures_but_nothing_holds_a_test_picture():
    captioned(10)
    tables = dealt(
        pool={"only": "game", "format": "pictures"}, own={"only": "pretrain"}, test={"only": "test", "test": 3}
    )
    pool, own, test = (set(table["id"].to_pylist()) for table in tables.values())
    assert len(test) == 3 and len(own) == 7 and pool == own and not own & test


def test_no_test_uses_a_picture_that_a_given_model_was_trained_or_chosen_on():
    import pyarrow.parquet as pq

    found = recognise(captioned(10))
    first = dealt(data={"val": 2, "test": 3})["data"]
    write("s/data/train/manifests/x", "")
    pq.write_table(first, "s/data/train/manifests/data.parquet")
    lineage = Lineage([str(Path("s/results/train/models/best").resolve())])
    assert lineage.testable(found) == (3, 7)
    assert set(dealt(other={"only": "test"} | lineage.settings())["other"]["id"].to_pylist()) == set(
        first["id"][:3].to_pylist()
    )


@pytest.mark.parametrize("count", [50, 2000, 50_000])
@pytest.mark.parametrize("minutes", [1, 10])
def test_training_fills_no_more_than_the_time_given(count, minutes, monkeypatch):
    monkeypatch.setattr(train, "compact_pace", lambda settings, *_: settings.decoder.batch_size / 500)
    systems, seconds = train._compact(["a red cat"], count, 0, 60 * minutes)
    decoder = systems["compact"]["decoder"]
    examples = decoder["max_steps"] * decoder["batch_size"]
    assert seconds == pytest.approx(examples / 500) and min(55 * minutes, 8 * count / 500) <= seconds <= 60 * minutes
    assert decoder["epochs"] * -(-count // decoder["batch_size"]) >= decoder["max_steps"]

    systems, seconds = train._fine_tuned("x/y", PretrainedPace(1.5, 0.5), count, 60 * minutes)
    own = systems["finetuned"]
    assert 4 * own["max_steps"] * 0.5 <= 60 * minutes and own["pictures"] <= min(count, 4 * own["max_steps"] + 3)
    assert own["epochs"] * -(-own["pictures"] // 4) >= own["max_steps"]


def test_an_agent_without_data_finds_its_ground_from_noisy_captions():
    rng, is_own = np.random.default_rng(0), np.arange(200) < 70
    pool = (vectors("ab", 32)[is_own.astype(int)] + rng.normal(size=(200, 32))).astype("f4")
    fits = {"own": np.where(is_own, 0.3, 0.1), "other": np.where(is_own, 0.1, 0.3)}
    said = {name: fit[:, None] * pool + rng.normal(size=pool.shape) for name, fit in fits.items()}
    places = own_ground(pool, lambda captions: said[captions[0]], ["own"], [["other"]])
    assert (np.isin(np.arange(200), places) == is_own).mean() > 0.95  # The better half alone would be at most 0.85.
