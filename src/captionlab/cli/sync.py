"""`captionlab sync`."""

from argparse import ArgumentParser, Namespace

lazy from captionlab.pipeline.sync import sync_study


def arguments(parser: ArgumentParser) -> None:
    pass


def run(args: Namespace) -> None:
    sync_study()
