"""CLIP's vectors of captions and of photographs."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import open_clip
import torch
from PIL import Image

from benchmarks.measure import Work
from captionlab import runtime
from captionlab.data import pictures
from captionlab.data.references import References
from captionlab.encoders.clip import Clip
from captionlab.kernels import FastLinear

CLIP, PHOTOGRAPHS = ("ViT-B-32-quickgelu", "openai"), 256


def read_captions(data: Path, count: int, start: int = 0) -> list[str]:
    references = References.read(data / "scores/thumb/references.json")
    return [own[0] for own in references.captions.values()][start : start + count]


@torch.no_grad()
@FastLinear()
def _in_batches(encode: Callable, inputs: torch.Tensor) -> np.ndarray:
    return torch.cat([encode(part.to(runtime.device()), normalize=True) for part in inputs.split(64)]).cpu().numpy()


def text_encoder(ours: bool) -> Callable:
    if ours:
        return Clip(*CLIP).texts
    model, tokenize = open_clip.create_model(*CLIP, device=runtime.device()).eval(), open_clip.get_tokenizer(CLIP[0])
    return lambda texts: _in_batches(model.encode_text, tokenize(list(texts)))


def clip_text(data: Path, ours: bool) -> Work:
    encode, captions = text_encoder(ours), read_captions(data, 400)
    return Work(lambda: encode(captions))


def clip_image(data: Path, ours: bool) -> Work:
    """From the files, in the batches of the stage `features`."""
    every = pictures.find_pictures(data / "coco")
    paths = every[:: len(every) // PHOTOGRAPHS][:PHOTOGRAPHS]
    if ours:
        clip, parts = Clip(*CLIP), [paths[start : start + 16] for start in range(0, len(paths), 16)]
        return Work(lambda: np.concatenate([clip.images(runtime.each(pictures.load, part)) for part in parts]))
    model, _, preprocess = open_clip.create_model_and_transforms(*CLIP, device=runtime.device())
    encode = model.eval().encode_image
    return Work(lambda: _in_batches(encode, torch.stack(runtime.each(lambda p: preprocess(Image.open(p)), paths))))
