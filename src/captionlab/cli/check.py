"""`captionlab check`."""

from argparse import ArgumentParser, Namespace

lazy from captionlab.pipeline.dvcfile import check_study


def arguments(parser: ArgumentParser) -> None:
    pass


def run(args: Namespace) -> None:
    check_study()
