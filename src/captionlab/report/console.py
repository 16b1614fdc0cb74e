"""What `captionlab score` prints and saves."""

from pathlib import Path

from captionlab.files import write_text
from captionlab.metrics.api import Scores
from captionlab.report.grid import csv_text


def describe(scores: Scores) -> tuple[str, str]:
    """The tables, and the notes that go with them."""
    summary, comparisons = scores.summary(), scores.comparisons()
    parts = [summary[["system", "metric", "value", "low", "high"]].to_string(index=False, float_format="%.4f")]
    if len(comparisons):
        parts += ["Paired bootstrap, system minus other:", comparisons.to_string(index=False, float_format="%.4f")]
    parts.append("low and high bound a 95% bootstrap interval over images.")
    counted = summary.drop_duplicates("system").itertuples()
    notes = [f"{row.system}: {row.images} images, {row.empty} empty captions (which score 0)" for row in counted]
    notes += [f"not computed: {metric} {reason}" for metric, reason in scores.skipped.items()]
    notes += [f"signature: {signature}" for signature in scores.signatures.values()]
    return "\n\n".join(parts), "".join(f"{note}\n" for note in notes)


def save_scores(scores: Scores, folder: Path) -> None:
    per_image = scores.per_image[["system", "image", "caption", *scores.signatures]]
    for name, table in (("scores", scores.summary()), ("per_image", per_image), ("comparisons", scores.comparisons())):
        write_text(folder / f"{name}.csv", csv_text(table, decimals=None))
