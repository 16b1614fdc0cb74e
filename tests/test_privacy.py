"""Nothing of a user's pictures reaches git, and nothing of theirs is overwritten."""

import os
import stat
from pathlib import Path

import pytest
import torch
from helpers import commit, sh, tiny_agent, write

from captionlab import AgentLearner, CaptionlabError
from captionlab.cli import main
from captionlab.training.checkpoints import Checkpoint

PRIVATE = ["results/demo/report.html", "photos/a.JPG", "b.heic", "shards/0.tar.gz", "logs/demo/split.log"]
SHARED = ["results/demo/figures/training.png", "results/demo/tables/fusion.csv"]


def test_a_new_study_commits_no_picture_and_no_path_and_sync_mends_an_old_one(tmp_path):
    sh("captionlab init .")
    for name in PRIVATE + SHARED:
        write(name, "x")
    commit(".")
    assert {*sh("git ls-files").split()} & {*PRIVATE, *SHARED} == {*SHARED}
    assert sh(f"git grep -l -F -e {tmp_path}", check=False) == ""

    write(".gitignore", "/results/*/report.html\n!/results/demo/report.html\n/my-notes\n")
    sh("git add results/demo/report.html && git commit -qam 'an older study'")
    write("my-notes", "x")
    assert "git filter-repo" in sh("captionlab sync")
    commit(".")
    assert {*sh("git ls-files").split()} & {*PRIVATE, *SHARED, "my-notes"} == {*SHARED}
    assert Path("results/demo/report.html").read_text() == "x"


@pytest.mark.parametrize("name", ["scores.csv", "per_image.csv", "comparisons.csv"])
def test_score_replaces_its_own_output_and_no_other_file(name, capsys):
    command = ["score", "mine.json", "--references", "mine.json", "--metrics", "length", "--output", "."]
    for caption in ("a cat", "a dog"):
        write("mine.json", {1: caption})
        main(command)
    assert "a dog" in Path("per_image.csv").read_text()
    write(name, "player,points\n")
    with pytest.raises(SystemExit, match="1"):
        main(command)
    assert f"{name} is not one that `score` wrote" in capsys.readouterr().err
    assert Path(name).read_text() == "player,points\n"


def test_saving_replaces_a_model_of_ours_and_no_other_file():
    tiny_agent()
    learner = AgentLearner("agent0")
    write("theirs/config.json", {"model_type": "gpt2"})
    with pytest.raises(CaptionlabError, match="config.json is not part of a captionlab model"):
        learner.save("theirs")
    assert [path.read_text() for path in Path("theirs").iterdir()] == ['{"model_type": "gpt2"}']
    note = write("ours/notes.txt", "mine")
    for _ in range(2):
        learner.save("ours")
    assert note.read_text() == "mine"
    assert Path("ours/model.safetensors").read_bytes() == Path("agent0/model.safetensors").read_bytes()


@pytest.mark.parametrize(("umask", "mode"), [(0o002, 0o664), (0o077, 0o600)])
def test_weights_follow_the_umask(umask, mode):
    before = os.umask(umask)
    try:
        tiny_agent()
        Checkpoint(Path("last.safetensors"), 0).save({"model": {"weight": torch.ones(1)}}, {})
    finally:
        os.umask(before)
    assert {stat.S_IMODE(path.stat().st_mode) for path in Path().rglob("*.safetensors")} == {mode}
