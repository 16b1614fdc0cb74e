"""Snakemake and DVC over one graph: neither may leave a stale file, nor redo a sound one.

These tests use the real rules and jobs up to the split, which needs no network model: `split` reads
what `scenes` draws, as a table reads what training makes.
"""

import shutil
from pathlib import Path

import pytest
from helpers import ROOT, commit, set_params, sh, write

from captionlab.files import read_json
from captionlab.pipeline import locks

SNAKEMAKE, DVC = "snakemake --cores 2 results/demo/data.json", "dvc repro split"
SIZES = {"pretrain": 2, "game": 1, "val": 1, "test": 3}


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """A tiny study that DVC has run, with a copy of the package that a test may edit."""
    study = tmp_path_factory.mktemp("template")
    sh("captionlab init .", study)
    set_params(study, datasets={"album": SIZES, "shop": SIZES})
    shutil.copytree(ROOT / "src", study / "src")
    sh(DVC, study)
    commit(study)
    return study


@pytest.fixture
def study(template, tmp_path, monkeypatch):
    shutil.copytree(template, tmp_path / "study", symlinks=True)
    monkeypatch.chdir(tmp_path / "study")
    monkeypatch.setenv("PYTHONPATH", "src")


def summary():
    return read_json(Path("results/demo/data.json"))["album"]


def sized(test):
    set_params(".", datasets={"album": {"test": test}})


def test_dvc_then_a_changed_parameter_then_snakemake_and_back(study):
    sized(4)
    output = sh(SNAKEMAKE)
    assert summary()["images"]["test"] == 4
    assert "scenes-shop: started" not in output
    sized(5)
    sh(DVC)
    assert summary()["images"]["test"] == 5
    sized(4)  # Snakemake's own records still say 4.
    assert "split: restored" in sh(SNAKEMAKE)
    assert summary()["images"]["test"] == 4
    assert "Nothing to be done" in sh(SNAKEMAKE)


@pytest.mark.parametrize("tool", [SNAKEMAKE, DVC])
def test_editing_an_imported_module_reruns_only_its_users(study, tool):
    module = Path("src/captionlab/data/split.py")
    module.write_text(module.read_text().replace("self.repeated = 0", "self.repeated = 7"))
    output = sh(tool)
    assert summary()["repeated"] == 7
    assert "scenes-album: started" not in output


def test_clone_pull_then_either_tool_redoes_nothing_and_an_experiment_is_fresh(study, tmp_path, monkeypatch):
    sh(f"dvc remote add -d store {tmp_path / 'store'} && git commit -qam remote && dvc push split --with-deps")
    sh("git clone -q . ../clone")
    monkeypatch.chdir(tmp_path / "clone")
    sh("git config user.name test && git config user.email test@example.org && dvc pull split --with-deps")
    assert ": started" not in sh(SNAKEMAKE) + sh(DVC)
    sh("dvc exp run split -S datasets.album.test=6")
    assert summary()["images"]["test"] == 6


def test_a_changed_shape_stops_dvc_and_an_edited_output_is_made_again(study):
    set_params(".", seeds=[0, 1])
    assert "captionlab sync" in sh(DVC, check=False)
    write("results/demo/data.json", {"album": "edited"})
    sh(SNAKEMAKE)
    assert summary()["images"] == SIZES


def test_an_empty_receipt_redoes_its_job(study):
    write("data/demo/receipts/split.json", "")
    write("results/demo/data.json", {"album": "stale"})
    sh(SNAKEMAKE)
    assert summary()["images"] == SIZES


def test_a_syntax_error_in_a_jobs_code_stops_the_run(study):
    write("src/captionlab/data/split.py", "def run(:\n")
    assert "data/split.py, line 1" in sh(SNAKEMAKE, check=False)


@pytest.mark.parametrize("tool", [SNAKEMAKE, DVC])
def test_a_note_in_an_output_folder_redoes_nothing_and_outlives_a_rerun(study, tool):
    note = write("data/demo/scenes/album/notes.txt", "mine")
    assert ": started" not in sh(tool)
    sized(2)
    assert "scenes-album: started" in sh(tool)
    assert note.read_text() == "mine"


def test_a_second_run_stops_and_changes_nothing(study):
    sized(4)
    with locks.hold("demo"):
        for tool in (SNAKEMAKE, DVC):
            assert "Another run of the study 'demo'" in sh(tool, check=False)
    assert summary()["images"] == SIZES


def test_an_oversized_pool_is_named_before_any_job(study):
    set_params(".", data_root="data/demo/scenes")
    album = {"format": "karpathy", "domain": None, "path": "album", "annotations": "dataset.json", "game": 99}
    set_params(".", datasets={"album": album})
    output = sh(SNAKEMAKE, check=False)
    assert "datasets.album.game: 99 images are wanted" in output
    assert "Traceback" not in output and "Execute" not in output


def test_the_committed_dvc_file_is_what_the_rules_give(template):
    assert (ROOT / "dvc.yaml").read_text() == (template / "dvc.yaml").read_text()


def test_the_uncut_paper_preset_passes_a_dry_run(study):
    output = sh("snakemake --dry-run --cores all --configfile workflow/presets/paper.yaml")
    assert "data/paper/features/clip_b16/cc3m.63.npy" in output
    assert "data/paper/features/blip/coco.3.npy" in output


def test_the_comparison_runs_only_when_asked_for_and_any_targets_go_together(study):
    assert "models/masked" not in sh(
        "snakemake -n results/demo/models/pretrain-album results/demo/models/classifier all"
    )
    diffusion, fusion = (sh(f"snakemake -n {name}_comparison") for name in ("diffusion", "fusion"))
    assert "models/masked" in diffusion and "models/masked" not in fusion
    assert "models/mhcg_tuned-album" in fusion and "mhcg_tuned" not in diffusion


@pytest.mark.parametrize("job", ["sweep-classifier_tuned", "costs"])
def test_dvc_cannot_drop_the_rows_of_a_comparison_that_snakemake_made(study, job):
    write(f"data/demo/receipts/{job}.json", {})
    assert "captionlab sync" in sh("captionlab check", check=False)


@pytest.mark.parametrize(("key", "value"), [("bertscore_model", "local:9"), ("siglip_model", "local")])
def test_a_scorer_in_a_local_folder_is_watched(study, key, value):
    def fingerprint(weights):
        write("local/model.safetensors", weights)
        sh("captionlab check")
        return Path("data/demo/fingerprints/score-test-mhcg").read_text()

    set_params(".", scoring={key: value, "metrics": ["siglip_s"]})
    assert fingerprint("one") != fingerprint("another")
