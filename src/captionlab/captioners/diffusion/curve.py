"""Validation CIDEr in the course of training.

The published loss is no guide to quality: it goes on falling as the learned embeddings shrink.
"""

import numpy as np

from captionlab import runtime
from captionlab.captioners.diffusion.base import WordModel
from captionlab.data.manifest import Pairs
from captionlab.encoders.store import Features
from captionlab.overlap import Grams
from captionlab.progress import log
from captionlab.text import words

CHECKS, IMAGES = 16, 500


class LearningCurve:
    """CIDEr-D of one sample an image, on plain words, at evenly spaced epochs."""

    def __init__(self, model: WordModel, features: Features, val: Pairs) -> None:
        self.model, self.sampling = model, model.settings.checks.changed(samples=1, candidates=None)
        self.epochs = set(np.ceil(np.arange(1, CHECKS + 1) * model.settings.epochs / CHECKS).astype(int))
        rows = np.unique(val.rows)[:IMAGES]
        self.features = features[rows]
        self.references = [list(map(self._spaced, val.texts(np.flatnonzero(val.rows == row)))) for row in rows]

    def _spaced(self, caption: str) -> str:
        return " ".join(words(caption, self.model.vocabulary.language))

    def __call__(self, epoch: int) -> dict[str, float]:
        if epoch not in self.epochs:
            return {}
        runtime.seed("learning curve")
        said = [self._spaced(caption) for (caption,) in self.model.caption(self.features, self.sampling)]
        grams = Grams([*said, *(text for own in self.references for text in own)])
        cider = float(grams.cider(said, self.references).mean())
        log.info("epoch %d: validation CIDEr %.3f", epoch, cider)
        return {"val_cider": cider}
