"""The files that a dataset rests on, wherever they lie."""

from pathlib import Path

from captionlab.code_digests import code_digest
from captionlab.config import Dataset
from captionlab.data.format import FORMATS
from captionlab.data.ids import is_picture
from captionlab.digests import path_digest, value_digest
from captionlab.errors import CaptionlabError
from captionlab.files import STATE, write_text
lazy from captionlab.data.sources import list_source


def dataset_files(dataset: Dataset, folder: Path) -> list[Path]:
    """Its folder; or its caption file, its labels and each picture that they list."""
    if not dataset.annotations:
        return [folder]
    named = [folder / name for name in (dataset.annotations, dataset.objects and dataset.objects.labels) if name]
    reader = code_digest(list_source, FORMATS[dataset.format])
    memo = STATE / "listings" / value_digest([dataset.source(), path_digest(*named), reader])
    if not memo.exists():
        try:
            files = list_source(dataset, folder).table["file"].to_pylist()
        except CaptionlabError:  # The split will say why.
            return named
        if not all(map(is_picture, files)):  # An id whose picture may yet come, under a fuller name.
            files.append(dataset.images)
        write_text(memo, "\n".join(files))
    return named + [folder / name for name in memo.read_text().split("\n")]
