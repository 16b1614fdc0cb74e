"""dvc.yaml, exported from the graph that Snakemake's rules come from."""

import io
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from captionlab.errors import CaptionlabError
from captionlab.files import atomic, read_text, write_text
from captionlab.jobs.graph import Graph
from captionlab.jobs.job import Job
from captionlab.jobs.layout import Layout
from captionlab.pipeline import locks
from captionlab.pipeline.preflight import preflight
from captionlab.pipeline.privacy import keep_out_of_git
from captionlab.pipeline.settings import PARAMS, load_study, read_yaml
from captionlab.study.settings import Study

DVC_FILE = Path("dvc.yaml")
HEADER = "# Written by `captionlab sync` from params.yaml. Do not edit.\n"


def _export(study: Study) -> tuple[dict[str, Any], list[Job]]:
    results, fingerprints = f"results/{study.name}", f"data/{study.name}/fingerprints"

    def kept(path: str) -> dict[str, Any]:
        """A job decides whether its old outputs hold, so DVC must not delete them. Git keeps the small ones."""
        large = (f"{results}/models", f"{results}/captions", f"{results}/report.html")
        in_git = path.startswith(results) and not path.startswith(large)
        return {path: {"persist": True} | ({"cache": False} if in_git else {})}

    check = {"cmd": "captionlab check", "params": [{str(PARAMS): None}], "outs": [fingerprints], "always_changed": True}
    graph = Graph(Layout(study))
    jobs, stages = graph.needed_for(graph.jobs["report"]), {"check": check}
    for job in jobs:
        stages[job.name.replace(".", "-")] = {
            "cmd": f"captionlab job {job.name}",
            "deps": [f"{fingerprints}/{job.name}", *dict.fromkeys(path.as_posix() for path in job.inputs())],
            "outs": [kept(path.as_posix()) for path in (*job.outputs(), job.receipt)],
        }
    curves = [f"{results}/tables/{name}.csv" for name in ("likelihood", "acceptance") if study.has_game]
    plots: list[Any] = [{curve: {"x": "round", "y": "value", "template": "scatter"}} for curve in curves]
    if "figures" in graph.jobs:
        plots.append(f"{results}/figures")
    return {"stages": stages, "metrics": [f"{results}/metrics.json"], "plots": plots}, jobs


def write_dvc_file() -> None:
    if DVC_FILE.exists() and not read_text(DVC_FILE).startswith(HEADER[:30]):
        raise CaptionlabError(f"{DVC_FILE} was not written by captionlab. Move it aside; nothing was changed.")
    yaml, text = YAML(), io.StringIO()
    yaml.width = 10_000
    yaml.dump(_export(load_study([PARAMS]))[0], text)
    write_text(DVC_FILE, HEADER + text.getvalue())


def check_study() -> None:
    """DVC's first stage. Each later one depends on its job's fingerprint, so DVC sees settings, code and user data."""
    study = load_study([PARAMS])
    lock = locks.hold(study.name)
    preflight(study)
    keep_out_of_git()
    graph, jobs = _export(study)
    if not DVC_FILE.exists() or graph != read_yaml(DVC_FILE):
        raise CaptionlabError(
            "dvc.yaml does not match params.yaml and this release: the study has other jobs or files now. "
            "Run `captionlab sync`, then run again."
        )
    with atomic(Path("data", study.name, "fingerprints")) as folder:
        folder.mkdir()
        for job in jobs:
            (folder / job.name).write_text(job.fingerprint())
    lock.release()
