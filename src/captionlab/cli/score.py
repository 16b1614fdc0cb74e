"""`captionlab score`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from captionlab.metrics.metric import METRICS, metric_options
lazy from captionlab.metrics.api import score
lazy from captionlab.report.console import describe, require_free, save_scores


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "candidates", type=Path, nargs="+", metavar="CANDIDATES", help="JSON, JSON Lines, CSV, TSV, Excel or Parquet"
    )
    parser.add_argument("--references", type=Path, required=True, metavar="FILE")
    parser.add_argument("--images", type=Path, metavar="DIR", help="the pictures, for the image-text scores")
    parser.add_argument(
        "--metrics", metavar="a,b,...", help=f"default: all that the inputs allow, of {', '.join(METRICS)}"
    )
    parser.add_argument("--id-column", metavar="NAME", help="the column of image ids, where a file has several")
    parser.add_argument("--caption-column", metavar="NAME", help="the column of captions, where a file has several")
    parser.add_argument("--reference-column", metavar="NAME", help="the references' column, if it is another")
    parser.add_argument("--language", metavar="CODE", help="the captions' language; ja, zh and th have word segmenters")
    for key, field in metric_options().items():
        default = "" if field.default is None else f" (default: {field.default})"
        purpose = f"{field.description or ''}{default}".replace("%", "%%")
        parser.add_argument(f"--{key.replace('_', '-')}", metavar=key.rpartition("_")[2].upper(), help=purpose)
    parser.add_argument(
        "--output", type=Path, metavar="DIR", help="also write intervals, per-image scores and comparisons"
    )
    parser.add_argument("--json", action="store_true", help='print {"system": {"metric": value}}')


def run(args: Namespace) -> None:
    files = list(dict.fromkeys(args.candidates))
    stems = Counter(path.stem for path in files)
    systems = {path.stem if stems[path.stem] == 1 else path.as_posix(): path for path in files}
    if args.output:
        require_free(args.output)
    keys = ["id_column", "caption_column", "reference_column", "language", *metric_options()]
    options = {key: value for key in keys if (value := getattr(args, key))}
    metrics = [name.strip().lower() for name in args.metrics.split(",") if name.strip()] if args.metrics else None
    scores = score(systems, args.references, images=args.images, metrics=metrics, **options)
    if args.output:
        save_scores(scores, args.output)
    table, notes = describe(scores)
    print(json.dumps(scores.values(), indent=1) if args.json else table)
    print(notes, end="", file=sys.stderr)
