"""Jobs under the conditions of a big run: several processes, and a full disk."""

import errno
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import ROOT, set_params, sh
from safetensors.torch import load_file
from test_datasets import VECTORS, split, write_vectors

from captionlab.cli import main
from captionlab.stages import scenes


def test_two_processes_train_the_model_that_one_does():
    write_vectors(vectors := np.random.default_rng(0).normal(size=(45, 8)))
    split(**VECTORS, val=4)
    np.save("features.npy", vectors)
    shutil.copy(ROOT / "params.yaml", ".")
    for count in (1, 2):  # Batches of 13 and 14 do not divide evenly.
        set_params(".", compute={"processes": count}, diffusion={"model": {"epochs": 3, "batch_size": 15, "lr": 1e-3}})
        inputs, outputs = "manifest=manifest.parquet features=features.npy", f"model={count} history={count}.csv"
        sh(f"captionlab job train_diffusion --wildcards system=classifier --inputs {inputs} --outputs {outputs}")
    one, two = (pd.read_csv(f"{count}.csv")[["train", "val"]].to_numpy() for count in (1, 2))
    assert one[-1, 0] < one[0, 0]
    assert two == pytest.approx(one, abs=2e-5)
    # Adam scales up the rounding noise in gradients that are truly zero, such as the key bias's.
    weights = (
        {k: v for k, v in load_file(f"{n}/model.safetensors").items() if "key_value.bias" not in k} for n in (1, 2)
    )
    torch.testing.assert_close(*weights, atol=1e-4, rtol=0)


def test_a_full_disk_is_named_and_the_last_result_stays(monkeypatch, capsys):
    def draw(folder, *_):
        folder.mkdir()
        (folder / "half").write_text("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "environ", os.environ.copy())
    shutil.copy(ROOT / "params.yaml", ".")
    job = ["job", "scenes", "--wildcards", "dataset=album", "--outputs", "scenes=out/album"]
    set_params(".", datasets={"album": {"pretrain": 1, "game": 1, "val": 1, "test": 1}})
    main(job)
    before = sorted(Path("out").rglob("*"))
    set_params(".", split_seed=1)
    monkeypatch.setattr(scenes, "draw_scenes", draw)
    with pytest.raises(SystemExit, match="1"):
        main(job)
    assert "The disk is full" in capsys.readouterr().err
    assert sorted(Path("out").rglob("*")) == before
