"""`train` and `fuse` from an empty folder, and a transformers model as an agent of a study."""

import json
import signal
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from helpers import COMPACT, set_params, sh, write
from tiny_models import tiny_vlm

from captionlab import Captioner
from captionlab.cli import main
from captionlab.data.scenes import draw_scenes
from captionlab.digests import path_digest
from captionlab.jobs.graph import Graph
from captionlab.jobs.layout import Layout
from captionlab.pipeline.runner import bring_up_to_date
from captionlab.pipeline.settings import load_study


def run(command):
    main(command.split())


@pytest.mark.slow
def test_two_folders_become_one_model_that_captions_both(capsys):
    for domain in ("album", "chart"):
        draw_scenes(Path(domain), domain, {"train": 50, "val": 6, "test": 12}, domain)
    with subprocess.Popen(
        ["captionlab", "train", "album", "--output", "a", "--minutes", "0.05"], stderr=subprocess.PIPE
    ) as first:
        next(line for line in first.stderr if b" compact: started" in line)
        first.send_signal(signal.SIGKILL)
    settings = Path("a/params.yaml").read_text()
    run("train album --output a --minutes 0.05")
    assert Path("a/params.yaml").read_text() == settings and "up to date" in Path("a/logs/train/split.log").read_text()
    run("train chart --output b --minutes 0.05")
    board = pd.read_csv("a/leaderboard.csv").query("split == 'val' and metric == 'cider'").set_index("system")["value"]
    assert path_digest(Path("a/best")) == path_digest(Path("a/results/train/models", board.idxmax()))

    given = [Path("a/best"), Path("b/results/train/models/consensus")]
    before = path_digest(*given)
    run(f"fuse a/best b={given[1]} --images . --output f --test album --test chart")
    changes = pd.read_csv("f/results/fuse/tables/changes.csv").set_index(["system", "dataset"])
    assert (
        changes.loc["fused-a", "chart_test"]["verdict"] == changes.loc["fused-b", "album_test"]["verdict"] == "better"
    )
    assert (changes["after"] > 0.5 * changes["before"]).all() and path_digest(*given) == before
    page, fell = Path("f/report.html").read_text(), changes.query("value < 0").index
    assert page.count("got worse on") == len(fell) and "CIDEr before and after" in capsys.readouterr().out
    assert len(Captioner("f/models/a").caption([next(Path("chart").rglob("*.png"))])) == 1
    assert sh("dvc repro", "f").count("Running stage") == 1  # Its check.

    set_params("f", split_seed=1)
    with pytest.raises(SystemExit):
        run("fuse a/best b/best --images album --output f")
    assert "has been edited" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train absent --output out", "absent is missing"),
        ("train few --output out", "at least 10 are needed"),
        ("train few --output few", "neither empty nor"),
        ("train few --output out --minutes 0", "above zero"),
        ("train few --output out --base few", "not a captionlab model"),
        ("fuse llava --images few --output out", "two models or more"),
        ("fuse llava llava --images few --output out", "given twice"),
        ("fuse a=llava b=llava --images few --output llava/out", "would change the model"),
        ("fuse a=llava b=llava --images few --known c=few --output out", "'c' is not among the models"),
    ],
)
def test_a_command_that_cannot_work_says_why_and_leaves_nothing(command, message, capsys):
    draw_scenes(Path("few"), "album", {"train": 3, "val": 1, "test": 1}, "few")
    tiny_vlm()
    before = sorted(Path().rglob("*"))
    with pytest.raises(SystemExit):
        run(command)
    assert message in capsys.readouterr().err and sorted(Path().rglob("*")) == before


@pytest.mark.study
def test_a_transformers_model_plays_every_game_beside_a_compact_agent():
    sizes = {"format": "scenes", "pretrain": 12, "game": 4, "val": 2, "test": 2}
    compact = {"adapter": {"epochs": 1}, "decoder": COMPACT | {"epochs": 2, "lr": 1e-2, "max_tokens": 6}}
    study = {
        "name": "s",
        "datasets": {domain: sizes | {"domain": domain} for domain in ("album", "shop")},
        "agents": {"album": {"kind": "pretrained", "model": tiny_vlm("git"), "max_tokens": 6}, "shop": compact},
        "game": {"rounds": 1, "epochs": 1, "decoder_lr": 1e-2, "monitored": 4},
        "fusion": {"tuned": {"rounds": 1, "proposals": 2, "examples": 2}},
    }
    graph = Graph(Layout(load_study([write("params.yaml", study)])), ["fusion_comparison"])
    assert "mhcg_tuned" in graph.jobs and "twins" not in graph.jobs
    methods = ("pretrain", "finetune", "mhcg", "mhcg_tuned")
    for job in graph.needed_for(*(graph.jobs[f"caption-test-{method}"] for method in methods)):
        bring_up_to_date(job)
    for agent in ("album", "shop"):
        weights = {path_digest(Path(f"results/s/models/{method}-{agent}/model.safetensors")) for method in methods}
        assert len(weights - {None}) == len(methods)
    assert len(json.loads(Path("results/s/captions/mhcg-album/shop.test.json").read_text())) == 2
    assert "Fused with shop by `mhcg`" in Path("results/s/models/mhcg-album/README.md").read_text()


def test_two_files_of_one_name_are_scored_under_their_paths(capsys):
    for name, caption in (
        ("a/test", "a cat"),
        ("b/test", "one black dog"),
        ("b/other", "cat"),
        ("references", "a cat"),
    ):
        write(f"{name}.json", {"1.jpg": caption})
    run("score a/test.json b/test.json b/other.json --references references.json --metrics length --json")
    assert json.loads(capsys.readouterr().out) == {
        "a/test.json": {"length": 2},
        "b/test.json": {"length": 3},
        "other": {"length": 1},
    }
