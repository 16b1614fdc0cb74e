"""`captionlab fuse`."""

import re
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from captionlab.cli.options import add_common, columns, located, print_tables
from captionlab.errors import CaptionlabError
from captionlab.modelfiles import REMOTE_CODE
lazy from captionlab.commands.folder import run_command
lazy from captionlab.commands.fuse import METHOD, fusing_study, name_from
lazy from captionlab.data.recognise import recognise, recognise_pool
lazy from captionlab.report.changes import worse
lazy from captionlab.report.grid import read_table


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("models", nargs="+", metavar="NAME=MODEL", help="two or more; NAME defaults to the folder's")
    parser.add_argument("--images", type=Path, required=True, metavar="POOL", help="pictures; they need no captions")
    many: dict[str, Any] = {"action": "append", "default": []}
    parser.add_argument("--known", metavar="NAME=DATA", help="pictures or pairs from a model's own ground", **many)
    parser.add_argument("--test", type=Path, metavar="DATA", help="pairs to score on, before and after", **many)
    add_common(parser)


def _named(given: list[str]) -> dict[str, str]:
    """`dogs/best`, as `captionlab train` leaves it, is called `dogs`."""
    named: dict[str, str] = {}
    for text in given:
        if (split := re.fullmatch(r"([^=/]+)=(.+)", text)) and not Path(text).exists():
            name, value = split.groups()
        else:
            path = Path(text).absolute()
            name, value = name_from(path.parent if path.name == "best" else path), text
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,29}", name) or name == METHOD:
            raise CaptionlabError(f"{name!r} cannot be a name. Use a letter and up to 29 more letters, digits or _.")
        if name.lower() in map(str.lower, named):
            raise CaptionlabError(f"The name {name!r} is given twice. Give each its own, as in NAME={value}.")
        named[name] = value
    return named


def run(args: Namespace) -> None:
    models = {name: located(model) for name, model in _named(args.models).items()}
    known = {name: Path(data).resolve() for name, data in _named(args.known).items()}
    pool, tests = args.images.resolve(), list(dict.fromkeys(data.resolve() for data in args.test))
    if len(models) < 2:
        raise CaptionlabError("Give two models or more.")
    if strangers := known.keys() - models.keys():
        raise CaptionlabError(f"--known: {min(strangers)!r} is not among the models, {', '.join(models)}.")
    for model in map(Path, models.values()):
        if model.is_absolute() and (
            model.is_relative_to(output := args.output.resolve()) or output.is_relative_to(model)
        ):
            raise CaptionlabError(f"The output would change the model {model}. Choose another folder.")

    def study() -> dict[str, Any]:
        own = {name: recognise(data, captioned=False, **columns(args)) for name, data in known.items()}
        return fusing_study(models, recognise_pool(pool), own, [recognise(data, **columns(args)) for data in tests])

    given = {"command": "fuse", "models": models, "images": str(pool), "test": list(map(str, tests))}
    given |= {"known": {name: str(data) for name, data in known.items()}, "trust_remote_code": args.trust_remote_code}
    links = {f"models/{name}": f"{METHOD}-{name}" for name in models}
    with REMOTE_CODE.set(args.trust_remote_code):
        results = run_command(args.output, given | columns(args), study, links)
    print_tables(results, "changes")
    for sentence in worse(read_table(results / "tables/changes.csv")) if tests else ():
        print(sentence)
    print(f"The fused models are in {args.output / 'models'}, and the report is {args.output / 'report.html'}.")
