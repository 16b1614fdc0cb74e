"""What `captionlab score` prints and saves."""

import re
from pathlib import Path

from captionlab.errors import CaptionlabError
from captionlab.files import write_text
from captionlab.metrics.api import Scores
from captionlab.metrics.metric import METRICS
from captionlab.report.grid import csv_text

HEADERS = {
    "scores": "system,metric,value,low,high,images,empty,signature",
    "per_image": f"system,image,caption(,({'|'.join(METRICS)}))+",
    "comparisons": "system,other,metric,difference,low,high,p",
}


def describe(scores: Scores) -> tuple[str, str]:
    """The tables, and the notes that go with them."""
    summary, comparisons = scores.summary(), scores.comparisons()
    parts = [summary[["system", "metric", "value", "low", "high"]].to_string(index=False, float_format="%.4f")]
    if len(comparisons):
        parts += ["Paired bootstrap, system minus other:", comparisons.to_string(index=False, float_format="%.4f")]
    parts.append("low and high bound a 95% bootstrap interval over images.")
    counted = summary.drop_duplicates("system").itertuples()
    notes = [f"{row.system}: {row.images} images, {row.empty} empty captions (which score 0)" for row in counted]
    notes += scores.notes
    notes += [f"not computed: {metric} {reason}" for metric, reason in scores.skipped.items()]
    notes += [f"signature: {signature}" for signature in scores.signatures.values()]
    return "\n\n".join(parts), "".join(f"{note}\n" for note in notes)


def require_free(folder: Path) -> None:
    """Saving may replace an earlier run's files, which their headers mark, and no others."""
    if folder.is_file():
        raise CaptionlabError(f"{folder} is a file, and --output needs a folder.")
    for name, header in HEADERS.items():
        if (path := folder / f"{name}.csv").exists():
            with path.open(errors="replace") as stream:
                if not re.fullmatch(header, stream.readline(1000).rstrip()):
                    raise CaptionlabError(
                        f"{path} is not one that `score` wrote, and --output would overwrite it. "
                        "Choose another folder; nothing was written."
                    )


def save_scores(scores: Scores, folder: Path) -> None:
    per_image = scores.per_image[["system", "image", "caption", *scores.signatures]]
    for name, table in (("scores", scores.summary()), ("per_image", per_image), ("comparisons", scores.comparisons())):
        write_text(folder / f"{name}.csv", csv_text(table, decimals=None))
