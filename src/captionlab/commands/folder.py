"""A command's output folder: its study is written once, run to its end, and left for Snakemake and DVC."""

import gc
import io
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
lazy import torch

from captionlab.digests import value_digest
from captionlab.errors import CaptionlabError
from captionlab.files import read_json, read_text, remove, write_json, write_text
from captionlab.jobs.graph import Graph
from captionlab.jobs.layout import Layout
from captionlab.modelfiles import REMOTE_CODE
from captionlab.pipeline import locks
from captionlab.pipeline.dvcfile import check_study
from captionlab.pipeline.preflight import preflight
from captionlab.pipeline.runner import bring_up_to_date
from captionlab.pipeline.scaffold import require_git
from captionlab.pipeline.settings import PARAMS, load_study
from captionlab.pipeline.sync import sync_study
from captionlab.progress import log

COMMAND = Path(".command.json")  # The arguments that params.yaml was written from, and its digest then.
MOST_THREADS = 8


def _compute() -> dict[str, int]:
    return {"threads": min(os.process_cpu_count() or 1, MOST_THREADS), "gpus": int(torch.cuda.is_available())}


def _write(arguments: dict[str, Any], study: Callable[[], dict[str, Any]]) -> None:
    """The same arguments resume. Others write the study anew, unless that would undo the user's edits."""
    earlier = read_json(COMMAND) if COMMAND.exists() else {}
    if earlier and earlier["arguments"]["command"] != arguments["command"]:
        raise CaptionlabError(f"{Path.cwd()} is the output of `captionlab {earlier['arguments']['command']}`.")
    if "params" in earlier and PARAMS.exists():
        if earlier["arguments"] == arguments:
            log.info("Going on with the study in %s.", Path.cwd())
            return
        if earlier["params"] != value_digest(read_text(PARAMS)):
            raise CaptionlabError(
                f"{PARAMS.resolve()} has been edited, and other arguments would replace it. Edit it instead, or choose "
                "another folder."
            )
    elif not earlier:
        write_json(COMMAND, {"arguments": arguments})
    torch.set_num_threads((compute := _compute())["threads"])
    trust = {"trust_remote_code": True} if REMOTE_CODE.get() else {}
    YAML().dump(study() | trust | {"compute": compute}, text := io.StringIO())
    header = (
        f"# Written by `captionlab {arguments['command']}`. After an edit, run `captionlab sync` and `dvc repro`.\n"
    )
    write_text(draft := Path(".partial.params.yaml"), header + text.getvalue())
    preflight(Graph(Layout(load_study([draft]))).study)
    draft.replace(PARAMS)
    write_json(COMMAND, {"arguments": arguments, "params": value_digest(read_text(PARAMS))})


def _run() -> Graph:
    """In this one process, which spares each job its imports. The jobs' receipts then satisfy both tools."""
    subprocess.run(["git", "init", "--quiet"], check=True)
    sync_study()
    check_study()
    graph = Graph(Layout(load_study([PARAMS])))
    torch.set_num_threads(graph.study.compute.threads)
    with locks.hold(graph.study.name):
        jobs = graph.needed_for(graph.jobs["report"])
        for number, job in enumerate(jobs, 1):
            bring_up_to_date(job, f"{number}/{len(jobs)} ")
            gc.collect()
    if subprocess.run([sys.executable, "-m", "dvc", "commit", "--force", "--quiet"]).returncode:
        raise CaptionlabError(f"The study has run, but `dvc commit` failed in {Path.cwd()}.")
    return graph


def _link(name: Path, target: Path) -> None:
    if name.is_symlink():
        name.unlink()
    if name.exists():
        log.warning("%s is your own, and was left. The study's is %s.", name.resolve(), target.resolve())
    else:
        name.parent.mkdir(exist_ok=True)
        name.symlink_to(os.path.relpath(target, name.parent))


def run_command(
    folder: Path, arguments: dict[str, Any], study: Callable[[], dict[str, Any]], models: dict[str, str]
) -> Path:
    """`models` has the system that each link stands for. Returns the folder of results."""
    is_new = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
    if not is_new and not (folder / COMMAND).exists():
        raise CaptionlabError(f"{folder} exists, and is neither empty nor this command's output. Nothing was changed.")
    require_git()
    existed, folder = folder.exists(), folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    with chdir(folder):
        with locks.hold(arguments["command"], "command"):
            try:
                _write(arguments, study)
            except Exception:
                for path in (list(folder.iterdir()) if existed else [folder]) if is_new else ():
                    remove(path)
                raise
            results = _run().layout.results
        links = {"leaderboard.csv": "tables/leaderboard.csv", "report.html": "report.html"}
        for name, target in (links | {name: f"models/{system}" for name, system in models.items()}).items():
            _link(Path(name), results / target)
    return folder / results
