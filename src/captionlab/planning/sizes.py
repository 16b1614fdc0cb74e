"""How large a study's datasets are, before they have been split or even fetched."""

from dataclasses import dataclass

import pyarrow.compute as pc

from captionlab.config import Dataset
from captionlab.data.manifest import ROLES, Manifest
from captionlab.data.names import shard_split
from captionlab.data.remote import needed_files
from captionlab.data.split import plan_roles
from captionlab.jobs.data import Fetch, Split
from captionlab.jobs.layout import Layout

KARPATHY = {"test": 5000, "val": 5000, "train": 113_287}  # COCO's images, each with five captions.


@dataclass
class Size:
    images: dict[str, int]  # By role.
    captions: float  # An image.

    def pairs(self, *roles: str) -> float:
        return self.captions * sum(self.images[role] for role in roles)


def _declared(dataset: Dataset) -> Size | None:
    """From the settings alone."""
    splits: dict[str, int] = KARPATHY if dataset.benchmark == "coco" else {}
    if not splits:
        for download in dataset.download:
            for file in needed_files(dataset.changed(download=[download])):
                split = shard_split(file.name)
                splits[split] = splits.get(split, 0) + (download.pairs or 0)
    images = {role: getattr(dataset, role) or 0 for role in ROLES}
    images["test"] = images["test"] or splits.get("test", 0)
    images["val"] = images["val"] or splits.get("val", 0)
    images["pretrain"] = images["pretrain"] or splits.get("train", 0) - images["game"]
    return Size(images, 5 if dataset.benchmark == "coco" else 1) if images["pretrain"] > 0 else None


def size_of(layout: Layout, name: str) -> Size | None:
    """None if it cannot be told yet."""
    split, dataset = Split(layout), layout.study.datasets[name]
    if layout.manifest(name).exists() and split.is_current():
        manifest = Manifest(layout.manifest(name))
        table, images = manifest.table, {role: len(manifest.rows(role)) for role in ROLES}
    elif not dataset.path or (dataset.download and Fetch(layout, name).missing()):
        return _declared(dataset)
    else:
        listing, images = split.listing(name), {}
        table, left = (
            listing.table,
            {row["values"]: row["counts"] for row in pc.value_counts(listing.table["split"]).to_pylist()},
        )
        for role, (source, size) in plan_roles(name, dataset, listing).items():
            images[role] = left.get(source, 0) if size is None else size
            left[source] = left.get(source, 0) - images[role]
    return Size(images, pc.mean(pc.list_value_length(table["captions"])).as_py())
