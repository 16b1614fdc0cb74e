"""The pictures that a model was trained on, where its study still lies around it. No test may use them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from captionlab.data.contents import read_digests
from captionlab.data.recognise import Found
from captionlab.digests import value_digest
from captionlab.errors import CaptionlabError
from captionlab.files import write_text
from captionlab.progress import log

TRAINED_ON = Path("trained_on")  # A study's lists of them, each named by its content.


def _of_model(model: Path) -> set[bytes]:
    """`model` is STUDY/results/NAME/models/SYSTEM, if it is of a study."""
    match model.parts:
        case [*study, "results", name, "models", _]:
            manifests = Path(*study, "data", name, "manifests").glob("*.parquet")
            tables = (pq.read_table(path, columns=["digest"], filters=[("role", "!=", "test")]) for path in manifests)
            own = {*table["digest"].to_pylist() for table in tables}
            return own | {*read_digests(earlier) for earlier in Path(*study, TRAINED_ON).glob("*.txt")}
    return set()


class Lineage:
    def __init__(self, models: Iterable[str]) -> None:
        self.digests = {*_of_model(Path(model)) for model in models}
        text = "".join(f"{digest.hex()}\n" for digest in sorted(self.digests))
        self.file = TRAINED_ON / f"{value_digest(text)}.txt"
        if self.digests:
            write_text(self.file, text)

    def settings(self) -> dict[str, Any]:
        """For a dataset with test images."""
        return {"trained_on": str(self.file)} if self.digests else {}

    def testable(self, found: Found) -> tuple[int, int]:
        """How many images a test may draw from, and how many more it could but for the models."""
        rows = found.split("test") or found.split("train")
        known = sum(digest in self.digests for digest in found.digests(rows)) if self.digests else 0
        if known == len(rows):
            raise CaptionlabError(f"A model was trained on every picture of {found}, so none can test it.")
        if known:
            log.info("A model was trained on %d pictures of %s. They are left out of the test.", known, found)
        return len(rows) - known, known
