"""`captionlab train`."""

import math
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from captionlab.cli.options import add_common, columns, located, print_tables
from captionlab.errors import CaptionlabError
from captionlab.modelfiles import REMOTE_CODE
lazy from captionlab.commands.folder import run_command
lazy from captionlab.commands.train import training_study
lazy from captionlab.data.recognise import recognise


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help="a caption file, or a folder of captioned pictures")
    parser.add_argument(
        "--images", type=Path, metavar="DIR", help="the pictures, if they are not beside their captions"
    )
    parser.add_argument("--base", metavar="MODEL", help="a transformers model to fine-tune: a Hub id or a folder")
    parser.add_argument("--minutes", type=float, default=10, metavar="N", help="the most to train for (default: 10)")
    add_common(parser)


def run(args: Namespace) -> None:
    if not 0 < args.minutes < math.inf:
        raise CaptionlabError(f"--minutes must be a number above zero, not {args.minutes:g}.")
    data, images, base = args.data.resolve(), args.images and args.images.resolve(), args.base and located(args.base)

    def study() -> dict[str, Any]:
        return training_study(recognise(data, images, **columns(args)), base, args.minutes)

    given = {"command": "train", "data": str(data), "images": images and str(images), "base": base}
    given |= {"minutes": args.minutes, "trust_remote_code": args.trust_remote_code} | columns(args)
    with REMOTE_CODE.set(args.trust_remote_code):
        results = run_command(args.output, given, study, {"best": "best"})
    print_tables(results, "leaderboard", "changes")
    print(f"The model that won on validation is {args.output / 'best'}, and the report {args.output / 'report.html'}.")
