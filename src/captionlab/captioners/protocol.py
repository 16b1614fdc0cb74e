"""What a captioner is, and what a kind of captioner must say about itself."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, Protocol

from captionlab.config import Sampling, Section
from captionlab.errors import CaptionlabError
from captionlab.files import files_below, own_files
from captionlab.modelfiles import read_config
from captionlab.registry import Registered, Registry

Reads = Literal["vectors", "pictures"]
Table = Literal["fusion", "fusion_comparison", "game_ablation", "diffusion"]


class Model(Protocol):
    """A captioner. To be stored it also has `save(folder)`, and to play the tuned game `learn(images, captions)`."""

    def caption(self, images: Any, sampling: Any) -> Sequence[str | list[str]]:
        """For each image a caption, or several with the best first.

        `images` is unit vectors [N, D] of the system's encoder, or N Pillow pictures if its kind `reads` those.
        """
        ...


class Kind(Registered):
    """How one sort of captioner is made. A subclass has these class methods:

    `train(task) -> Model` and `load(folder) -> Model`, if it learns; or else
    `build(settings, models) -> Model`, from the models of the systems that it needs, if any.
    """

    registry: ClassVar[Registry[Kind]] = Registry("kind", "captioners", "methods")
    Settings: ClassVar[type[Section]] = Section
    sampling: ClassVar[Section] = Sampling(temperature=0, beams=3)  # Unless the study or the caller gives another.
    reads: ClassVar[Reads] = "vectors"
    batch: ClassVar[int] = 1024  # Images captioned between checkpoints.
    records: ClassVar[tuple[str, ...]] = ()  # The tables that training leaves in `task.records`.
    trains_in_parallel: ClassVar[bool] = False  # On `compute.processes` processes.
    learns_from_data: ClassVar[bool] = True  # Whether `train` reads its datasets.
    inherits: ClassVar[bool] = False  # Whether it has the sampling, the seeds and the target of the system it needs.

    train: ClassVar[Callable[..., Any]]
    load: ClassVar[Callable[..., Any]]
    build: ClassVar[Callable[..., Any]]

    @classmethod
    def stores_model(cls) -> bool:
        return hasattr(cls, "train")

    @classmethod
    def wrote(cls, config: dict[str, Any]) -> bool:
        """Whether a model's folder with this `config.json` is for this kind's `load`."""
        return bool(config["kind"] == cls.name)

    @classmethod
    def check(cls, settings: Any, sampling: Any, has_patches: bool) -> None:
        """Raise ValueError for settings that do not go together."""

    @classmethod
    def check_needs(cls, settings: Any, needs: list[type[Kind]]) -> None:
        """Raise ValueError unless it can be made from models of these kinds."""

    @classmethod
    def preflight(cls, settings: Any, runs_here: bool) -> None:
        """Raise CaptionlabError if training is bound to fail. `runs_here` is whether this machine's memory counts."""

    @classmethod
    def given_model(cls, settings: Any) -> Path | None:
        """A model that it gives unchanged. The system then reads and samples as that model does."""
        return None

    @classmethod
    def copy(cls, model: Path, folder: Path, usage: dict[str, Any]) -> None:
        """Fill `folder`, so that it loads as `model` does."""
        for file in own_files(model) or files_below(model):
            (place := folder / file.relative_to(model)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, place)

    @classmethod
    def uses(cls, settings: Any) -> list[type]:
        """The other registered kinds that its settings name. Their code counts as its own."""
        return []

    @classmethod
    def encoded_captions(cls, settings: Any) -> int | None:
        """How many of each dataset's captions it trains on as vectors of the text tower. None is all."""
        return 0


KINDS = Kind.registry


@dataclass(frozen=True)
class System:
    """One captioner of a study, and one row of its tables. Names refer to the study's other parts."""

    name: str
    kind: str
    settings: Section
    needs: tuple[str, ...]  # The systems that it is made from.
    datasets: tuple[str, ...]  # That it learns from.
    tested: tuple[str, ...]  # The datasets that it is scored on.
    encoder: str | None  # None if it reads pictures.
    sampling: Section
    seeds: tuple[int, ...]
    method: str  # A fusion method gives a system for each agent. Any other system is a method of its own.
    agent: str | None = None
    table: Table | None = None  # That it joins, beside the leaderboard.
    target: str | None = None  # Without one, it is part of the default target.
    splits: tuple[str, ...] = ("test", "val")
    pooled: tuple[str, ...] = ()  # For a fusion method: the datasets whose game images it may use.
    clip: str | None = None  # If it reads pictures: the encoder with which it judges in a game.

    @property
    def every_dataset(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.datasets, *self.tested, *self.pooled)))

    @property
    def model_kind(self) -> type[Kind]:
        """The kind itself, or that of the model that it is given."""
        given = KINDS[self.kind].given_model(self.settings)
        return kind_of(given) if given else KINDS[self.kind]


def kind_of(folder: Path) -> type[Kind]:
    config = read_config(folder)
    for kind in KINDS.values():
        if hasattr(kind, "load") and kind.wrote(config):
            return kind
    raise CaptionlabError(f"{folder} holds a model of the kind {config['kind']!r}. Name the plug-in that has it.")


def load_model(folder: Path) -> Any:
    return kind_of(folder).load(folder)


def caption_all(model: Model, images: Any, sampling: Any, **options: Any) -> list[list[str]]:
    """Each image's samples, from a captioner that may be a user's."""
    said = list(model.caption(images, sampling, **options)) if len(images) else []
    if len(said) != len(images):
        raise CaptionlabError(f"A captioner gave {len(said)} captions for {len(images)} images.")
    samples = [list(own) if isinstance(own, list | tuple) else [own] for own in said]
    for own in samples:
        if not own or not all(isinstance(caption, str) for caption in own):
            raise CaptionlabError(f"A captioner must give text for each image, and gave {own!r:.100}.")
    return samples
