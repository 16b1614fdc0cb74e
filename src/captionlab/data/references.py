"""Reference captions by image, and which image each candidate caption means."""

from functools import cached_property

from captionlab.data.annotations import Annotations, Captions, read_table
from captionlab.data.columns import holds_files
from captionlab.data.ids import Lookup, identity
from captionlab.data.names import names_key, plain
from captionlab.data.table import Choices, Table
from captionlab.errors import CaptionlabError

Reading = list[str | None]  # The image that each candidate row means.


class References:
    """In the file's order. Blank captions are dropped."""

    def __init__(self, source: Annotations) -> None:
        self.source = source
        spelt: dict[str, str] = {}
        self.rows = [spelt.setdefault(identity(name), name) for name in source.ids]
        self.captions: dict[str, list[str]] = {}
        for image, captions in zip(self.rows, source.captions, strict=True):
            self.captions.setdefault(image, []).extend(filter(None, captions))

    @classmethod
    def of(cls, captions: dict[str, list[str]], files: list[str]) -> References:
        """A manifest's images, by id or by file."""
        columns = {"image_id": list(captions)} | ({"file": files} if holds_files(files) else {})
        return cls(Annotations(Table("the test set"), columns, list(captions.values()), chosen=False))

    @classmethod
    def read(cls, source: Captions) -> References:
        """A file whose columns have only one reading."""
        return cls(Annotations.of(read_table(source, Choices()), Choices(), "references"))

    @cached_property
    def _lookups(self) -> dict[str, Lookup]:
        """By column. A row's key does not count beside an id that is said to be the image's."""
        columns = list(self.source.images)[: 1 if self.source.chosen else None]
        if any(not names_key(name) and not holds_files(self.source.images[name]) for name in columns):
            columns = [name for name in columns if not names_key(name) or holds_files(self.source.images[name])]
        return {name: Lookup(zip(self.source.images[name], self.rows, strict=True)) for name in columns}

    def names(self) -> dict[str, list[str]]:
        """Every name of each image, its files first."""
        columns = sorted(self.source.images.values(), key=holds_files, reverse=True)
        return {image: list(filter(None, own)) for image, *own in zip(self.rows, *columns, strict=True)}

    def _readings(self, column: str, names: list[str], headed: bool) -> dict[str, Reading]:
        """One for each column of the references that `names` could mean."""
        files = [name for name in self._lookups if holds_files(self.source.images[name])]
        alike = [name for name in self._lookups if headed and self.source.table.headed and plain(name) == plain(column)]
        readings = {}
        for name in files if holds_files(names) and files else self._lookups:
            readings[name] = [self._lookups[name].find(own) if own else None for own in names]
        return {name: readings[name] for name in alike if all(readings.get(name, [None]))} or readings

    def _images_of(self, candidates: Annotations) -> Reading:
        """By the pair of columns that matches the most rows. Pairs that match as many must agree."""
        readings: dict[tuple[str, str], Reading] = {}
        for column in list(candidates.images)[: 1 if candidates.chosen else None]:
            if not names_key(column) or not any(map(any, readings.values())):
                found = self._readings(column, candidates.images[column], candidates.table.headed)
                readings |= {(column, theirs): reading for theirs, reading in found.items()}
        matched = {pair: sum(map(bool, reading)) for pair, reading in readings.items()}
        best, *others = sorted(readings, key=lambda pair: -matched[pair])
        images = readings[best]
        for other in others:
            row = next(
                (i for i, (a, b) in enumerate(zip(images, readings[other], strict=True)) if a and b and a != b), None
            )
            if row is None:  # The two agree, so one file may spell some images one way and some the other.
                images = [a or b for a, b in zip(images, readings[other], strict=True)]
            elif matched[other] == matched[best]:
                first, second = (
                    f"{readings[pair][row]!r} ({ours!r} matched with the references' {theirs!r})"
                    for pair in (best, other)
                    for ours, theirs in [pair]
                )
                raise CaptionlabError(
                    f"{candidates.table.where(row)}: the image {candidates.ids[row]!r} could be {first} or {second}. "
                    "Name the column that holds the ids with --id-column."
                )
        return images

    def match(self, candidates: Annotations, allow_others: bool = False) -> dict[str, list[str]]:
        """Candidates' captions under the references' ids, in the references' order.

        An image whose references were all flagged as bad is left out.
        """
        origin, matched = candidates.table.origin, {}
        for name, image, captions in zip(candidates.ids, self._images_of(candidates), candidates.captions, strict=True):
            if not allow_others and not (image and (self.captions[image] or self.source.table.flagged)):
                raise CaptionlabError(f"{origin}: the image {name!r} has no reference captions.")
            if image in matched:
                raise CaptionlabError(f"{origin}: the image {name!r} appears more than once.")
            if image:
                matched[image] = captions or [""]
        return {image: matched[image] for image, own in self.captions.items() if own and image in matched}
