"""Minimum-Bayes-risk captioning: of many candidates, the one whose expected CIDEr is highest."""

from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

lazy import numpy as np

from captionlab.captioners.protocol import Kind, caption_all, load_model
from captionlab.config import Encoder
from captionlab.config.base import Count, Rate, Sampling, Section, Whole
from captionlab.errors import CaptionlabError
from captionlab.files import read_json, write_json
from captionlab.modelfiles import read_config
from captionlab.registry import register
lazy from captionlab.captioners.regression import Regression, unit
lazy from captionlab.captioners.task import Task
lazy from captionlab.overlap import Grams
lazy from captionlab.text import plain_groups

WRITER = "writer"  # Its folder within the model's.
RIDGES = (1.0, 0.3, 0.1, 0.03, 3.0, 10.0, 30.0)  # The first wins a tie.
LEARNT_RIDGE = 0.3  # Of the examples from a game. A model's captions vary less than people's.
DRAFTING = Sampling(temperature=0.7, top_p=0.9)


class ExpectedCiderSettings(Section):
    sharpness: Rate = 1.0
    ridge: Rate | None = None
    neighbours: Count = 20
    drafts: Whole = 32
    pictures: Count = 8000
    patches: bool = False


@register("expected_cider")
class ExpectedCider(Kind):
    """A candidate's CIDEr on each training image is known, and regression on the images predicts it for a new one.

    The candidates are the captions of the images that weigh most, and those of a `writer`, if it has one.
    """

    Settings = ExpectedCiderSettings

    def __init__(
        self,
        vectors: np.ndarray,
        captions: list[list[str]],
        settings: ExpectedCiderSettings,
        writer: Any = None,
        learnt: int = 0,
    ) -> None:
        """The last `learnt` examples are from games."""
        self.settings, self.writer, self.patches = settings, writer, settings.patches
        self._keep(vectors, captions, learnt)

    def _keep(self, vectors: np.ndarray, captions: list[list[str]], learnt: int) -> None:
        """At the precision in which they are stored."""
        kept = np.sort(np.random.default_rng(0).permutation(len(vectors))[: self.settings.pictures])
        self.vectors, self.captions = vectors[kept].astype(np.float16), [captions[row] for row in kept]
        self.references, self.learnt = plain_groups(self.captions), int((kept >= len(vectors) - learnt).sum())
        vars(self).pop("regressions", None)

    def _fit(self, ridge: float) -> list[Regression]:
        """One for its own examples, and one for any from games: neither ridge would suit both."""
        own, learnt = np.split(self.vectors.astype(np.float32), [len(self.vectors) - self.learnt])
        parts = [(own, ridge), (learnt, LEARNT_RIDGE)]
        return [Regression(vectors, self.settings.sharpness, ridge) for vectors, ridge in parts if len(vectors)]

    @cached_property
    def regressions(self) -> list[Regression]:
        return self._fit(self.settings.ridge or RIDGES[0])

    def _weights(self, regressions: list[Regression], images: np.ndarray) -> np.ndarray:
        """[N, examples]. An image goes to the regression that holds its nearest example."""
        nearest = (images.reshape(len(images), -1) @ self.vectors.reshape(len(self.vectors), -1).T).argmax(1)
        owners = np.repeat(range(len(regressions)), [len(own.examples) for own in regressions])
        return np.asarray(np.hstack([own.weights(images) for own in regressions]) * (owners == owners[nearest, None]))

    def choose_ridge(self, images: np.ndarray, references: list[list[str]]) -> None:
        """Varied captions need far more of it than repetitive ones."""
        drafts, theirs = self._drafts(images, self.sampling), plain_groups(references)

        def cider(ridge: float) -> float:
            (ours,) = plain_groups([self._best(self._weights(self._fit(ridge), images), drafts)])
            return float(Grams([*ours, *chain(*theirs)]).cider(ours, theirs).mean())

        self.settings = self.settings.changed(ridge=max(RIDGES, key=cider))

    @classmethod
    def check(cls, settings: ExpectedCiderSettings, sampling: Any, has_patches: bool) -> None:
        if settings.patches and not has_patches:
            raise ValueError("`patches` needs an encoder with `depths` or a `grid`")

    @classmethod
    def check_needs(cls, settings: ExpectedCiderSettings, needs: list[type[Kind]]) -> None:
        if [kind.name for kind in needs] not in ([], ["clipcap"]):
            raise ValueError("`needs` may give one system, of the kind clipcap, to write its drafts")

    @classmethod
    def train(cls, task: Task) -> ExpectedCider:
        assert task.encoder
        for folder in task.needs:
            if Encoder(**read_config(folder)["encoder"]).pooled() != task.encoder.pooled():
                raise CaptionlabError(f"{folder.name} must have the same encoder to write the drafts.")
        model = cls(*task.examples(patches=task.settings.patches), task.settings, *map(load_model, task.needs))
        if not task.settings.ridge and len(task.pairs("val")):
            model.choose_ridge(*task.examples("val", model.patches))
        return model

    @classmethod
    def load(cls, folder: Path) -> ExpectedCider:
        stored = read_json(folder / "examples.json")
        writer = load_model(folder / WRITER) if stored["has_writer"] else None
        vectors, settings = np.load(folder / "vectors.npy"), cls.Settings(**stored["settings"])
        return cls(vectors, stored["captions"], settings, writer, stored["learnt"])

    def save(self, folder: Path) -> None:
        np.save(folder / "vectors.npy", self.vectors)
        described = {"settings": self.settings.model_dump(), "has_writer": self.writer is not None}
        write_json(folder / "examples.json", described | {"learnt": self.learnt, "captions": self.captions})
        if self.writer:
            self.writer.save(folder / WRITER)

    def _drafts(self, images: np.ndarray, sampling: Section) -> list[list[str]]:
        if not self.writer:
            return [[] for _ in images]
        images = np.ascontiguousarray(images[:, 0]) if self.patches else images
        said = caption_all(self.writer, images, sampling)
        for _ in range(self.settings.drafts):
            said = [own + new for own, new in zip(said, caption_all(self.writer, images, DRAFTING), strict=True)]
        return said

    def _best(self, weights: np.ndarray, drafts: list[list[str]]) -> list[str]:
        nearest = np.argsort(-weights, kind="stable")[:, : self.settings.neighbours]
        candidates = [
            list(dict.fromkeys([*own, *(caption for row in rows for caption in self.captions[row])]))
            for own, rows in zip(drafts, nearest, strict=True)
        ]
        ours = plain_groups(candidates)
        expected = Grams(chain(*self.references, *ours)).weighted_cider(ours, self.references, weights)
        return [own[values.round(6).argmax()] for own, values in zip(candidates, expected, strict=True)]

    def caption(self, images: np.ndarray, sampling: Sampling) -> list[str]:
        """`sampling` gives a writer's first draft."""
        distinct, places = np.unique(images, axis=0, return_inverse=True)
        said = self._best(self._weights(self.regressions, distinct), self._drafts(distinct, sampling))
        return [said[place] for place in places]

    def learn(self, images: np.ndarray, captions: list[str]) -> None:
        """It keeps the examples. A writer learns apart, as it plays a game in this model's place."""
        heard = unit(images).astype(np.float16)
        known: dict[bytes, list[str]] = {}
        for vector, own in zip([*self.vectors, *heard], [*self.captions, *([c] for c in captions)], strict=True):
            earlier = known.setdefault(vector.tobytes(), [])
            earlier += [caption for caption in own if caption not in earlier]
        learnt = self.learnt + len(known.keys() - {vector.tobytes() for vector in self.vectors})
        vectors = np.stack([np.frombuffer(vector, np.float16) for vector in known])
        self._keep(vectors, list(known.values()), learnt)
