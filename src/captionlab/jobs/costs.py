"""The decoders and weights that each fusion method runs for a caption."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

lazy import pandas as pd
lazy from safetensors import safe_open

from captionlab.captioners.protocol import System
from captionlab.jobs.job import Job
from captionlab.jobs.systems import model_folders
from captionlab.modelfiles import DESCRIPTION, read_config


def _weights(folder: Path) -> int:
    """An agent's decoder's, or all of another model's."""
    if (folder / DESCRIPTION).exists():
        return int(read_config(folder).get("weights", 0))
    if not (path := folder / "model.safetensors").exists():
        return 0
    with safe_open(path, "numpy") as stored:
        keys = [key for key in stored.offset_keys() if key.startswith("decoder.")] or stored.offset_keys()
        return sum(math.prod(stored.get_slice(key).get_shape()) for key in keys)


@dataclass
class Costs(Job):
    systems: list[System]

    def _folders(self, system: System) -> list[Path]:
        return model_folders(self.layout, system, system.seeds[0])

    def inputs(self) -> list[Path]:
        return list(dict.fromkeys([*self._folders(system) for system in self.systems]))

    def outputs(self) -> list[Path]:
        return [self.layout.results / "scores/costs.csv"]

    def settings(self) -> Any:
        return [(system.method, [folder.name for folder in self._folders(system)]) for system in self.systems]

    def run(self) -> None:
        """A method with a system for each agent has their mean."""
        rows = [(s.method, len(self._folders(s)), sum(map(_weights, self._folders(s)))) for s in self.systems]
        costs = pd.DataFrame(rows, columns=["method", "decoders", "weights"]).groupby("method", sort=False).mean()
        costs.astype(int).to_csv(self.drafts[self.outputs()[0]])
