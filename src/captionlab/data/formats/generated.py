"""The demo's pictograms, which the study draws for itself."""

from pathlib import Path
from typing import Literal

from captionlab.config import Section, Source
from captionlab.data.format import Format
from captionlab.data.formats.annotated import list_annotated
from captionlab.data.listing import Listing
from captionlab.registry import register


@register("scenes")
class Scenes(Format):
    needs = ("pretrain", "val", "test")
    takes = ()

    class Settings(Section):
        domain: Literal["album", "shop", "chart"]

    @classmethod
    def listing(cls, source: Source, folder: Path, width: int | None) -> Listing:
        return list_annotated(source, folder)
