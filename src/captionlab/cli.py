"""The `captionlab` command. Each subcommand imports what it needs, so that `--help` is instant."""

import argparse
import ctypes
import gc
import io
import json
import logging
import os
import platform
import signal
import sys
from collections import Counter
from pathlib import Path

from captionlab.errors import CaptionlabError, explain
from captionlab.metrics.names import METRICS


def _init(args: argparse.Namespace) -> None:
    from captionlab.pipeline.scaffold import create_study

    create_study(args.folder, args.preset)
    print(f"Made {args.folder}. In it, run `snakemake --cores all` or `dvc repro`.")


def _caption(args: argparse.Namespace) -> None:
    from captionlab.data.pictures import find_pictures

    named: list[tuple[str, Path]] = []
    for path in args.pictures:
        named += [(p.name, p) for p in find_pictures(path)] if path.is_dir() else [(path.name, path)]
    if not named:
        raise CaptionlabError(f"There are no pictures in {', '.join(map(str, args.pictures))}.")
    counts = Counter(name for name, _ in named)
    paths = {name if counts[name] == 1 else path.as_posix(): path for name, path in named}
    from captionlab.captioner import Captioner

    sampling = {key: value for key in ("steps", "guidance") if (value := getattr(args, key)) is not None}
    captioner = Captioner(args.model, **sampling)
    said = captioner.caption_each(list(paths.values()), args.seed, args.length, args.template)
    captions = {name: own for name, own in zip(paths, said, strict=True) if isinstance(own, str)}
    print(json.dumps(captions, indent=1) if args.json else "\n".join(f"{n}\t{c}" for n, c in captions.items()))
    if faults := [str(own) for own in said if not isinstance(own, str)]:
        raise CaptionlabError("\n  ".join([f"{len(faults)} of {len(said)} pictures could not be read:", *faults]))


def _score(args: argparse.Namespace) -> None:
    from captionlab.metrics.api import score
    from captionlab.report.console import describe, require_free, save_scores

    systems = {path.stem: path for path in args.candidates}
    if len(systems) < len(args.candidates):
        raise CaptionlabError("Two candidate files have the same name, and a system is named after its file.")
    if args.output:
        require_free(args.output)
    keys = (
        "bertscore_model",
        "siglip_model",
        "pac_weights",
        "id_column",
        "caption_column",
        "reference_column",
        "language",
    )
    options = {key: value for key in keys if (value := getattr(args, key))}
    metrics = [name.strip().lower() for name in args.metrics.split(",") if name.strip()] if args.metrics else None
    scores = score(systems, args.references, images=args.images, metrics=metrics, **options)
    if args.output:
        save_scores(scores, args.output)
    table, notes = describe(scores)
    print(json.dumps(scores.values(), indent=1) if args.json else table)
    print(notes, end="", file=sys.stderr)


def _sync(args: argparse.Namespace) -> None:
    from captionlab.pipeline.dvcfile import write_dvc_file
    from captionlab.pipeline.privacy import keep_out_of_git

    write_dvc_file()
    keep_out_of_git()


def _check(args: argparse.Namespace) -> None:
    from captionlab.pipeline.dvcfile import check_study

    check_study()


def _job(args: argparse.Namespace) -> None:
    from captionlab.pipeline.runner import run_job

    run_job(args.stage, args.wildcards, args.inputs, args.outputs)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="captionlab", description="Train, run and score image captioners.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    init = commands.add_parser("init", help="make a study folder")
    init.add_argument("folder", type=Path, metavar="DIR")
    init.add_argument("--preset", default="demo", metavar="NAME", help="demo (the default), small, subset or paper")
    init.set_defaults(run=_init)

    caption = commands.add_parser("caption", help="caption pictures with a trained model")
    caption.add_argument("model", type=Path, metavar="MODEL_DIR", help="a folder under results/NAME/models")
    caption.add_argument("pictures", type=Path, nargs="+", metavar="IMAGE_OR_FOLDER")
    diffusion = caption.add_argument_group("for diffusion models")
    diffusion.add_argument("--length", type=int, metavar="WORDS", help="write exactly this many words")
    diffusion.add_argument("--template", metavar="TEXT", help='fill each blank with a word, as in "a _ on a _"')
    diffusion.add_argument("--steps", type=int, metavar="N", help="denoising steps")
    diffusion.add_argument("--guidance", type=float, metavar="WEIGHT", help="how hard the image steers a tuned model")
    diffusion.add_argument("--seed", type=int, default=0, help="for the noise")
    caption.add_argument("--json", action="store_true", help='print {"file name": "caption"}, which `score` reads')
    caption.set_defaults(run=_caption)

    score = commands.add_parser("score", help="score caption files against references")
    score.add_argument(
        "candidates", type=Path, nargs="+", metavar="CANDIDATES", help="JSON, JSON Lines, CSV, TSV, Excel or Parquet"
    )
    score.add_argument("--references", type=Path, required=True, metavar="FILE")
    score.add_argument("--images", type=Path, metavar="DIR", help="the pictures, for the image-text scores")
    score.add_argument(
        "--metrics", metavar="a,b,...", help=f"default: all that the inputs allow, of {', '.join(METRICS)}"
    )
    score.add_argument("--id-column", metavar="NAME", help="the column of image ids, where a file has several")
    score.add_argument("--caption-column", metavar="NAME", help="the column of captions, where a file has several")
    score.add_argument("--reference-column", metavar="NAME", help="the references' column, if it is another")
    score.add_argument("--language", metavar="CODE", help="the captions' language; ja, zh and th have word segmenters")
    score.add_argument("--bertscore-model", metavar="NAME[:LAYER]", help="default: roberta-large")
    score.add_argument("--siglip-model", metavar="NAME", help="default: google/siglip-base-patch16-224")
    score.add_argument("--pac-weights", type=Path, metavar="FILE", help="PAC-S's clip_ViT-B-32.pth")
    score.add_argument(
        "--output", type=Path, metavar="DIR", help="also write intervals, per-image scores and comparisons"
    )
    score.add_argument("--json", action="store_true", help='print {"system": {"metric": value}}')
    score.set_defaults(run=_score)

    commands.add_parser("sync", help="bring dvc.yaml and .gitignore up to date").set_defaults(run=_sync)
    commands.add_parser("check", help="validate params.yaml, its data and dvc.yaml").set_defaults(run=_check)

    job = commands.add_parser("job", help="run one job of a study (the rules call this)")
    job.add_argument("stage")
    for option in ("wildcards", "inputs", "outputs"):
        job.add_argument(
            f"--{option}", nargs="*", default=[], metavar="NAME=VALUE", type=lambda s: s.partition("=")[::2]
        )
    job.set_defaults(run=_job)
    return parser


def tune_process() -> None:
    # Collecting garbage while torch is imported would slow every command.
    gc.set_threshold(50_000)
    # Huge pages halve the time that torch spends on faulting in large tensors.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # oneDNN keeps a kernel for each shape, and captions come in so many that its two caches would take a gigabyte.
    for variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(variable, "64")
    # glibc hands each freed tensor back to the system, and a tenth of a CPU job goes on faulting it in again.
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 2**29)
        ctypes.CDLL(None).mallopt(mmap_threshold, 2**25)


def main(argv: list[str] | None = None) -> None:
    args = _parser().parse_args(argv)
    tune_process()
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    log = logging.getLogger("captionlab")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))  # Unwinding stops Java.
    try:
        args.run(args)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except Exception as error:
        if message := explain(error):
            log.error("error: %s", message)
        else:
            log.exception("captionlab failed")
        sys.exit(1)
