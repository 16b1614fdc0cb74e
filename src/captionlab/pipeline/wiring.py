"""What rules.smk needs to make a Snakemake rule of each job."""

import os
import shlex
import shutil
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from captionlab.digests import value_digest
from captionlab.errors import CaptionlabError, explain
from captionlab.files import STATE, write_text
from captionlab.jobs.graph import Graph
from captionlab.jobs.job import Job
from captionlab.jobs.layout import Layout
from captionlab.pipeline import locks
from captionlab.pipeline.handover import DRIVER_VARIABLE
from captionlab.pipeline.preflight import preflight
from captionlab.pipeline.privacy import keep_out_of_git
from captionlab.pipeline.runner import SETTINGS_VARIABLE
from captionlab.pipeline.settings import PARAMS, load_study

RULES = str(Path(__file__).with_name("rules.smk"))


def _stop(error: Exception) -> None:
    """Snakemake would bury the message in a traceback."""
    sys.exit(f"error: {explain(error) or ''.join(traceback.format_exception(error))}")


class Wiring:
    def __init__(self, workflow: Any) -> None:
        self.main = workflow.is_main_process
        given = workflow.config_settings
        files = [PARAMS, *map(Path, given.configfiles or ())]
        try:
            self.study = study = load_study(files, dict(given.config or {}))
            # Snakemake tells a workflow its targets only once the rules are read, and the tables' files depend on them.
            self.graph = Graph(Layout(study), asked=sys.argv[1:])
            if self.main:
                preflight(study)
        except (CaptionlabError, OSError) as error:
            _stop(error)
        self.settings_file = STATE / study.name / f"settings-{value_digest(study)}.json"
        programs = shlex.quote(str(Path(sys.executable).parent))
        self.shell_prefix = f'export PATH={programs}:"$PATH" {SETTINGS_VARIABLE}={self.settings_file}; '
        if self.main:  # A cluster's node starts Snakemake again for one job, and has no use for a fork server.
            self.shell_prefix += f"export {DRIVER_VARIABLE}={os.getpid()}; "

    def start(self) -> None:
        """Called once, before the first job."""
        try:
            self.lock = locks.hold(self.study.name)
            write_text(self.settings_file, self.study.model_dump_json())
            keep_out_of_git()
        except (CaptionlabError, OSError) as error:
            _stop(error)
        for tree in ("data", "results"):  # Left by a killed run, these would stop Snakemake from making new ones.
            shutil.rmtree(Path(".snakemake/backups", tree, self.study.name), ignore_errors=True)

    def inputs(self, job: Job) -> Callable[[Any], list[str]]:
        """The job's inputs, and a marker that is newer than any output when its receipt no longer holds."""

        def paths(wildcards: Any) -> list[str]:
            try:
                inputs = list(map(str, job.inputs()))
                if not self.main or job.is_current():
                    return inputs
            except Exception as error:  # Snakemake would drop the rule, and take its old outputs as they are.
                _stop(error)
            # In a folder of its own: Snakemake lists a folder once, and would miss a marker made after that.
            marker = STATE / self.study.name / "markers" / job.name / "stale"
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.write_text(str(time.time_ns()))  # Snakemake overlooks a newer file whose content it has seen.
            return [*inputs, str(marker)]

        return paths

    def threads(self, job: Job) -> int:
        return self.study.compute.threads * job.processes if job.runs_network or job.name == "split" else 1

    def resources(self, job: Job) -> dict[str, int]:
        compute = self.study.compute
        gpus = {"gpu": job.processes} if compute.gpus and job.runs_network else {}
        return {"mem_mb": compute.memory_mb, "runtime": compute.minutes, "nodes": 1} | gpus
