"""A user's dataset in a study, through the commands and up to the split."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from helpers import commit, jpeg, set_params, sh, write

from captionlab.files import read_json

SNAKEMAKE = "snakemake --cores 2 results/demo/data.json"
DRAWN = {"pretrain": 2, "game": 2, "val": 1, "test": 1}
OWN = {"format": "table", "path": "empty", "annotations": "../lists/t.csv", "images": "../photos", "test": 3, "val": 1}


def roles():
    return pd.read_parquet("data/demo/manifests/album.parquet").set_index("id")["role"].to_dict()


def listed(numbers):
    write("../own/lists/t.csv", "id,caption\n" + "".join(f"{number},thing {number}\n" for number in numbers))


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    sh("captionlab init .", study := tmp_path_factory.mktemp("template"))
    set_params(study, data_root="../own", datasets={"shop": DRAWN})
    return study


@pytest.fixture
def study(template, tmp_path, monkeypatch):
    """Its pictures and its caption file lie outside the dataset's `path`, and are paired by their numbers."""
    shutil.copytree(template, tmp_path / "study", symlinks=True)
    monkeypatch.chdir(tmp_path / "study")
    Path("../own/empty").mkdir(parents=True)
    for number in range(30):
        write(f"../own/photos/{number:03}.jpg", jpeg(number))
    listed(range(30))


def test_a_config_file_gives_a_dataset_anew_and_its_files_are_watched_wherever_they_lie(study, tmp_path):
    write("mine.yaml", {"datasets": {"album": OWN}})
    command = f"{SNAKEMAKE} --configfile mine.yaml"
    listed(range(31))
    sh(command)
    first = roles()
    assert read_json(Path("results/demo/data.json"))["album"]["images"] == {
        "test": 3,
        "val": 1,
        "game": 0,
        "pretrain": 26,
    }
    assert "Nothing to be done" in sh(command)
    write("../own/photos/030.jpg", jpeg(30))
    sh(command)
    assert roles() == first | {"030.jpg": "pretrain"}
    write("../own/photos/030.jpg", "no longer a picture")
    sh(command)
    assert roles() == first
    commit(".")
    assert sh(f"git grep -l -F -e {tmp_path}", check=False) == ""


def test_roles_outlive_new_rows_under_dvc(study):
    set_params(".", datasets={"album": OWN | {"domain": None, "pretrain": None, "game": 2}})
    listed(range(10, 30))
    sh("captionlab sync && dvc repro split")
    first = roles()
    listed(range(30))
    sh("dvc repro split")
    assert roles() == first | {f"{number:03}.jpg": "pretrain" for number in range(10)}
