"""`captionlab plan`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from captionlab.errors import CaptionlabError
from captionlab.modelfiles import REMOTE_CODE
lazy from captionlab.jobs.graph import Graph
lazy from captionlab.jobs.layout import Layout
lazy from captionlab.pipeline.preflight import preflight
lazy from captionlab.pipeline.settings import PARAMS, load_study
lazy from captionlab.planning.plan import Plan


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("targets", nargs="*", metavar="TARGET", help="fusion_comparison or diffusion_comparison")
    parser.add_argument("--configfile", type=Path, nargs="+", default=[], metavar="FILE", help="as for Snakemake")


def run(args: Namespace) -> None:
    graph = Graph(Layout(study := load_study([PARAMS, *args.configfile])), args.targets)
    if unknown := set(args.targets) - set(graph.possible_targets):
        raise CaptionlabError(f"The study has no target {min(unknown)!r}. It has {graph.possible_targets or 'none'}.")
    preflight(study)
    with REMOTE_CODE.set(study.trust_remote_code):
        print(Plan(graph))
