"""The longer paper's split of one dataset in two, by the objects in its images."""

from pathlib import Path

import pyarrow as pa

from captionlab.data.ids import Lookup
from captionlab.errors import CaptionlabError
from captionlab.files import read_json

SHARED = "person"


def read_labels(path: Path) -> tuple[dict[str, int], dict[str, set[str]], Lookup]:
    """From COCO instance annotations: each category's side, each image's categories, and the images' names."""
    data = read_json(path)
    try:
        names = {category["id"]: category["name"] for category in data["categories"]}
        ordered = sorted(data["categories"], key=lambda category: (category["supercategory"], category["id"]))
        present: dict[str, set[str]] = {str(image["id"]): set() for image in data["images"]}
        for annotation in data["annotations"]:
            present[str(annotation["image_id"])].add(names[annotation["category_id"]])
        spellings = [(str(image[key]), str(image["id"])) for image in data["images"] for key in ("id", "file_name")]
    except (KeyError, TypeError) as error:
        raise CaptionlabError(
            f"{path} is not COCO instance annotations (images, annotations and categories): {error!r}."
        ) from None
    dealt = (category["name"] for category in ordered if category["name"] != SHARED)
    return {name: number % 2 for number, name in enumerate(dealt)}, present, Lookup(spellings)


def one_side(table: pa.Table, path: Path, side: int) -> pa.Table:
    """The rows of a listing that go to `side`, with their `objects`.

    An image goes to the side with more of its categories, and ties take turns. A training image with
    categories of both sides gets the split `mixed`, from which the game's pool is drawn.
    """
    sides, present, lookup = read_labels(path)
    rows, splits, objects = [], [], []
    for row, (image, split) in enumerate(zip(table["id"].to_pylist(), table["split"].to_pylist(), strict=True)):
        if (labelled := lookup.find(image)) is None:
            raise CaptionlabError(f"{path} does not list the image {image!r}. It must cover the whole dataset.")
        counts = [sum(sides.get(name) == each for name in present[labelled]) for each in (0, 1)]
        if side == (row % 2 if counts[0] == counts[1] else counts[1] > counts[0]):
            rows.append(row)
            splits.append("mixed" if split == "train" and all(counts) else split)
            objects.append(sorted(present[labelled]))
    own = (
        table.take(pa.array(rows, pa.int64()))
        .drop_columns("split")
        .append_column("split", pa.array(splits, pa.string()))
    )
    return own.append_column("objects", pa.array(objects, pa.list_(pa.string())))
