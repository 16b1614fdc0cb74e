"""The settings of encoders and datasets."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from captionlab.config.base import Count, Name, Section, Share, Whole, language_code
lazy from captionlab.data.format import COMMON_KEYS, FORMATS


class Encoder(Section):
    kind: Literal["open_clip", "blip"] = "open_clip"
    model: str = "ViT-B-32-quickgelu"
    pretrained: str | None = None
    grid: Whole = 0
    depths: tuple[Count, ...] = ()
    views: Annotated[Count, Field(le=8)] = 1

    @model_validator(mode="after")
    def _has_weights(self) -> Self:
        if (self.kind == "open_clip") != (self.pretrained is not None):
            raise ValueError("`pretrained` (a tag or a weights file) goes with open_clip, and only with it")
        if self.grid and self.views > 1:
            raise ValueError("`views` turns a picture, so it cannot go with a `grid`")
        if self.depths and self.kind != "open_clip":
            raise ValueError("`depths` needs an open_clip encoder")
        return self

    @property
    def patches(self) -> int:
        """The vectors that follow a picture's pooled one."""
        return self.grid**2 + len(self.depths)

    def pooled(self) -> Self:
        """It gives the same pooled vector, and no other."""
        return self.changed(grid=0, depths=())


class Download(Section):
    url: str = Field(pattern=r"^https?://")
    sha256: str | None = Field(None, pattern=r"^[0-9a-f]{64}$")
    provides: str | None = None
    pairs: Count | None = None


class Objects(Section):
    """One side of a dataset that is split by the objects in its images."""

    labels: str
    side: Annotated[Whole, Field(le=1)]


class Source(Section):
    """Where a dataset's pairs come from, and how many go to each role. A format may add keys of its own."""

    model_config = ConfigDict(extra="allow")

    format: Annotated[str, AfterValidator(lambda name: FORMATS.known(name))]
    path: str | None = None
    annotations: str | None = None
    images: str = "."
    id_column: str | None = None
    caption_column: str | None = None
    split_column: str | None = None
    category_column: str | None = None
    language: Annotated[str, AfterValidator(language_code)] | None = None
    encoder: Name | None = None
    objects: Objects | None = None
    download: list[Download] = []
    pretrain: Count | None = None
    game: Whole = 0
    val: Count | None = None
    test: Count | None = None
    min_captions: Count | None = None
    only: Literal["test", "game", "pretrain"] | None = None
    trained_on: Path | None = None
    max_unreadable: Share = 0.05

    def own_settings(self) -> Any:
        given = {key: value for key, value in (self.model_extra or {}).items() if value is not None}
        return FORMATS[self.format].Settings(**given)

    @model_validator(mode="after")
    def _fits_format(self) -> Self:
        own = FORMATS[self.format]
        if missing := [key for key in own.needs if getattr(self, key) is None]:
            raise ValueError(f"format {self.format} needs `{missing[0]}`")
        given = [key for key in COMMON_KEYS if getattr(self, key) != Source.model_fields[key].default]
        if foreign := [key for key in given if key not in (*own.needs, *own.takes)]:
            raise ValueError(f"format {self.format} takes no `{foreign[0]}`")
        self.own_settings()
        sized = [role for role in ("test", "val", "game", "pretrain") if getattr(self, role) and role != self.only]
        if self.only and sized:
            raise ValueError(f"all of its images are for `only: {self.only}`, so it takes no `{sized[0]}`")
        if self.only and not self.path:
            raise ValueError("a generated dataset takes no `only`")
        if not own.has_captions and self.only not in ("game", "pretrain"):
            raise ValueError(f"format {self.format} has no captions, and needs `only: game` or `only: pretrain`")
        return self


class Dataset(Source):
    shards: Count = 1
    note: str = ""
    benchmark: Literal["coco", "cc3m", "ucm"] | None = None

    def source(self) -> Source:
        return Source(**self.model_dump(exclude={"shards", "note", "benchmark"}))
