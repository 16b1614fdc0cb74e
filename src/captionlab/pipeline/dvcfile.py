"""dvc.yaml, exported from the Snakemake rules so that there is only one graph."""

import io
import os
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from captionlab.config import Study
from captionlab.errors import CaptionlabError
from captionlab.files import atomic, read_text, write_text
from captionlab.pipeline import locks
from captionlab.pipeline.job import Job
from captionlab.pipeline.preflight import preflight
from captionlab.pipeline.privacy import keep_out_of_git
from captionlab.pipeline.settings import PARAMS, load_study, read_yaml
from captionlab.pipeline.wiring import GRAPH_ONLY

DVC_FILE = Path("dvc.yaml")
HEADER = "# Written by `captionlab sync` from the Snakemake rules and params.yaml. Do not edit.\n"


def _snakemake_jobs() -> list[Any]:
    from snakemake.api import SnakemakeApi
    from snakemake.settings.enums import Quietness
    from snakemake.settings.types import OutputSettings, ResourceSettings

    os.environ[GRAPH_ONLY] = "1"
    with SnakemakeApi(OutputSettings(quiet={Quietness.ALL})) as api:
        workflow_api = api.workflow(ResourceSettings(cores=1), snakefile=Path("Snakefile"))
        workflow_api.dag()
        workflow = workflow_api._workflow
        workflow._prepare_dag(forceall=True, ignore_incomplete=True, lock_warn_only=True)
        workflow._build_dag()
        return [(job, job.shellcmd) for job in workflow.dag.jobs if job.shellcmd]


def _export(study: Study) -> tuple[dict[str, Any], list[Job]]:
    results, fingerprints = f"results/{study.name}", f"data/{study.name}/fingerprints"

    def kept(path: str) -> dict[str, Any]:
        """A job decides whether its old outputs hold, so DVC must not delete them. Git keeps the small ones."""
        large = (f"{results}/models", f"{results}/captions", f"{results}/report.html")
        in_git = path.startswith(results) and not path.startswith(large)
        return {path: {"persist": True} | ({"cache": False} if in_git else {})}

    check = {"cmd": "captionlab check", "params": [{str(PARAMS): None}], "outs": [fingerprints], "always_changed": True}
    stages, jobs = {}, []
    for exported, command in _snakemake_jobs():
        jobs.append(job := Job(command.split()[2], study, dict(exported.wildcards.items())))
        inputs = [str(path) for path in exported.input if path.startswith(("data/", "results/"))]
        stages[job.name.replace(".", "-")] = {
            "cmd": command.strip(),
            "deps": [f"{fingerprints}/{job.name}", *dict.fromkeys(inputs)],
            "outs": [kept(str(path)) for path in exported.output],
        }
    plots = [
        {f"{results}/tables/likelihood.csv": {"x": "round", "y": "value", "template": "scatter"}},
        {f"{results}/tables/acceptance.csv": {"x": "round", "y": "value", "template": "scatter"}},
        f"{results}/figures",
    ]
    stages = {"check": check} | dict(sorted(stages.items()))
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
            "dvc.yaml does not match the rules and params.yaml: the study's name, seeds, datasets, encoders, "
            "shards, targets, methods, ablations or outside systems have changed. "
            "Run `captionlab sync`, then run again."
        )
    with atomic(Path("data", study.name, "fingerprints")) as folder:
        folder.mkdir()
        for job in jobs:
            (folder / job.name).write_text(job.fingerprint())
    lock.release()
