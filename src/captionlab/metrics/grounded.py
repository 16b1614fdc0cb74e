"""Scores of a caption against its image: CLIPScore (Hessel et al. 2021), PAC-S (Sarto et al. 2023) and SigLIP."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from PIL.Image import Image

from captionlab.progress import batches

PROMPT = "A photo depicts "
WEIGHTS = {"clip_s": 2.5, "pac_s": 2.0, "siglip_s": 1.0}


def image_vectors(towers: Any, images: Sequence[str], picture: Callable[[str], Image]) -> dict[str, np.ndarray]:
    parts = (towers.images([picture(i) for i in images[p]]) for p in batches(len(images), 16, "encoding images"))
    return dict(zip(images, np.concatenate(list(parts)), strict=True))


def grounded_scores(
    towers: Any, metric: str, images: np.ndarray, candidates: list[str], references: list[list[str]] | None
) -> dict[str, np.ndarray]:
    """`metric` for unit image vectors [N, D], and its Ref form when references are given."""
    texts = sorted({*candidates, *(text for group in references or [] for text in group)})
    prompted = [text.lower() if metric == "siglip_s" else PROMPT + text for text in texts]
    vectors = dict(zip(texts, towers.texts(prompted).astype(float), strict=True))
    ours = np.stack([vectors[text] * bool(text) for text in candidates])
    scores = {metric: WEIGHTS[metric] * (ours * images).sum(1).clip(0)}
    if references:
        closest = np.array(
            [max(0, *(v @ vectors[t] for t in group)) for v, group in zip(ours, references, strict=True)]
        )
        scores[f"ref{metric}"] = 2 * scores[metric] * closest / (scores[metric] + closest).clip(1e-12)
    return scores
