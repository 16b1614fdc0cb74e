"""Where a study's files lie (docs/formats.md)."""

from dataclasses import dataclass
from pathlib import Path

from captionlab.captioners.protocol import System
from captionlab.files import STATE
from captionlab.study.settings import Study


def seed_suffix(seed: int) -> str:
    """Seed 0's files carry the system's bare name."""
    return f".seed{seed}" if seed else ""


@dataclass(frozen=True)
class Layout:
    """A trial of `captionlab tune` keeps its captions and scores aside, and the models of the methods `retrained`."""

    study: Study
    retrained: frozenset[str] | None = None
    lane: int = 0  # Trials that run together each have their own.

    @property
    def data(self) -> Path:
        return Path("data", self.study.name)

    @property
    def results(self) -> Path:
        return Path("results", self.study.name)

    @property
    def trial(self) -> Path:
        return STATE / self.study.name / "trial" / str(self.lane)

    def is_aside(self, trained: System | None = None) -> bool:
        return self.retrained is not None and (trained is None or trained.method in self.retrained)

    def _results(self, trained: System | None = None) -> Path:
        return self.trial if self.is_aside(trained) else self.results

    def fetched(self, dataset: str) -> Path:
        return self.data / f"fetched/{dataset}.json"

    def manifest(self, dataset: str) -> Path:
        return self.data / f"manifests/{dataset}.parquet"

    def feature_parts(self, dataset: str, pretraining: bool) -> list[str]:
        """`held` has the test, validation and game images. The others are the pretraining shards."""
        return ["held", *map(str, range(self.study.datasets[dataset].shards if pretraining else 0))]

    def features(self, encoder: str, dataset: str, part: str) -> Path:
        return self.data / f"features/{encoder}/{dataset}.{part}.npy"

    def caption_vectors(self, encoder: str, dataset: str, pairs: int | None) -> dict[str, Path]:
        return {
            role: self.data / f"texts/{encoder}/{dataset}.{pairs or 'all'}.{role}.npy" for role in ("val", "pretrain")
        }

    def model(self, system: System, seed: int) -> Path:
        return self._results(system) / f"models/{system.name}{seed_suffix(seed)}"

    def record(self, record: str, system: System, name: str, seed: int) -> Path:
        file = f"history/{name}{seed_suffix(seed)}.csv"
        return self._results(system) / (
            file if record == "history" else f"scores/{record}-{name}{seed_suffix(seed)}.parquet"
        )

    def captions(self, system: System, seed: int, dataset: str, role: str) -> Path:
        return self._results() / f"captions/{system.name}{seed_suffix(seed)}/{dataset}.{role}.json"

    def scores(self, method: str, seed: int, split: str) -> Path:
        return (
            self._results() / f"scores/{'validation' if split == 'val' else split}-{method}{seed_suffix(seed)}.parquet"
        )
