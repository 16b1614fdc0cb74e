"""`captionlab init`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from captionlab.pipeline.scaffold import create_study


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--preset", default="demo", metavar="NAME", help="demo (the default), small, gpt2, paper, ...")


def run(args: Namespace) -> None:
    create_study(args.folder, args.preset)
    print(f"Made {args.folder}. In it, run `snakemake --cores all` or `dvc repro`.")
