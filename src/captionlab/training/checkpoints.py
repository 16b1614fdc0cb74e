"""Resumable state of a job: tensors and JSON in one safetensors file, replaced atomically."""

import json
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from safetensors import safe_open
from torch import Tensor

from captionlab.files import atomic
from captionlab.modelfiles import save_tensors
from captionlab.progress import log


@dataclass
class Checkpoint:
    """`path` lies in a folder named after the job's settings, code and inputs, so no other run reads it."""

    path: Path
    seconds: float
    saved_at: float = field(default_factory=time.monotonic)

    def due(self) -> bool:
        return time.monotonic() - self.saved_at >= self.seconds

    def save(self, groups: dict[str, dict[str, Tensor]], state: dict[str, Any]) -> None:
        tensors = {f"{group}/{name}": tensor for group, named in groups.items() for name, tensor in named.items()}
        with atomic(self.path) as scratch:
            save_tensors(tensors, scratch, {"state": json.dumps(state)})
        self.saved_at = time.monotonic()

    def load(self) -> tuple[dict[str, dict[str, Tensor]], dict[str, Any]] | None:
        if not self.path.exists():
            return None
        log.info("resuming from the checkpoint %s", self.path.stem)
        groups: dict[str, dict[str, Tensor]] = {}
        with safe_open(self.path, "pt") as stored:
            for key in stored.offset_keys():
                group, name = key.split("/", 1)
                groups.setdefault(group, {})[name] = stored.get_tensor(key)
            return groups, json.loads(stored.metadata()["state"])
