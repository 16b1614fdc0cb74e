"""Captions steered by a classifier, from the models of the `small` study."""

from pathlib import Path

import torch

from benchmarks.measure import Work
from captionlab import CaptionlabError, score
from captionlab.config import Denoising, Steering
from captionlab.data.manifest import Manifest
from captionlab.diffusion.sampling import caption
from captionlab.diffusion.systems import load_system
from captionlab.encoders.store import Features

IMAGES = 32


def diffusion_sample(data: Path, ours: bool) -> Work:
    """`classifier_tuned` against the paper's model at 200 steps of three updates. The output is CIDEr."""
    folder = Path("results/small/models", "classifier_tuned" if ours else "classifier")
    if not folder.exists():
        raise CaptionlabError(f"it needs {folder}, which small's target diffusion_comparison makes.")
    manifest, model = Manifest(Path("data/small/manifests/coco.parquet")), load_system(folder)
    features = Features([Path("data/small/features/clip/coco.held.npy")])[manifest.rows("val")[:IMAGES]]
    settings, references = Steering(samples=1, candidates=None) if ours else Denoising(samples=1), manifest.references

    def cider(said: list[list[str]]) -> float:
        captions = dict(zip(manifest.ids("val"), said, strict=False))
        return score({"one": captions}, references("val"), metrics=["cider"]).values()["one"]["cider"]

    torch.manual_seed(0)
    return Work(lambda: caption(model, features, settings), cider)
