"""The captions that are being scored, and the work on them that several metrics share."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.metadata import version
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
from PIL.Image import Image

from captionlab import overlap
from captionlab.metrics import ngrams
from captionlab.metrics.language import Language, language_of
from captionlab.text import words


def versions(*packages: str) -> str:
    return "|".join(f"{package}:{version(package)}" for package in packages)


@dataclass
class Corpus:
    """One row for each system's image. `images`, `captions`, `samples` and `references` have an entry a row."""

    rows: pd.DataFrame
    code: str | None = None  # The language that the user named.
    picture: Callable[[str], Image] | None = None  # By image, as are the next.
    clip_vectors: dict[str, np.ndarray] | None = None
    clip: tuple[str, str] = ("ViT-B-32-quickgelu", "openai")
    # Gives a metric's array of the images alone, which a study then computes once for all of its systems.
    of_images: Callable[[Any, Callable[[], np.ndarray]], np.ndarray] = lambda metric, compute: compute()
    wanted: list[str] = field(default_factory=list)  # The metrics that are being computed.
    shared: dict[Any, Any] = field(default_factory=dict)  # For a metric to leave work to another.
    models: dict[Any, Any] = field(default_factory=dict)  # Likewise, but kept for the next corpus.
    background: ExitStack = field(default_factory=ExitStack)  # Closed when all scores are in.

    def __post_init__(self) -> None:
        self.images: list[str] = self.rows["image"].tolist()
        self.samples: list[list[str]] = self.rows["samples"].tolist()
        self.captions = [samples[0] for samples in self.samples]
        self.references: list[list[str]] = self.rows["references"].tolist()
        self.systems: list[np.ndarray] = list(self.rows.groupby("system", sort=False).indices.values())

    def model[T](self, load: Callable[..., T], *arguments: Any) -> T:
        """`load(*arguments)`, once."""
        if (key := (load, *arguments)) not in self.models:
            self.models[key] = load(*arguments)
        model: T = self.models[key]
        return model

    @cached_property
    def language(self) -> Language:
        return language_of([*texts for texts in self.rows.drop_duplicates("image")["references"]], self.code)

    @property
    def english(self) -> bool:
        return self.language.code == "en"

    def words(self, caption: str) -> list[str]:
        return words(caption, self.language.code)

    @cached_property
    def tokenized(self) -> tuple[list[str], list[list[str]]]:
        """The captions and the references as the n-gram scores see them, with a space between tokens."""
        captions, references = self.captions, self.references
        if not self.language.treebank:
            spaced = cache(lambda text: " ".join(self.words(text)))
            return list(map(spaced, captions)), [list(map(spaced, own)) for own in references]
        groups = [[captions[i] for i in rows] for rows in self.systems]
        groups += [[text for i in rows for text in references[i]] for rows in self.systems]
        done, count = ngrams.tokenize(groups), len(self.systems)
        ours, theirs = list(captions), list(references)
        for rows, candidates, flat in zip(self.systems, done[:count], map(iter, done[count:]), strict=True):
            for i, candidate in zip(rows, candidates, strict=True):
                ours[i], theirs[i] = candidate, list(islice(flat, len(references[i])))
        return ours, theirs

    @cached_property
    def grams(self) -> overlap.Grams:
        ours, theirs = self.tokenized
        return overlap.Grams(chain(ours, *theirs))

    @property
    def ngram_signature(self) -> str:
        return f"{'tok:ptb-3.4.1' if self.language.treebank else self.language.signature}|{versions('pycocoevalcap')}"
