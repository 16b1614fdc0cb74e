"""What a metric must say about itself."""

from typing import Any, ClassVar

from pydantic import ValidationError

from captionlab.config import Section
from captionlab.errors import first_fault
from captionlab.registry import Registered, Registry
lazy from captionlab.metrics.corpus import Corpus


class Metric(Registered):
    """`score` gives a value for each row, and a system's score is their mean.

    A metric that pools counts over images, as BLEU does, names a column for its `counts`. Then `score` gives the
    counts [N, K], and `pool` turns sums of them [..., K] into values [...].
    """

    registry: ClassVar[Registry[Metric]] = Registry("metric", "metrics")
    Settings: ClassVar[type[Section]] = Section  # Each is a key of `scoring`, and an option of `score`.
    label: ClassVar[str] = ""  # In tables, if not its name.
    counts: ClassVar[str | None] = None
    reads_clip_vectors: ClassVar[bool] = False  # A study then gives it the images' stored vectors.
    cost: ClassVar[int] = 0  # The cheaper run first.

    def __init__(self, settings: Any) -> None:
        self.settings = settings

    def obstacle(self, corpus: Corpus) -> str | None:
        """Why this corpus cannot be scored, as in "needs pictures"."""
        return None

    def prepare(self, corpus: Corpus) -> None:
        """Start any work that can go on while the cheaper metrics run."""

    def score(self, corpus: Corpus) -> Any:
        """Work that goes on in the background may return a function that waits for the values."""
        raise NotImplementedError

    def signature(self, corpus: Corpus) -> str:
        """All that someone needs to get the same score."""
        return "|".join(f"{key}:{getattr(value, 'name', value)}" for key, value in self.settings)

    @classmethod
    def pool(cls, totals: Any) -> Any:
        raise NotImplementedError


METRICS = Metric.registry


def label_of(metric: str) -> str:
    return (metric in METRICS and METRICS[metric].label) or metric


def metric_options() -> dict[str, Any]:
    """Every metric's settings, as pydantic's fields by key."""
    return {key: field for metric in METRICS.values() for key, field in metric.Settings.model_fields.items()}


def metric_settings(names: list[str], options: dict[str, Any]) -> dict[str, Section]:
    """Each metric's own share of `options`. Raises ValueError."""
    if unknown := sorted(options.keys() - metric_options().keys()):
        raise ValueError(f"{unknown[0]}: no metric has this setting")
    shares = {name: METRICS[name].Settings for name in names}
    try:
        return {
            name: own(**{k: v for k, v in options.items() if k in own.model_fields}) for name, own in shares.items()
        }
    except ValidationError as error:
        raise ValueError(first_fault(error, "")) from None
