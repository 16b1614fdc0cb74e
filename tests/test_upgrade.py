"""`captionlab sync` on a study of format 1's release. `format1/` has its Snakefile, and some of its demo's scores."""

import hashlib
import html
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from helpers import ROOT, set_params, sh, write

from captionlab.pipeline.settings import load_study

OLD, SCORES = ROOT / "tests/format1", Path("results/demo/scores")
MY_RULE = (
    'rule mine:\n    output:\n        RESULTS + "/mine.txt",\n    shell:\n        "echo {study.name} > {output}"\n'
)


@pytest.fixture
def study():
    shutil.copy(ROOT / "params.yaml", ".")
    shutil.copytree(OLD / "scores", SCORES)
    shutil.copy(OLD / "Snakefile.txt", "Snakefile")
    write("workflow/rules/features.smk", (OLD / "features.smk.txt").read_text())


def test_sync_keeps_the_users_rules_and_edited_files_and_removes_ours(study):
    edited = Path("Snakefile").read_text().replace("rules.report.output.page,", 'rules.report.output.page, "extra",')
    write("Snakefile", f"{edited}\n\n{MY_RULE}")
    profile, rules = (
        write("workflow/profiles/slurm/config.yaml", "jobs: 3\n"),
        write("workflow/rules/data.smk", "# mine"),
    )
    assert "Run `captionlab sync`" in sh("snakemake -n", check=False)
    output = sh("captionlab sync")
    assert "data.smk is no longer read" in output and "`rule all:` is now a comment" in output
    assert (profile.read_text(), list(rules.parent.iterdir())) == ("jobs: 3\n", [rules])
    upgraded = Path("Snakefile").read_text()
    assert '"extra",' in upgraded and "onstart" not in upgraded
    sh("captionlab sync && snakemake --cores 1 mine")
    assert (Path("results/demo/mine.txt").read_text(), Path("Snakefile").read_text()) == ("demo\n", upgraded)


def test_every_stored_score_is_kept_under_its_identity(study):
    sh("captionlab sync")
    new = pd.concat(pd.read_parquet(path).assign(file=path.stem) for path in SCORES.iterdir())
    for path in (OLD / "scores").iterdir():
        old = pd.read_parquet(path)
        split = "val" if path.stem.startswith("validation") else "test"
        keys = ["method", "agent"] if "agent" in old else ["system"]
        both = old.merge(new[new["split"] == split], "left", [*keys, "dataset", "image"], suffixes=("", "_new"))
        for column in old.columns.difference([*keys, "system", "dataset", "image"]):
            assert both[column].map(str).tolist() == both[f"{column}_new"].map(str).tolist()
        assert Path(".captionlab/demo/before-upgrade/scores", path.name).read_bytes() == path.read_bytes()
    assert len(new) == sum(len(pd.read_parquet(path)) for path in (OLD / "scores").iterdir())
    assert set(new.query("file == 'validation-pretrain'")["system"]) == {"pretrain-album", "pretrain-shop"}


def old_digest(path):
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    contents = [[file.relative_to(path).as_posix(), hashlib.sha256(file.read_bytes()).hexdigest()] for file in files]
    return hashlib.sha256(json.dumps(contents, separators=(",", ":")).encode()).hexdigest()[:24]


def old_job(name, inputs, outputs):
    files = {"inputs": inputs, "outputs": outputs}
    digests = {side: {str(path): old_digest(Path(path)) for path in paths} for side, paths in files.items()}
    write(f"data/demo/receipts/{name}.json", {"fingerprint": "", "wiring": "", "seconds": 1, "peak_mb": 1} | digests)


@pytest.mark.parametrize("since", [None, "retrained", "settings"])
def test_a_model_is_kept_if_it_is_the_one_that_the_report_shows(study, since):
    data = [write("data/demo/manifests/album.parquet", "x")]
    old_job("split", [], data)
    data += [write(f"data/demo/features/clip/album.{part}.npy", "x") for part in ("held", 0)]
    old_job("features", data[:1], data[1:])
    weights, model = write("results/demo/models/classifier/model.safetensors", "x"), "results/demo/models/classifier"
    old_job("train_diffusion-classifier", data, [model, write("results/demo/history/classifier.csv", "x")])
    ablations = {"short": {"change": {"rounds": 1}}, "mute": {"base": "short", "change": {"stories": 0}}}
    values = load_study([Path("params.yaml")], {"fusion": {"ablations": ablations}}).model_dump(mode="json")
    settings = html.escape(json.dumps(values, sort_keys=True))
    old_job(
        "report", [model], [write("results/demo/report.html", f"<summary>All settings</summary><pre>{settings}</pre>")]
    )
    if since == "retrained":
        write(weights, "with --config")
        old_job("train_diffusion-classifier", data, [model])
    elif since == "settings":
        set_params(".", diffusion={"model": {"epochs": 1}})
    sh("captionlab sync")
    assert ("up to date" in sh("captionlab job classifier", check=since is None)) == (since is None)
