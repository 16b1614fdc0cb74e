"""Small whole studies, on vectors and `retrieval`, so that no network runs."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from helpers import set_params, sh, vector_dataset, write
from ruamel.yaml import YAML

from captionlab.files import read_json

pytestmark = pytest.mark.study

SNAKEMAKE = "snakemake --cores 2"
SEARCH = {"ranges": {"systems.nearest.neighbours": {"low": 1, "high": 12}}}


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """One dataset and one captioner, from a folder that has only params.yaml."""
    folder = tmp_path_factory.mktemp("template")
    study = {"name": "mine", "datasets": {"things": vector_dataset(folder / "things")}}
    study |= {"systems": {"nearest": {"kind": "retrieval"}}, "scoring": {"leaderboard": ["cider", "rouge_l"]}}
    write(folder / "study/params.yaml", study)
    sh(f"captionlab sync && {SNAKEMAKE}", folder / "study")
    return folder / "study"


@pytest.fixture
def study(template, tmp_path, monkeypatch):
    shutil.copytree(template, tmp_path / "study", symlinks=True)
    monkeypatch.chdir(tmp_path / "study")


def leaderboard():
    return pd.read_csv("results/mine/tables/leaderboard.csv").set_index(["system", "split", "metric"])["value"]


def results():
    return {path: path.read_bytes() for path in Path("results").rglob("*.*") if path.parent.name != "tuning"}


def test_one_dataset_and_one_captioner_are_a_study_under_both_tools(study):
    board = leaderboard()["nearest"]
    assert set(board.index) == {("test", "cider"), ("test", "rouge_l"), ("val", "bleu4"), ("val", "cider")}
    assert sorted(path.stem for path in Path("results/mine/tables").glob("*.csv")) == ["leaderboard", "seeds"]
    page = Path("results/mine/report.html").read_text()
    assert "nearest" in page and "published" not in page.partition("<body>")[2]
    assert ": started" not in sh("dvc repro")
    (shown,) = json.loads(sh("dvc metrics show --json"))[""]["data"].values()
    for split in ("val", "test"):
        assert shown["data"][split]["nearest-things"]["cider"] == pytest.approx(board[split, "cider"], abs=1e-4)
    made = read_json(Path("results/mine/provenance.json"))
    assert made["nearest"]["made_by"]["torch"]
    assert made["nearest"]["inputs"].items() & made["split"]["outputs"].items()


def test_going_back_to_settings_that_have_run_restores_their_results(study):
    before = leaderboard()
    assert "nearest: started" in sh(f"{SNAKEMAKE} --config 'systems={{nearest: {{neighbours: 9}}}}'")
    assert not leaderboard().equals(before)
    output = sh(SNAKEMAKE)
    assert "nearest: restored" in output and "nearest: started" not in output
    assert leaderboard().equals(before)


def test_a_stored_result_that_was_damaged_is_made_again(study):
    model, target = Path("results/mine/models/nearest/examples.json"), "results/mine/models/nearest"
    before = model.read_bytes()
    sh(f"{SNAKEMAKE} {target} --config 'systems={{nearest: {{neighbours: 9}}}}'")
    (kept,) = Path(".captionlab/mine/store").rglob("examples.json")
    kept.write_text("{}")
    assert "nearest: started" in sh(f"{SNAKEMAKE} {target}")
    assert model.read_bytes() == before


def test_an_outside_file_joins_and_a_removed_system_or_section_leaves_no_row_or_table(study):
    manifest = pd.read_parquet("data/mine/manifests/things.parquet").query("role == 'test'")
    write("theirs.json", {image: own[0] for image, own in zip(manifest["id"], manifest["captions"], strict=True)})
    outdated, mine = write("results/mine/tables/diffusion.csv", "old"), write("results/mine/tables/mine.csv", "mine")
    sh(f"{SNAKEMAKE} --config 'outside={{theirs: theirs.json}}'")
    assert leaderboard()["theirs"].index.unique("split").tolist() == ["test"]
    assert leaderboard()["theirs", "test", "rouge_l"] == pytest.approx(1)
    assert (outdated.exists(), mine.exists()) == (False, True)
    sh(SNAKEMAKE)
    assert "theirs" not in leaderboard()


def test_tune_reads_validation_only_resumes_and_leaves_the_study_alone(study):
    set_params(".", tune={"nearest": SEARCH})
    before = results()
    first = sh("captionlab tune nearest --trials 2 2>&1 >/dev/null")
    assert "score-val-nearest: started" in first and "-test-" not in first
    write("best.yaml", sh("captionlab tune nearest --trials 3 2>log"))
    assert Path("log").read_text().count(" nearest: started") <= 1
    assert results() == before

    trials = pd.read_csv("results/mine/tuning/nearest.csv")
    best = trials.loc[trials["value"].idxmax()]
    assert trials["trial"].tolist() == [1, 2, 3] and trials["value"].nunique() > 1
    assert YAML().load(Path("best.yaml")) == {
        "systems": {"nearest": {"neighbours": best["systems.nearest.neighbours"]}}
    }
    assert " nearest: restored" in sh(f"{SNAKEMAKE} --configfile best.yaml")
    assert leaderboard()["nearest", "val", "cider"] == pytest.approx(best["value"], abs=1e-5)


def test_trials_that_run_together_score_as_they_do_alone(study):
    def trials(together):
        set_params(".", tune={"nearest": SEARCH | {"together": together, "first": [[9], [1], [9]]}})
        sh("captionlab tune nearest --trials 3 && rm -r .captionlab/mine/store")
        return pd.read_csv("results/mine/tuning/nearest.csv")

    alone = trials(1)
    assert alone["systems.nearest.neighbours"].tolist() == [9, 1, 9] and alone["value"].nunique() == 2
    pd.testing.assert_frame_equal(trials(3), alone)


@pytest.mark.parametrize(
    ("system", "ranges", "message"),
    [
        ("other", None, "no system 'other'. Choose from nearest"),
        ("nearest", None, "under `tune.nearest.ranges`"),
        ("nearest", {"systems.nearest.neighbors": [1, 2]}, "neighbors: there is no such setting"),
        ("nearest", {"systems.far.neighbours": [1, 2]}, "changes nothing in nearest"),
    ],
)
def test_tune_names_what_it_cannot_search(study, system, ranges, message):
    set_params(".", systems={"far": {"kind": "retrieval"}}, tune={"nearest": {"ranges": ranges}} if ranges else {})
    assert message in sh(f"captionlab tune {system} --trials 1", check=False)
