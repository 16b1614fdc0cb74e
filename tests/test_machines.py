"""What a job asks of a machine, a cluster and DVC's copies of a study."""

import os
from pathlib import Path

from helpers import commit, sh, vector_dataset, write
from ruamel.yaml import YAML

from captionlab.pipeline.gpus import claim_gpus


def test_jobs_on_one_machine_get_gpus_of_their_own(monkeypatch):
    def claim(count):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,4,5")
        return claim_gpus.__wrapped__(count), os.environ["CUDA_VISIBLE_DEVICES"]

    (first, one), (_second, two), (_, none_left) = claim(1), claim(2), claim(1)
    assert (one, two, none_left) == ("2", "4,5", "2,4,5")
    first[0].release()
    assert claim(1)[1] == "2"


def test_an_experiment_in_a_copy_finds_data_by_a_relative_root():
    dataset = vector_dataset("outside/things") | {"path": "things"}
    study = {
        "name": "s",
        "data_root": "../outside",
        "datasets": {"d": dataset},
        "systems": {"r": {"kind": "retrieval"}},
    }
    YAML().dump(study, write("study/params.yaml", ""))
    sh("captionlab sync", "study")
    commit("study")
    assert "'val': 7" in sh("dvc exp run split --temp -S datasets.d.val=7", "study")
    assert not Path("study/data/s").exists()
