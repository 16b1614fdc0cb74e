"""The last commit as users get it, in an environment of its own: `./run pytest -m slow -n 0`."""

import json
import os
import re
import sys
from pathlib import Path

import pytest
from helpers import ROOT, sh, write

from captionlab.data.recognise import recognise
from captionlab.data.scenes import draw_scenes

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    sh(f"{sys.executable} -m venv {folder}")
    return folder


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, environment, tmp_path_factory):
    pip, source = f"{environment}/bin/pip", f"git+{ROOT.as_uri()}"
    if request.param == "wheel":
        sh(f"{pip} wheel --no-deps {source}", wheels := tmp_path_factory.mktemp("wheels"))
        (source,) = wheels.glob("*.whl")
    sh(f"{pip} uninstall --yes captionlab && {pip} install {source}")
    return environment


@pytest.fixture(autouse=True)
def _only_that_environment(installed, monkeypatch):
    others = [folder for folder in os.environ["PATH"].split(os.pathsep) if folder != str(Path(sys.executable).parent)]
    monkeypatch.setenv("PATH", os.pathsep.join([f"{installed}/bin", *others]))
    monkeypatch.delenv("PYTHONPATH", raising=False)
    assert str(installed) in sh("python -c 'import captionlab; print(captionlab.__file__)'")


def test_the_demo_gives_the_committed_tables():
    sh("captionlab init study && cd study && captionlab plan && snakemake --cores all")
    made = Path("study/results/demo")
    sh(f"python {ROOT}/scripts/check_tables.py compare {ROOT}/results/demo/tables {made}/tables")
    assert "snakemake" in (made / "report.html").read_text()


def test_the_tutorial_runs_as_it_is_written():
    for name, domain in (("pets", "album"), ("maps", "chart")):
        draw_scenes(Path(".drawn", name), domain, {"train": 58, "val": 1, "test": 1}, domain)
        pictures, captions = recognise(Path(".drawn", name).resolve()).sample(60)
        for number, (picture, own) in enumerate(zip(pictures, captions, strict=True)):
            picture.save(write(f"{name}/{name}{number}.txt", "\n".join(own)).with_suffix(".jpg"))
    for command in re.findall(r"(?s)```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text()):
        sh(f"set -e\n{command}")
    said = json.loads(Path("captions.json").read_text())
    right = [caption in Path(name[:4], name).with_suffix(".txt").read_text().lower() for name, caption in said.items()]
    assert len(said) == 120 and all(said.values())
    assert sum(right[:60]) > 20 and sum(right[60:]) > 10
