"""What the Snakefile's rules share."""

import os
import shlex
import shutil
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from captionlab.errors import CaptionlabError, explain
from captionlab.files import STATE, write_text
from captionlab.pipeline import locks
from captionlab.pipeline.digests import value_digest
from captionlab.pipeline.job import Job, job_name, wiring_digest
from captionlab.pipeline.preflight import preflight
from captionlab.pipeline.privacy import keep_out_of_git
from captionlab.pipeline.runner import SETTINGS_VARIABLE
from captionlab.pipeline.settings import PARAMS, load_study
from captionlab.pipeline.stages import seed_suffix

GRAPH_ONLY = "CAPTIONLAB_GRAPH_ONLY"  # Set while dvc.yaml is exported, which needs no data and no receipts.


def _stop(error: Exception) -> None:
    """Snakemake would bury the message in a traceback."""
    sys.exit(f"error: {explain(error) or ''.join(traceback.format_exception(error))}")


class Wiring:
    def __init__(self, workflow: Any) -> None:
        self.workflow = workflow
        self.main = workflow.is_main_process and GRAPH_ONLY not in os.environ
        given = workflow.config_settings
        files = [PARAMS, *map(Path, given.configfiles or ())]
        try:
            self.study = study = load_study(files, dict(given.config or {}))
            if self.main:
                preflight(study)
        except (CaptionlabError, OSError) as error:
            _stop(error)
        self.seeds = [seed_suffix(seed) for seed in study.seeds]
        self.settings_file = STATE / study.name / f"settings-{value_digest(study)}.json"
        programs = shlex.quote(str(Path(sys.executable).parent))
        self.shell_prefix = f'export PATH={programs}:"$PATH" {SETTINGS_VARIABLE}={self.settings_file}; '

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

    def stale(self, stage: str) -> Callable[[Any], list[str]]:
        """An input that is newer than any output when the job's receipt no longer holds, and absent otherwise."""

        def marker(wildcards: Any) -> list[str]:
            job = Job(stage, self.study, dict(wildcards.items()))
            if not self.main:
                return []
            try:
                job.fingerprint()
                if (receipt := job.valid_receipt()) and receipt["wiring"] == wiring_digest(self.study):
                    return []
            except Exception as error:  # Snakemake would drop the rule, and take its old outputs as they are.
                _stop(error)
            # In a folder of its own: Snakemake lists a folder once, and would miss a marker made after that.
            path = STATE / self.study.name / "markers" / job.name / "stale"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(str(time.time_ns()))  # Snakemake overlooks a newer file whose content it has seen.
            return [str(path)]

        return marker

    def compared(self, target: str, files: list[str]) -> Callable[[Any], list[str]]:
        """`files` as inputs when a comparison's `target` is asked for, in `targets`, or made before."""
        stage, own = "score_diffusion", {"group": "comparison", "seed": self.seeds[0]}
        if target == "fusion_comparison":
            stage, own = "score_fusion", own | {"dataset": next(iter(self.study.agents))}

        def wanted(wildcards: Any) -> list[str]:
            asked = target in (*self.study.targets, *self.workflow.dag_settings.targets)
            # A cluster's job is not told the targets, but it starts after this receipt is written.
            return files if asked or Job(stage, self.study, own).receipt.exists() else []

        return wanted

    def arguments(self, wildcards: Any, input: Any, output: Any) -> str:
        """A job's wildcards and its named files, as options of `captionlab job`."""
        words = []
        for option, named in (("wildcards", wildcards), ("inputs", input), ("outputs", output)):
            values = [(k, [v] if isinstance(v, str) else v) for k, v in named.items() if k != "receipt"]
            if pairs := [f"{key}={value}" for key, group in values for value in group]:
                words += [f"--{option}", *pairs]
        return shlex.join(words)

    def _file(self, pattern: str, stage: str, wildcards: tuple[str, ...]) -> str:
        return pattern.format(study=self.study.name, job=job_name(stage, {w: f"{{{w}}}" for w in wildcards}))

    def receipt(self, stage: str, *wildcards: str) -> str:
        return self._file("data/{study}/receipts/{job}.json", stage, wildcards)

    def log(self, stage: str, *wildcards: str) -> str:
        return self._file("logs/{study}/{job}.log", stage, wildcards)

    def features(self, encoder: str, dataset: str, pretraining: bool = False) -> list[str]:
        """The feature files of a dataset's test, validation and game images, then of its pretraining shards."""
        parts = ["held", *map(str, range(self.study.datasets[dataset].shards if pretraining else 0))]
        return [f"data/{self.study.name}/features/{encoder}/{dataset}.{part}.npy" for part in parts]

    def resources(self, gpus: int | None = None) -> dict[str, int]:
        """For a job that runs a network: one GPU if the study has any, or `gpus`."""
        compute = self.study.compute
        gpus = min(1, compute.gpus) if gpus is None else gpus
        return {"mem_mb": compute.memory_mb, "runtime": compute.minutes} | ({"gpu": gpus} if gpus else {})
