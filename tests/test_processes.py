"""Jobs under the conditions of a big run: several processes, and a full disk."""

import errno
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch
from helpers import ROOT, set_params, sh, vector_dataset, write
from safetensors.torch import load_file

from captionlab.cli import main
from captionlab.jobs import data


def test_two_processes_train_the_model_that_one_does():
    model = {"layers": 2, "width": 96, "heads": 4, "dropout": 0, "embedding": 32, "length": 7, "timesteps": 200}
    model |= {"epochs": 3, "batch_size": 15, "lr": 1e-3}  # Batches of 13 and 14 do not divide evenly.
    dataset = vector_dataset("vectors", 65)
    for count in (1, 2):
        study = {
            "name": "s",
            "datasets": {"d": dataset},
            "diffusion": {"model": model},
            "compute": {"processes": count},
        }
        write(f"{count}/params.yaml", study)
        jobs = ("split", "features-d-clip-held", "features-d-clip-0", "classifier")
        sh(" && ".join(f"captionlab job {job}" for job in jobs), str(count))
    one, two = (
        pd.read_csv(f"{count}/results/s/history/classifier.csv")[["train", "val"]].to_numpy() for count in (1, 2)
    )
    assert one[-1, 0] < one[0, 0]
    assert two == pytest.approx(one, abs=2e-5)
    # Adam scales up the rounding noise in gradients that are truly zero, such as the key bias's.
    weights = (
        {
            k: v
            for k, v in load_file(f"{n}/results/s/models/classifier/model.safetensors").items()
            if "key_value.bias" not in k
        }
        for n in (1, 2)
    )
    torch.testing.assert_close(*weights, atol=1e-4, rtol=0)


def test_a_full_disk_is_named_and_the_last_result_stays(monkeypatch, capsys):
    def draw(folder, *_):
        folder.mkdir()
        (folder / "half").write_text("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "environ", os.environ.copy())
    shutil.copy(ROOT / "params.yaml", ".")
    job = ["job", "scenes-album"]
    set_params(".", datasets={"album": {"pretrain": 1, "game": 1, "val": 1, "test": 1}})
    main(job)
    before = sorted(Path("data").rglob("*"))
    set_params(".", split_seed=1)
    monkeypatch.setattr(data, "draw_scenes", draw)
    with pytest.raises(SystemExit, match="1"):
        main(job)
    assert "The disk is full" in capsys.readouterr().err
    assert sorted(Path("data").rglob("*")) == before
