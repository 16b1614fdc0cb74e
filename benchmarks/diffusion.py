"""Captions steered by a classifier, from the models of the `small` study."""

import subprocess
import sys
from pathlib import Path

import torch

from benchmarks.measure import Work
from captionlab import score
from captionlab.captioners.diffusion.sampling import caption
from captionlab.captioners.diffusion.settings import Denoising, Steering
from captionlab.captioners.diffusion.training import load_system
from captionlab.data.manifest import Manifest
from captionlab.encoders.store import Features
from captionlab.pipeline.scaffold import create_study

STUDY, IMAGES = Path(".captionlab/benchmarks/small"), 128
MODELS = "results/small/models/classifier", "results/small/models/classifier_tuned"


def prepare(data: Path) -> None:
    """Train the two models in a study folder of their own, unless they are up to date there."""
    if not STUDY.exists():
        create_study(STUDY, "small")
    command = ["snakemake", *MODELS, "--cores", "all", "--quiet", "--config", f"data_root={data.resolve()}"]
    subprocess.run([sys.executable, "-m", *command], cwd=STUDY, stdout=sys.stderr, check=True)


def diffusion_sample(data: Path, ours: bool) -> Work:
    """`classifier_tuned` against the paper's model at 200 steps of three updates. The output is CIDEr."""
    manifest, model = Manifest(STUDY / "data/small/manifests/coco.parquet"), load_system(STUDY / MODELS[ours])
    features = Features([STUDY / "data/small/features/clip/coco.held.npy"])[manifest.rows("val")[:IMAGES]]
    settings, references = Steering(samples=1, candidates=None) if ours else Denoising(samples=1), manifest.references

    def cider(said: list[list[str]]) -> float:
        captions = dict(zip(manifest.ids("val"), said, strict=False))
        return score({"one": captions}, references("val"), metrics=["cider"]).values()["one"]["cider"]

    torch.manual_seed(0)
    return Work(lambda: caption(model, features, settings), cider)
