"""Count the decoders and weights that each method runs for a caption."""

import math
from pathlib import Path

import pandas as pd
from safetensors import safe_open

from captionlab.pipeline.job import Job


def _weights(folder: Path) -> int:
    with safe_open(folder / "model.safetensors", "numpy") as stored:
        decoder = (key for key in stored.offset_keys() if key.startswith("decoder."))
        return sum(math.prod(stored.get_slice(key).get_shape()) for key in decoder)


def run(job: Job, together: list[str]) -> None:
    """The methods in `together` run all their models at once. The others run one, so their mean size is given."""
    rows = []
    for method, folders in job.inputs.items():
        decoders = len(folders) if method in together else 1
        rows.append((method, decoders, decoders * sum(map(_weights, folders)) // len(folders)))
    pd.DataFrame(rows, columns=["method", "decoders", "weights"]).to_csv(job.output("costs"), index=False)
