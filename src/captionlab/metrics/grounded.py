"""Scores of a caption against its image: CLIPScore (Hessel et al. 2021), PAC-S (Sarto et al. 2023) and SigLIP."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field
lazy import numpy as np
lazy from PIL.Image import Image

from captionlab.config import Section
from captionlab.metrics.metric import Metric
from captionlab.progress import batches, log
from captionlab.registry import register
lazy from captionlab.encoders import pac_plus
lazy from captionlab.encoders.clip import Clip
lazy from captionlab.encoders.siglip import Siglip
lazy from captionlab.metrics.corpus import Corpus, versions

PROMPT = "A photo depicts "
WEIGHTS = {"clip_s": 2.5, "pac_s": 2.0, "pac_s_plus": 2.0, "siglip_s": 1.0}


def image_vectors(towers: Any, images: Sequence[str], picture: Callable[[str], Image]) -> np.ndarray:
    parts = (towers.images([picture(i) for i in images[p]]) for p in batches(len(images), 16, "encoding images"))
    return np.concatenate(list(parts))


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


class Grounded(Metric):
    """A score and its Ref form share one pass."""

    cost = 3

    @property
    def family(self) -> str:
        return self.name.removeprefix("ref")

    def towers(self, corpus: Corpus) -> Any:
        raise NotImplementedError

    def stored_vectors(self, corpus: Corpus) -> dict[str, np.ndarray] | None:
        return None

    def score(self, corpus: Corpus) -> np.ndarray:
        if self.name not in corpus.shared:
            log.info("scoring %s", self.family)
            towers, vectors = self.towers(corpus), self.stored_vectors(corpus)
            if vectors is None:
                assert corpus.picture
                distinct = list(dict.fromkeys(corpus.images))
                encoded = corpus.of_images(self, partial(image_vectors, towers, distinct, corpus.picture))
                vectors = dict(zip(distinct, encoded, strict=True))
            images = np.stack([vectors[image] for image in corpus.images])
            references = corpus.references if f"ref{self.family}" in corpus.wanted else None
            corpus.shared |= grounded_scores(towers, self.family, images, corpus.captions, references)
        return np.asarray(corpus.shared[self.name])


@register("clip_s")
class ClipScore(Grounded):
    label, rank = "CLIP-S", 6
    reads_clip_vectors = True

    def weights(self, corpus: Corpus) -> tuple[str, str]:
        return corpus.clip

    def towers(self, corpus: Corpus) -> Clip:
        return corpus.model(Clip, *self.weights(corpus))

    def stored_vectors(self, corpus: Corpus) -> dict[str, np.ndarray] | None:
        return corpus.clip_vectors

    def obstacle(self, corpus: Corpus) -> str | None:
        multilingual = re.search("xlm|nllb|i18n|siglip2|multilingual", " ".join(self.weights(corpus)).lower())
        if not corpus.english and not multilingual:
            return "knows only English"
        return "needs pictures" if corpus.picture is None and self.stored_vectors(corpus) is None else None

    def signature(self, corpus: Corpus) -> str:
        name, weights = self.weights(corpus)
        model = f"model:{name}/{Path(weights).name}|prompt:{PROMPT!r}"
        return f"{model}|{versions('open_clip_torch')}|weight:{WEIGHTS[self.family]}"


@register("refclip_s")
class RefClipScore(ClipScore):
    label = "RefCLIP-S"


@register("pac_s")
class PacScore(ClipScore):
    label, rank = "PAC-S", 7
    reads_clip_vectors = False

    class Settings(Section):
        pac_weights: Path | None = Field(None, description="PAC-S's clip_ViT-B-32.pth")

    @property
    def file(self) -> Path | None:
        return self.settings.pac_weights

    def weights(self, corpus: Corpus) -> tuple[str, str]:
        return "ViT-B-32-quickgelu", str(self.file)

    def stored_vectors(self, corpus: Corpus) -> None:
        return None

    def obstacle(self, corpus: Corpus) -> str | None:
        return super().obstacle(corpus) or (None if self.file else "needs weights")


@register("refpac_s")
class RefPacScore(PacScore):
    label = "RefPAC-S"


@register("pac_s_plus")
class PacPlusScore(PacScore):
    label = "PAC-S++"

    class Settings(Section):
        pac_plus_weights: Path | None = Field(None, description="PAC++_clip_ViT-B-32.pth, or the one for ViT-L-14")

    @property
    def file(self) -> Path | None:
        return self.settings.pac_plus_weights

    def weights(self, corpus: Corpus) -> tuple[str, str]:
        return pac_plus.backbone(str(self.file)) if self.file else "", str(self.file)

    def towers(self, corpus: Corpus) -> Clip:
        return corpus.model(pac_plus.load, *self.weights(corpus))


@register("refpac_s_plus")
class RefPacPlusScore(PacPlusScore):
    label = "RefPAC-S++"


@register("siglip_s")
class SiglipScore(Grounded):
    label, rank = "SigLIP-S", 8

    class Settings(Section):
        siglip_model: str = Field("google/siglip-base-patch16-224", description="a SigLIP model's name or folder")

    def towers(self, corpus: Corpus) -> Siglip:
        return corpus.model(Siglip, self.settings.siglip_model)

    def obstacle(self, corpus: Corpus) -> str | None:
        if not corpus.english and re.fullmatch(
            r"google/siglip-(?!.*(multilingual|i18n)).*", self.settings.siglip_model
        ):
            return "knows only English with this model"
        return None if corpus.picture else "needs pictures"

    def signature(self, corpus: Corpus) -> str:
        model = f"model:{self.settings.siglip_model}|prompt:none|case:lower"
        return f"{model}|{versions('transformers')}|weight:{WEIGHTS[self.family]}"
