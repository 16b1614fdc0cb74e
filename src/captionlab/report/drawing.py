"""The table of drawings: how like the image a listener draws it, from its partner's caption alone."""

from itertools import product

import pandas as pd

from captionlab.report.grid import Grid
from captionlab.report.layouts import INTERVALS, shown
from captionlab.report.results import bounds, measure, seed_sd, select

KEYS = ["listener", "dataset", "split"]
WAYS = {
    "before": "Before the game",
    "after": "After the game",
    "theta_frozen": "After, with the pretrained image decoder",
    "old_captions": "After, from the captions of before",
    "other_caption": "After, from another image's caption",
    "mean_picture": "The mean picture",
    "own_latent": "After, from the image itself",
}
MEASURES = {  # Each with its heading and its decimals.
    "pixel_error": ("Pixel error", 4),
    "identified": ("Identified", 3),
    "pairwise": ("Pairwise", 3),
}
NOTES = [
    "The listener draws a test image from its partner's caption alone. Only a block's last two rows see images.",
    "Pixel error is the mean squared difference, where white is 1; lower is better. Identified is the share of drawings"
    " that are nearest to their own picture among all the test pictures of the dataset. Pairwise is the share of the"
    " other pictures that are farther. One blur for every image stays at chance on those two, but a blur of the right"
    " colour does not.",
    "A lead is the row 'After the game' less this row, on the same images and seeds.",
    INTERVALS,
]


def drawing_table(scores: pd.DataFrame) -> pd.DataFrame:
    """`scores` has a row for each seed, speaker and image of each key and way. A listener's speakers are averaged."""
    rows = []
    for (keys, own), metric in product(scores.groupby(KEYS, sort=False), MEASURES):
        images = own["image"].nunique()
        found = {way: measure(own, metric, drawing=way) for way in WAYS}
        chance = {"identified": 1 / images, "pairwise": 0.5}.get(metric)
        for way, estimate in found.items():
            row = dict(zip(KEYS, keys, strict=True)) | {"drawing": way, "metric": metric} | bounds(estimate)
            row |= bounds(found["after"] - estimate, "lead")
            rows.append(row | {"seed_sd": seed_sd(estimate), "chance": chance, "images": images})
    return pd.DataFrame(rows)


def drawing_grid(table: pd.DataFrame) -> Grid:
    rows = []
    for (listener, dataset), own in select(table, split="test").groupby(["listener", "dataset"], sort=False):
        chances = (select(own, metric=metric)["chance"].iloc[0] for metric in MEASURES)
        cells = [cell for chance in chances for cell in ("" if pd.isna(chance) else f"{chance:.3f}", "")]
        rows.append([listener, dataset, f"Chance, among {own['images'].iloc[0]} pictures", *cells])
        for way, label in WAYS.items():
            cells = []
            for metric, (_, decimals) in MEASURES.items():
                row = select(own, drawing=way, metric=metric).iloc[0]
                cells += [shown(row, decimals), "" if way == "after" else shown(row, decimals, "lead")]
            rows.append([listener, dataset, label, *cells])
    header = ["Listener", "Images", "Drawing", *(name for label, _ in MEASURES.values() for name in (label, "Lead"))]
    return Grid("Drawing from a partner's caption", header, rows, list(NOTES))
