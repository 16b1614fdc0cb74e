"""CHAIR (Rohrbach et al. 2018): objects that a caption names and its image lacks. Lower is better.

As in that paper, an object is present if COCO's labels or a reference caption has it. The words for each category
are our own list, and an object counts once a caption, so values are not those of the authors' script.
"""

from pathlib import Path
from typing import ClassVar

from pydantic import Field
lazy import numpy as np

from captionlab.config import Section
from captionlab.metrics.metric import Metric
from captionlab.registry import register
lazy from captionlab.data.objects import read_labels
lazy from captionlab.metrics.categories import Mentions
lazy from captionlab.metrics.corpus import Corpus


@register("chair")
class Chair(Metric):
    """CHAIRi: the share of all named objects that are not there."""

    label = "CHAIRi"
    counts: ClassVar[str | None] = "chair_counts"

    class Settings(Section):
        labels: Path | None = Field(None, description="COCO's instance annotations, for CHAIR")

    def _labelled(self, corpus: Corpus) -> dict[str, set[str] | None]:
        _, present, lookup = corpus.model(read_labels, self.settings.labels)
        return {image: present.get(lookup.find(image) or "") for image in corpus.images}

    def obstacle(self, corpus: Corpus) -> str | None:
        if not corpus.english:
            return "knows only English"
        if not self.settings.labels:
            return "needs labels"
        missing = [image for image, own in self._labelled(corpus).items() if own is None]
        return f"needs labels for every image, and {missing[0]!r} has none" if missing else None

    def _count(self, corpus: Corpus) -> np.ndarray:
        """[N, 2]: each caption's absent objects, and all that it names."""
        mentions, labelled = Mentions(corpus.model(read_labels, self.settings.labels)[0]), self._labelled(corpus)
        counts = []
        for image, caption, references in zip(corpus.images, corpus.captions, corpus.references, strict=True):
            named = mentions(caption)
            counts.append((len(named.difference(labelled[image] or (), *map(mentions, references))), len(named)))
        return np.array(counts)

    def score(self, corpus: Corpus) -> np.ndarray:
        return self._count(corpus)

    def signature(self, corpus: Corpus) -> str:
        return f"{super().signature(corpus)}|present:labels+references|words:captionlab|mentions:distinct"

    @classmethod
    def pool(cls, totals: np.ndarray) -> np.ndarray:
        return totals[..., 0] / totals[..., 1].clip(1)


@register("chair_s")
class ChairBySentence(Chair):
    """CHAIRs: the share of captions that name such an object."""

    label = "CHAIRs"
    counts = None

    def score(self, corpus: Corpus) -> np.ndarray:
        return self._count(corpus)[:, 0] > 0
