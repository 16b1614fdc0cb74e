"""Which edits rerun which jobs."""

import ast
import shutil
import sys
from pathlib import Path

import pytest
from helpers import ROOT, sh, write

from captionlab import code_digests
from captionlab.files import read_json

FINGERPRINTS = """
from captionlab.files import write_json
from captionlab.jobs.graph import Graph, Layout, Path
from captionlab.pipeline.settings import load_study
jobs = Graph(Layout(load_study([Path("params.yaml")]))).jobs
write_json(Path("fingerprints.json"), {name: job.fingerprint() for name, job in jobs.items()})
"""
GAMES = {"mhcg", "finetune", "mhcg_psi", "mhcg_tuned", "accept_all", "alone"}


def fingerprints(folder):
    sh(f"PYTHONPATH=src {sys.executable} fingerprints.py", folder)
    return read_json(folder / "fingerprints.json")


@pytest.fixture(scope="module")
def changed_by(tmp_path_factory):
    """The jobs of the demo whose fingerprints an edit changes."""
    folder = tmp_path_factory.mktemp("copy")
    shutil.copytree(ROOT / "src", folder / "src")
    shutil.copy(ROOT / "params.yaml", folder)
    write(folder / "fingerprints.py", FINGERPRINTS)
    before = fingerprints(folder)

    def changed(file, old, new):
        text = (path := folder / "src/captionlab" / file).read_text()
        assert old in text
        path.write_text(text.replace(old, new))
        after = fingerprints(folder)
        path.write_text(text)
        return {name for name in before if before[name] != after[name]}

    return changed


def trained(jobs):
    return {name for name in jobs if not name.startswith(("caption-", "score-", "sweep-"))}


def test_a_docstring_a_comment_and_an_annotation_rerun_nothing(changed_by):
    old = "def write_text(path: Path, text: str) -> None:\n"
    assert (
        changed_by("files.py", old, 'def write_text(path: Any,\n text: str) -> None:  # Note.\n    """New."""\n')
        == set()
    )


def test_the_size_of_batches_counts_wherever_it_is_used(changed_by):
    jobs = changed_by("progress.py", "min(start + size, count)", "min(start + size - 1, count)")
    assert {"texts-album-clip-all", "mhcg", "caption-test-classifier", "score-test-mhcg"} <= jobs
    assert "scenes-album" not in jobs


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("methods/game/loop.py", "clamp_max(0)", "clamp_max(1)", GAMES),
        ("methods/game/judges.py", "CENTRE_SAMPLE = 256", "CENTRE_SAMPLE = 25", {"mhcg_tuned", "alone"}),
        (
            "captioners/diffusion/masked.py",
            "class Masked(ParallelModel)",
            "class Masked(ParallelModel, object)",
            {"masked"},
        ),
        ("report/figures.py", "dpi=110", "dpi=100", {"figures"}),
        ("report/page.css", "{", "{ ", {"report"}),
        ("metrics/chair.py", "clip(1)", "clip(2)", set()),
    ],
)
def test_an_edit_retrains_only_what_runs_it(changed_by, file, old, new, expected):
    assert trained(changed_by(file, old, new)) == expected


def test_a_digest_is_the_same_on_a_python_that_adds_a_field(monkeypatch):
    code = "def f(a, *, b=1):\n    return f'{a!r}' + str([*b])"
    before, tree = code_digests._shape(ast.parse(code)), ast.parse(code)
    monkeypatch.setattr(ast.FunctionDef, "_fields", ("future", *reversed(ast.FunctionDef._fields)))
    tree.body[0].future = []
    assert code_digests._shape(tree) == before != code_digests._shape(ast.parse(code.replace("b=1", "b=0")))


def test_a_file_beside_a_plugin_is_followed_however_it_is_imported():
    write("helper.py", "def used(): return 1\ndef unused(): return 2\nclass Inner: pass\ndef late(): return 3\n")
    plugin = write("plugin.py", "import helper\ndef run():\n    from helper import late\n    return helper.used()\n")
    reached, waiting = set(), {(plugin.resolve(), "run")}
    while waiting:
        reached.add(place := waiting.pop())
        waiting |= code_digests._definition(*place)[1] - reached
    assert {name for file, name in reached if file == Path("helper.py").resolve() and name} == {"used", "late"}
