"""A job, and the receipt that says whether its outputs are still right.

Neither Snakemake's nor DVC's own records survive a run of the other. A receipt does: it lies beside
the outputs, and holds digests of the job's settings, code, inputs and outputs.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from captionlab.config import Study
from captionlab.errors import CaptionlabError
from captionlab.files import STATE, read_json
from captionlab.pipeline.digests import code_digest, path_digest, value_digest
from captionlab.pipeline.stages import Wildcards, stage_settings, watched_paths


def job_name(stage: str, wildcards: Wildcards) -> str:
    return "-".join([stage, *(value for key, value in sorted(wildcards.items()) if key != "seed")]) + wildcards.get(
        "seed", ""
    )


def wiring_digest(study: Study) -> str:
    """What decides which files a job reads. Snakemake sees nothing newer when a job only loses an input."""
    ablations = list(study.fusion.ablations), study.diffusion and list(study.diffusion.comparison.ablations)
    gathered = [study.seeds, list(study.outside), study.rivals, study.fusion.game_seeds, ablations]
    return value_digest([path_digest(Path("Snakefile")), path_digest(Path("workflow/rules")), gathered])


@dataclass
class Job:
    stage: str
    study: Study
    wildcards: Wildcards
    inputs: dict[str, list[Path]] = field(default_factory=dict)
    outputs: dict[str, list[Path]] = field(default_factory=dict)
    key: str = ""

    @property
    def name(self) -> str:
        return job_name(self.stage, self.wildcards)

    @property
    def receipt(self) -> Path:
        return Path("data", self.study.name, "receipts", f"{self.name}.json")

    @property
    def scratch(self) -> Path:
        """For resumable state. Only a run with the same settings, code and inputs finds it."""
        return STATE / self.study.name / "checkpoints" / self.name / self.key

    def input(self, name: str) -> Path:
        (path,) = self.inputs[name]
        return path

    def output(self, name: str) -> Path:
        (path,) = self.outputs[name]
        return path

    def settings(self) -> dict[str, Any]:
        return stage_settings(self.stage, self.study, self.wildcards)

    def fingerprint(self) -> str:
        """All that the result depends on, other than the outputs of earlier jobs."""
        watched = path_digest(*watched_paths(self.stage, self.study, self.wildcards))
        return value_digest([self.settings(), code_digest(f"captionlab.stages.{self.stage}"), watched])

    def last_receipt(self) -> dict[str, Any] | None:
        """None if it is missing or damaged."""
        try:
            receipt = read_json(self.receipt)
        except CaptionlabError, FileNotFoundError:
            return None
        match receipt:
            case {"fingerprint": str(), "wiring": str(), "inputs": dict(), "outputs": dict()}:
                return dict(receipt)
        return None

    def valid_receipt(self) -> dict[str, Any] | None:
        """The last run's receipt, if nothing that it records has changed since."""
        receipt = self.last_receipt()
        if not receipt or receipt["fingerprint"] != self.fingerprint():
            return None
        files = receipt["inputs"] | receipt["outputs"]
        return receipt if all(path_digest(Path(path)) == digest for path, digest in files.items()) else None
