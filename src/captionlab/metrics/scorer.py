"""Per-image scores of any number of systems. The command, the API and the pipeline all come here."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from captionlab.config import Section
from captionlab.errors import CaptionlabError
from captionlab.metrics.corpus import Corpus, versions
from captionlab.metrics.metric import METRICS, Metric

MAX_CHARACTERS = 2000


def _checked(metric: Metric, found: Any, count: int) -> np.ndarray:
    """A metric may be a user's."""
    values = np.asarray(found)
    if values.dtype.kind not in "biuf" or values.ndim != (2 if metric.counts else 1) or len(values) != count:
        raise CaptionlabError(f"The metric {metric.name} must give a number for each of {count} captions.")
    if not np.isfinite(values).all():
        raise CaptionlabError(f"The metric {metric.name} gave a value that is not finite.")
    return values if metric.counts else values.astype(float)


class Scorer:
    """Takes each metric's settings by its name. The models that they load serve every corpus."""

    def __init__(self, metrics: Mapping[str, Section]) -> None:
        self.metrics = {name: METRICS[name](settings) for name, settings in metrics.items()}
        self.models: dict[Any, Any] = {}

    def obstacles(self, corpus: Corpus) -> dict[str, str]:
        """What each metric needs that this corpus lacks."""
        return {name: reason for name, metric in self.metrics.items() if (reason := metric.obstacle(corpus))}

    def score(self, corpus: Corpus) -> pd.DataFrame:
        """The corpus's rows, with the caption and each metric in place of `samples` and `references`.

        The first sample is the system's caption; the others count only for length and diversity.
        The result's `attrs` hold `signatures`, and `skipped`: what each metric left out needs.
        """
        for image, samples, references in zip(corpus.images, corpus.samples, corpus.references, strict=True):
            if max(map(len, [*samples, *references])) > MAX_CHARACTERS:
                raise CaptionlabError(f"A caption of the image {image!r} is over {MAX_CHARACTERS} characters long.")
        skipped = self.obstacles(corpus)
        wanted = {name: metric for name, metric in self.metrics.items() if name not in skipped}
        corpus.wanted, corpus.models = list(wanted), self.models
        with corpus.background:
            for metric in wanted.values():
                metric.prepare(corpus)
            found = {metric.name: metric.score(corpus) for metric in sorted(wanted.values(), key=lambda m: m.cost)}
            found = {name: values() if callable(values) else values for name, values in found.items()}

        result = corpus.rows.drop(columns=["samples", "references"]).assign(caption=corpus.captions)
        signatures = {}
        for name, metric in wanted.items():
            values = _checked(metric, found[name], len(result))
            if metric.counts:
                result[name], result[metric.counts] = metric.pool(values), values.tolist()
            else:
                result[name] = values
            signatures[name] = "|".join(filter(None, [name, metric.signature(corpus), versions("captionlab")]))
        result.attrs = {"signatures": signatures, "skipped": skipped}
        return result
