"""Before results are committed: `python scripts/withhold.py NAME`, in the study's folder, then its tables again.

On a repetitive dataset, a model says the dataset's own captions word for word. This takes those out of
results/NAME/scores, and leaves every score as it is.
"""

import sys
from pathlib import Path

import pandas as pd

from captionlab.files import atomic
from captionlab.text import words

MARK = "(withheld: a caption of the dataset)"
COLUMNS = ("caption", "partner_caption", "own", "proposal")


def withhold(name: str) -> None:
    manifests = sorted(Path("data", name, "manifests").glob("*.parquet")) or sys.exit(f"{name} has no manifests here.")
    known = {tuple(words(text)) for path in manifests for text in pd.read_parquet(path)["captions"].explode().dropna()}
    for path in Path("results", name, "scores").glob("*.parquet"):
        scores = pd.read_parquet(path)
        for column in scores.columns.intersection(COLUMNS):
            scores[column] = scores[column].map(lambda text: MARK if tuple(words(text)) in known else text, "ignore")
        with atomic(path) as draft:
            scores.to_parquet(draft, index=False)


if __name__ == "__main__":
    withhold(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
