"""A folder of pictures without captions."""

from pathlib import Path

import pyarrow as pa

from captionlab.config import Source
from captionlab.data.format import Format
from captionlab.data.listing import SCHEMA, Item, Listing
from captionlab.data.pictures import find_pictures
from captionlab.registry import register


@register("pictures")
class Uncaptioned(Format):
    has_captions = False

    @classmethod
    def listing(cls, source: Source, folder: Path, width: int | None) -> Listing:
        names = [path.relative_to(folder).as_posix() for path in find_pictures(folder)]
        return Listing(pa.Table.from_pylist([vars(Item(name, [], name)) for name in names], SCHEMA))
