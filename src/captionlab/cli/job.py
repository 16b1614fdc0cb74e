"""`captionlab job`."""

from argparse import ArgumentParser, Namespace

lazy from captionlab.pipeline.runner import run_job


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="JOB")


def run(args: Namespace) -> None:
    run_job(args.name)
