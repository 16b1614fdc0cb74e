"""Score the diffusion captioners, or an outside system, for Table 1."""

from pathlib import Path
from typing import Any

from captionlab.data.annotations import Entry, References, read_entries
from captionlab.data.manifest import Manifest
from captionlab.errors import CaptionlabError
from captionlab.files import read_json
from captionlab.pipeline.job import Job
from captionlab.stages.testset import score_test_set


def _outside_captions(path: Path, manifest: Manifest) -> dict[str, list[str]]:
    """The file may caption more images than the test set holds, but not fewer."""
    wanted, files = manifest.references("test"), manifest.places(manifest.rows("test"))["file"].to_pylist()
    references = References([Entry(*pair, file) for pair, file in zip(wanted.items(), files, strict=True)])
    found = references.match(read_entries(path), str(path), allow_others=True)
    if missing := [image for image in wanted if image not in found]:
        raise CaptionlabError(f"{path} has no caption for {len(missing)} test images, such as {missing[0]!r}.")
    return found


def run(job: Job, dataset: str, outside: dict[str, Path], seed: int, **scoring: Any) -> None:
    systems = {path.name.partition(".")[0]: read_json(path) for path in job.inputs.get("captions", [])}
    systems |= {name: _outside_captions(path, Manifest(job.input("manifest"))) for name, path in outside.items()}
    scores = score_test_set(job, dataset, systems, **scoring)
    scores["seed"] = seed
    scores.to_parquet(job.output("scores"), compression="zstd")
