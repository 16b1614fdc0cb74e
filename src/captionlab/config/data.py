"""The settings of encoders and datasets."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from captionlab.config.base import Count, Name, Section, Share, Whole, language_code


class Encoder(Section):
    kind: Literal["open_clip", "blip"] = "open_clip"
    model: str = "ViT-B-32-quickgelu"
    pretrained: str | None = None
    grid: Whole = 0

    @model_validator(mode="after")
    def _has_weights(self) -> Self:
        if (self.kind == "open_clip") != (self.pretrained is not None):
            raise ValueError("`pretrained` (a tag or a weights file) goes with open_clip, and only with it")
        return self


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
    """Where a dataset's pairs come from, and how many go to each role."""

    format: Literal["karpathy", "coco", "table", "webdataset", "img2dataset", "embeddings", "scenes"]
    path: str | None = None
    annotations: str | None = None
    images: str = "."
    id_column: str | None = None
    caption_column: str | None = None
    split_column: str | None = None
    language: Annotated[str, AfterValidator(language_code)] | None = None
    encoder: Name | None = None
    domain: Literal["album", "shop", "chart"] | None = None
    objects: Objects | None = None
    download: list[Download] = []
    pretrain: Count | None = None
    game: Whole = 0
    val: Count | None = None
    test: Count | None = None
    max_unreadable: Share = 0.05

    @model_validator(mode="after")
    def _fits_format(self) -> Self:
        needs = {
            "path": self.format != "scenes",
            "annotations": self.format in ("karpathy", "coco", "table"),
            "encoder": self.format == "embeddings",
            "domain": self.format == "scenes",
        }
        for key, needed in needs.items():
            if needed != (getattr(self, key) is not None):
                raise ValueError(f"format {self.format} {'needs' if needed else 'takes no'} `{key}`")
        if (self.images != "." or self.objects) and not self.annotations:
            raise ValueError(f"format {self.format} takes no `{'objects' if self.objects else 'images'}`")
        if self.split_column and not self.annotations:
            raise ValueError(f"format {self.format} takes no `split_column`")
        if self.id_column and self.format in ("img2dataset", "embeddings", "scenes"):
            raise ValueError(f"format {self.format} takes no `id_column`")
        if self.caption_column and self.format == "scenes":
            raise ValueError("format scenes takes no `caption_column`")
        if self.format == "scenes" and (self.download or None in (self.pretrain, self.val, self.test)):
            raise ValueError("format scenes needs `pretrain`, `val` and `test`, and takes no `download`")
        return self


class Dataset(Source):
    shards: Count = 1
    note: str = ""

    def source(self) -> Source:
        return Source(**self.model_dump(exclude={"shards", "note"}))
