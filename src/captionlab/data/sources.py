"""A dataset's listing, in whichever format it has."""

from pathlib import Path

from captionlab.config import Source
from captionlab.data.format import FORMATS
from captionlab.data.listing import Listing
from captionlab.data.objects import one_side
from captionlab.errors import CaptionlabError


def list_source(source: Source, folder: Path, width: int | None = None) -> Listing:
    """`width` is what the declared encoder gives, where that is known."""
    path = folder / (source.annotations or "")
    if not folder.is_dir() or not path.exists():
        raise CaptionlabError(f"{path if folder.is_dir() else folder} is missing. Check `data_root` and `path`.")
    listing = FORMATS[source.format].listing(source, folder, width)
    if source.objects:
        listing.table = one_side(listing.table, folder / source.objects.labels, source.objects.side)
    return listing
