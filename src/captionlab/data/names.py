"""What the names of columns and folders say about their content."""

import re
from functools import cache

_PICTURE = r"(?:image|img|photo|picture|pic|file|coco|flickr)"
_IMAGE = re.compile(rf"(?:{_PICTURE}(?:id|key|name|path)*)+|path")
_KEY = re.compile(rf"(?:question|sample|item|example)?(?:id|key|uid|uuid)|name|{_PICTURE}?url")
PREDICTED = {"prediction", "predicted", "pred", "candidate", "hypothesis", "hyp", "generated", "output", "response"}
TRUE = {"reference", "ref", "gt", "truth", "groundtruth", "gold", "target", "human"}
CAPTION = {"caption", "text", "txt", "sentence", "comment", "description", "raw", "answer"} | PREDICTED | TRUE
LABEL = {"title", "alt", "alttext", "label", "annotation"}  # Captions only in a file that has no others.
NOT_CAPTION = {
    *("id", "number", "num", "no", "index", "idx", "count", "length", "len", "score", "type", "source", "author"),
    *("token", "tokenized", "url", "path", "file", "filename", "language", "lang", "locale", "date", "time", "is"),
    *("prompt", "question", "instruction", "query", "license", "licence", "detected"),
}
SPLIT_COLUMNS = {"split", "set", "subset", "partition", "phase", "fold", "usage"}
FLAGS = {"rejected", "precanned", "spam"}
_SPLITS = {"train": "train(?:ing)?|restval", "val": "val|valid|validation|dev", "test": "test(?:ing)?"}


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


@cache
def terms(name: str) -> frozenset[str]:
    """A name's words, without numbers or plurals: `refCaptions_2` has `ref` and `caption`."""
    found = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    return frozenset(word.lower().removesuffix("s") if len(word) > 2 else word.lower() for word in found)


def names_image(name: str) -> bool:
    return bool(_IMAGE.fullmatch(plain(name)))


def names_key(name: str) -> bool:
    """An id that may be the image's, or may be the row's."""
    return bool(_KEY.fullmatch(plain(name)))


def names_caption(name: str, words: set[str] = CAPTION) -> bool:
    return bool(terms(name) & words) and not terms(name) & NOT_CAPTION


@cache
def split_named(name: str) -> str | None:
    """The split that a whole name stands for, as `Validation`, `test2014` and `train_images` do."""
    ending = r"[-_ ]?(?:\d*|set|split|data|images?|imgs?)"
    return next((s for s, forms in _SPLITS.items() if re.fullmatch(f"(?:{forms}){ending}", name.strip().lower())), None)


def folder_split(file: str) -> str | None:
    """The outermost folder of a path within a dataset that is named as a split."""
    return next(filter(None, map(split_named, file.split("/")[:-1])), None)


def shard_split(file: str) -> str:
    """By its folder, or by a word of its own name, as in `cc3m-validation-0003.tar`."""
    own = map(split_named, re.findall(r"[a-z]+", file.rpartition("/")[2].lower()))
    return folder_split(file) or next(filter(None, own), "train")
