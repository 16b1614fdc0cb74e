"""A job, and the receipt that says whether its outputs are still right.

Neither Snakemake's nor DVC's own records survive a run of the other. A receipt does: it lies beside
the outputs, and holds digests of the job's settings, code, inputs and outputs.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from captionlab.code_digests import code_digest
from captionlab.config.base import leaves
from captionlab.digests import path_digest, value_digest
from captionlab.errors import CaptionlabError
from captionlab.files import STATE, read_json
from captionlab.jobs.layout import Layout
from captionlab.study.settings import Study


def named_files(settings: Any) -> list[Path]:
    paths = []
    for key, value in leaves(settings):
        if isinstance(value, str) and value and key.endswith(("model", "pretrained")):
            value = Path(re.sub(r":\d+$", "", value))  # BERTScore's may end in a layer.
        if isinstance(value, Path) and value.exists():
            paths.append(value)
    return paths


@dataclass
class Job:
    """A subclass names what it reads and writes. `settings` must hold every value of the study that `run` uses."""

    layout: Layout
    drafts: dict[Path, Path] = field(default_factory=dict, init=False)  # While it runs: where to write each output.
    key: str = field(default="", init=False)

    runs_network = False  # If so, it gets the study's threads and a GPU.
    stored = False  # Whether outputs that are replaced are kept, for when their settings come back.
    fills_watched = False  # Whether it writes into what it watches, so that its fingerprint is taken afterwards.
    downloads = False  # If so, it runs where Snakemake does: a cluster's nodes often have no network.
    priority = 0

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    def inputs(self) -> list[Path]:
        return []

    def outputs(self) -> list[Path]:
        raise NotImplementedError

    def folders(self) -> list[Path]:
        """Those of the outputs that are folders."""
        return []

    def settings(self) -> Any:
        return None

    def kinds(self) -> list[type]:
        """The registered kinds whose code it runs."""
        return []

    def run(self) -> None:
        raise NotImplementedError

    def watched(self) -> list[Path]:
        """What it reads that no job writes: the files and local models that its settings name."""
        return named_files(self.settings())

    @property
    def processes(self) -> int:
        return 1

    @property
    def is_aside(self) -> bool:
        return False

    @property
    def study(self) -> Study:
        return self.layout.study

    @property
    def receipt(self) -> Path:
        return (self.layout.trial if self.is_aside else self.layout.data) / f"receipts/{self.name}.json"

    @property
    def log(self) -> Path:
        return Path("logs", self.study.name, "tune" if self.is_aside else "", f"{self.name}.log")

    @property
    def scratch(self) -> Path:
        """For resumable state. Only a run with the same settings, code and inputs finds it."""
        return (self.layout.trial if self.is_aside else STATE / self.study.name) / "checkpoints" / self.name / self.key

    def fingerprint(self) -> str:
        """All that the result depends on, other than the outputs of earlier jobs."""
        return value_digest([self.settings(), code_digest(type(self), *self.kinds()), path_digest(*self.watched())])

    def last_receipt(self) -> dict[str, Any] | None:
        """None if it is missing or damaged."""
        try:
            receipt = read_json(self.receipt)
        except CaptionlabError, FileNotFoundError:
            return None
        match receipt:
            case {"fingerprint": str(), "inputs": dict(), "outputs": dict(), "made_by": dict()}:
                return dict(receipt)
        return None

    def is_current(self) -> bool:
        """Whether nothing that the last run's receipt records has changed since."""
        fingerprint, receipt = self.fingerprint(), self.last_receipt()
        if not receipt or receipt["fingerprint"] != fingerprint:
            return False
        return receipt["inputs"] == digests(self.inputs()) and receipt["outputs"] == digests(self.outputs())


def digests(paths: list[Path]) -> dict[str, str | None]:
    return {path.as_posix(): path_digest(path) for path in paths}
