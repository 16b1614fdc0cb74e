"""Whole studies with real models, minutes each: `./run pytest -m slow -n 0`."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest
from helpers import ROOT, commit, set_params, sh

pytestmark = pytest.mark.slow


def tables(study):
    return {path.name: path.read_bytes() for path in Path(study, "results/demo/tables").iterdir()}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """The demo's tables from an ordinary Snakemake run. The checkout's own may come from other kernels."""
    sh("captionlab init . && snakemake --cores all", study := tmp_path_factory.mktemp("unbroken"))
    return tables(study)


def kill_midway(command, job):
    """SIGKILL the tool and all that it started, once the job has saved some progress."""
    # Without a shell between, so that `wait` reaps the tool: DVC takes an unreaped process for a live one.
    process = psutil.Popen(command.split(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    saved = Path(".captionlab/demo/checkpoints", job)
    while not any(p.stat().st_size > 20_000 for p in saved.rglob("[!.]*") if p.is_file()):
        assert process.poll() is None, f"{job} ended before it could be killed"
        time.sleep(0.05)
    for member in [process, *process.children(recursive=True)]:
        member.send_signal(signal.SIGKILL)
    process.wait()
    assert not Path(f"data/demo/receipts/{job}.json").exists()


def test_killed_runs_of_both_tools_give_the_unbroken_tables_and_survive_a_clone(unbroken, tmp_path, monkeypatch):
    monkeypatch.setenv("CAPTIONLAB_CACHE", str(tmp_path / ".captionlab/cache"))  # So that it has pictures to encode.
    sh("captionlab init .")
    set_params(".", compute={"checkpoint_seconds": 1})
    jobs = ["features-album-clip-0", "features-shop-clip-0", "pretrain-album", "pretrain-shop"]
    jobs += ["mhcg", "finetune", "classifier", "classifier_free"]
    for number, job in enumerate(jobs):
        command = f"dvc repro {job}" if number % 2 else f"snakemake --cores 2 data/demo/receipts/{job}.json"
        kill_midway(command, job)
        assert f"{job}: resuming" in sh(command)
    sh("dvc repro")
    assert tables(".") == unbroken
    assert "cider" in sh("dvc metrics show")
    assert "index.html" in sh("dvc plots show")

    remote = tmp_path.with_name("remote")
    sh(f"dvc remote add -d store {remote}")
    commit(".")
    sh("dvc push")
    for tool in ("snakemake --cores 2", "dvc repro"):
        clone = tmp_path.with_name(tool.split()[0])
        sh(f"git clone -q . {clone}")
        assert ": started" not in sh(f"dvc pull && {tool}", clone)
        assert tables(clone) == unbroken

    said = sh("captionlab caption results/demo/models/mhcg-album data/demo/scenes/album/test-0000.png --json 2>log")
    assert "cat" in json.loads(said)["test-0000.png"]


@pytest.mark.skipif(not shutil.which("slurmctld") or os.geteuid(), reason="needs Slurm's packages, and root")
def test_the_demo_through_slurm(unbroken, tmp_path_factory):
    cluster = tmp_path_factory.mktemp("slurm")
    sh("captionlab init .")
    try:
        sh(f"{ROOT}/scripts/local-slurm start {cluster}")
        options = "--slurm-no-account --slurm-status-command squeue --slurm-init-seconds-before-status-checks 5"
        sh(f"snakemake --workflow-profile slurm {options}")
        states = sh("squeue --noheader --states all --format %T").split()
    finally:
        sh(f"{ROOT}/scripts/local-slurm stop {cluster}")
    assert states == ["COMPLETED"] * len(list(Path("data/demo/receipts").iterdir()))
    assert tables(".") == unbroken
