"""`captionlab caption`."""

import json
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from captionlab.errors import CaptionlabError
lazy from captionlab.captioner import Captioner
lazy from captionlab.data.pictures import find_pictures


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a folder of ours, a transformers folder or a Hub id")
    parser.add_argument("pictures", type=Path, nargs="+", metavar="IMAGE_OR_FOLDER")
    diffusion = parser.add_argument_group("for diffusion models")
    diffusion.add_argument("--length", type=int, metavar="WORDS", help="write exactly this many words")
    diffusion.add_argument("--template", metavar="TEXT", help='fill each blank with a word, as in "a _ on a _"')
    diffusion.add_argument("--steps", type=int, metavar="N", help="denoising steps")
    diffusion.add_argument("--guidance", type=float, metavar="WEIGHT", help="how hard the image steers a tuned model")
    diffusion.add_argument("--seed", type=int, default=0, help="for the noise")
    pretrained = parser.add_argument_group("for transformers models")
    pretrained.add_argument("--prompt", metavar="TEXT", help="in place of the model's own request for a caption")
    pretrained.add_argument("--trust-remote-code", action="store_true", help="let a model run code that it brings")
    parser.add_argument("--json", action="store_true", help='print {"file name": "caption"}, which `score` reads')


def run(args: Namespace) -> None:
    named: list[tuple[str, Path]] = []
    for path in args.pictures:
        named += [(p.name, p) for p in find_pictures(path)] if path.is_dir() else [(path.name, path)]
    if not named:
        raise CaptionlabError(f"There are no pictures in {', '.join(map(str, args.pictures))}.")
    counts = Counter(name for name, _ in named)
    paths = {name if counts[name] == 1 else path.as_posix(): path for name, path in named}
    sampling = {key: value for key in ("steps", "guidance") if (value := getattr(args, key)) is not None}
    captioner = Captioner(args.model, args.prompt, args.trust_remote_code, **sampling)
    said = captioner.caption_each(list(paths.values()), args.seed, args.length, args.template)
    captions = {name: own for name, own in zip(paths, said, strict=True) if isinstance(own, str)}
    print(json.dumps(captions, indent=1) if args.json else "\n".join(f"{n}\t{c}" for n, c in captions.items()))
    if faults := [str(own) for own in said if not isinstance(own, str)]:
        raise CaptionlabError("\n  ".join([f"{len(faults)} of {len(said)} pictures could not be read:", *faults]))
