"""What a dataset format must say about itself."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, ClassVar

from captionlab.config.base import Section
from captionlab.registry import Registered, Registry
lazy from captionlab.config import Source
lazy from captionlab.data.listing import Item, Listing

COMMON_KEYS = (
    "path", "annotations", "images", "id_column", "caption_column", "split_column", "category_column", "encoder",
    "objects", "download",
)  # fmt: skip


class Format(Registered):
    """`needs` and `takes` say which of COMMON_KEYS a dataset must and may give. `Settings` holds further keys."""

    registry: ClassVar[Registry[Format]] = Registry("format", "data/formats")
    Settings: ClassVar[type[Section]] = Section
    needs: ClassVar[tuple[str, ...]] = ("path",)
    takes: ClassVar[tuple[str, ...]] = ("download",)
    has_captions: ClassVar[bool] = True

    @classmethod
    def items(cls, folder: Path, settings: Any) -> Iterable[dict[str, Any]]:
        """Each picture's `id`, `captions` and `file` within the folder, and its `split` if it is `val` or `test`."""
        raise NotImplementedError

    @classmethod
    def listing(cls, source: Source, folder: Path, width: int | None) -> Listing:
        """`width` is what the declared encoder gives, where that is known."""
        return Listing.of(Item(**item) for item in cls.items(folder, source.own_settings()))


FORMATS = Format.registry
