"""`captionlab tune`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from captionlab.errors import CaptionlabError
lazy from captionlab.pipeline.settings import PARAMS
lazy from captionlab.pipeline.tuning import tune


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("system", metavar="SYSTEM", help="a system or a fusion method that has ranges under `tune`")
    parser.add_argument("--trials", type=int, required=True, metavar="N", help="in all, with those that have run")
    parser.add_argument("--configfile", type=Path, nargs="+", default=[], metavar="FILE", help="as for snakemake")


def run(args: Namespace) -> None:
    if args.trials < 1:
        raise CaptionlabError("--trials must be 1 or more.")
    print(tune(args.system, args.trials, [PARAMS, *args.configfile]), end="")
