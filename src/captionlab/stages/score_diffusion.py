"""Score the diffusion captioners, or an outside system, for Table 1."""

from pathlib import Path
from typing import Any

from captionlab.data.annotations import Annotations, read_table
from captionlab.data.manifest import Manifest
from captionlab.data.references import References
from captionlab.data.table import Choices
from captionlab.errors import CaptionlabError
from captionlab.files import read_json
from captionlab.pipeline.job import Job
from captionlab.stages.testset import score_test_set


def _outside_captions(path: Path, manifest: Manifest) -> dict[str, list[str]]:
    """The file may caption more images than the test set holds, but not fewer."""
    wanted, files = manifest.references("test"), manifest.places(manifest.rows("test"))["file"].to_pylist()
    references = References.of(wanted, files)
    found = references.match(Annotations.of(read_table(path, Choices()), Choices(), "candidates"), allow_others=True)
    if missing := [image for image in wanted if image not in found]:
        raise CaptionlabError(f"{path} has no caption for {len(missing)} test images, such as {missing[0]!r}.")
    return found


def run(job: Job, dataset: str, outside: dict[str, Path], seed: int, **scoring: Any) -> None:
    systems = {path.name.partition(".")[0]: read_json(path) for path in job.inputs.get("captions", [])}
    systems |= {name: _outside_captions(path, Manifest(job.input("manifest"))) for name, path in outside.items()}
    scores = score_test_set(job, dataset, systems, **scoring)
    scores["seed"] = seed
    scores.to_parquet(job.output("scores"), compression="zstd")
