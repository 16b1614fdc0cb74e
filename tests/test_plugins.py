"""docs/plugins.md's examples, as a study outside the checkout."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from helpers import ROOT, set_params, sh, write

pytestmark = pytest.mark.study

PAGE = (ROOT / "docs/plugins.md").read_text()
MORE = """
from captionlab import Format, Method, Section, register

@register("piped")
class Piped(Format):
    class Settings(Section):
        separator: str

    @classmethod
    def items(cls, folder, settings):
        for line in (folder / "list.txt").read_text().splitlines():
            file, caption = line.split(settings.separator)
            yield {"id": file, "file": file, "captions": [caption]}

@register("first_agent")
class FirstAgent(Method):
    @classmethod
    def build(cls, settings, models):
        return models[0]
"""


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")
    for _, name, text in re.findall(r"(?s)```(python|yaml)\n# (\S+)\n(.*?)```", PAGE):
        write(folder / name, text)
    sh("captionlab sync && snakemake --cores 2", folder)
    return folder


@pytest.fixture
def study(template, tmp_path, monkeypatch):
    shutil.copytree(template, tmp_path / "study", symlinks=True)
    monkeypatch.chdir(tmp_path / "study")


def edit(file, old, new):
    assert old in (text := Path(file).read_text())
    write(file, text.replace(old, new))


def would_run():
    """The jobs whose own receipts no longer hold."""
    output = sh("snakemake -n")
    return set(re.findall(r"markers/([\w.-]+)/stale", output))


def test_the_captioner_the_judge_and_the_metric_make_their_rows(study):
    board = pd.read_csv("results/mine/tables/leaderboard.csv").set_index(["system", "dataset", "split", "metric"])
    assert set(board.index.unique("system")) == {"colour", "a", "b", "fused-album", "fused-shop"}
    said = pd.read_parquet("results/mine/scores/test-colour.parquet")["caption"]
    share = said.str.split().map(lambda words: len(words) > 4).mean()
    assert board.loc["colour", "album", "test", "long_captions"]["value"] == pytest.approx(share, abs=1e-5)
    references = pd.read_parquet("data/mine/manifests/album.parquet").query("role == 'test'")["captions"]
    colours = "red|blue|green|purple|black"
    same = [
        re.findall(colours, ours) == re.findall(colours, theirs[0])
        for ours, theirs in zip(said, references, strict=True)
    ]
    assert sum(same) / len(same) > 0.4  # Chance is a fifth.
    assert 0 < pd.read_csv("results/mine/history/fused.csv")["acceptance"].min() < 1


def test_editing_a_plugin_reruns_just_its_rows(study):
    edit("brevity.py", "0.01 *", "0.02 *")
    assert would_run() == {"fused"}
    edit("brevity.py", "0.02 *", "0.01 *")
    edit("colour.py", "argmin", "argmax")
    assert would_run() == {"colour", "caption-test-colour", "caption-val-colour"}
    edit("colour.py", "argmax", "argmin")
    edit("long_captions.py", " > self", " >= self")
    assert {job.partition("-")[0] for job in would_run()} == {"score", "tables"}


def test_the_commands_take_plugins(study):
    command = "captionlab caption results/mine/models/colour data/mine/scenes/album/test-0000.png --json"
    assert "Name the plug-in" in sh(command, check=False)
    said = json.loads(sh(f"{command} --plugin colour.py | tee said.json"))
    assert said == {
        "test-0000.png": json.loads(Path("results/mine/captions/colour/album.test.json").read_text())["test-0000.png"]
    }
    scoring = "--references said.json --plugin long_captions.py --metrics long_captions --long-words 1 --json 2>log"
    assert json.loads(sh(f"captionlab score said.json {scoring}")) == {"said": {"long_captions": 1}}


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("colour.py", "import json", "import jsno", "colour.py, line 1: ModuleNotFoundError"),
        ("colour.py", 'register("colour")', 'register("retrieval")', "'retrieval' is already in"),
        ("long_captions.py", "in corpus.captions]", "in corpus.captions[1:]]", "must give a number for each"),
    ],
)
def test_a_faulty_plugin_is_named(study, file, old, new, message):
    edit(file, old, new)
    output = sh("captionlab job score-val-colour", check=False)
    assert message in output and "Traceback" not in output


def test_a_format_and_a_method_register_in_the_same_way(study):
    listed = [f"{path.name}|{path.stem} here" for path in sorted(Path("data/mine/scenes/shop").glob("*.png"))]
    shutil.copytree("data/mine/scenes/shop", "data/sources/own")
    write("data/sources/own/list.txt", "\n".join(listed))
    write("more.py", MORE)
    datasets = {"own": {"format": "piped", "path": "own", "separator": "|", "val": 2, "test": 2}}
    set_params(".", plugins=["colour.py", "brevity.py", "long_captions.py", "more.py"])
    set_params(".", systems={"first": {"kind": "first_agent", "needs": ["a", "b"]}})
    sh("snakemake --cores 2 results/mine/scores/validation-first.parquet")
    first, own = (pd.read_parquet(f"results/mine/scores/validation-{name}.parquet") for name in ("first", "a"))
    assert first.query("dataset == 'album'")["caption"].tolist() == own["caption"].tolist()

    write(
        "params.yaml",
        {
            "name": "other",
            "plugins": ["more.py"],
            "datasets": {"own": datasets["own"]},
            "systems": {"a": {"kind": "retrieval"}},
        },
    )
    sh("captionlab job split")
    manifest = pd.read_parquet("data/other/manifests/own.parquet")
    assert sorted(f"{row.id}|{row.captions[0]}" for row in manifest.itertuples()) == listed
