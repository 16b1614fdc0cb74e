"""The `captionlab` command. Each subcommand is a module here, with `arguments(parser)` and `run(args)`."""

import argparse
import io
import logging
import os
import signal
import sys
from importlib import import_module
from pathlib import Path

from captionlab.cli.process import quick_exit, tune_process
from captionlab.errors import explain
from captionlab.registry import load_plugins

COMMANDS = {
    "train": "train or fine-tune a captioner on your captioned pictures",
    "fuse": "let models teach each other through uncaptioned pictures",
    "init": "make a study folder",
    "sync": "bring a study folder up to date with its params.yaml and with this release",
    "check": "validate params.yaml, its data and dvc.yaml",
    "plan": "say what a run would do, and about what it would take",
    "tune": "search a system's settings on the validation images",
    "caption": "caption pictures with a model of ours or of transformers",
    "score": "score caption files against references",
    "job": "run one job of a study (the rules call this)",
}


def _parse(argv: list[str]) -> argparse.Namespace:
    """Only the command that is asked for is imported, so that `--help` is instant."""
    plugins = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    plugins.add_argument(
        "--plugin", type=Path, action="append", default=[], metavar="FILE", help="a .py file of your own kinds"
    )
    parser = argparse.ArgumentParser(prog="captionlab", description="Train, run and score image captioners.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, purpose in COMMANDS.items():
        parents = [plugins] if name in ("caption", "score") else []
        command = commands.add_parser(name, help=purpose, description=purpose, parents=parents)
        if argv[:1] == [name]:
            if parents:  # A plug-in's metrics may bring options.
                load_plugins(plugins.parse_known_args(argv)[0].plugin)
            module = import_module(f"captionlab.cli.{name}")
            module.arguments(command)
            command.set_defaults(run=module.run)
    return parser.parse_args(argv)


def main(argv: list[str] | None = None) -> None:
    tune_process()
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    log = logging.getLogger("captionlab")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))  # Unwinding stops Java.
    try:
        args = _parse(sys.argv[1:] if argv is None else argv)
        args.run(args)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except Exception as error:
        if message := explain(error):
            log.error("error: %s", message)
        else:
            log.exception("captionlab failed")
        sys.exit(1)


def program() -> None:
    """`main`, for a process that does nothing else."""
    with quick_exit():
        main()
