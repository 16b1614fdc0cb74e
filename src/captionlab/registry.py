"""Kinds of captioner, fusion method, judge, metric and dataset format, found by name.

A kind is a class under `@register("name")`, in a file of this package or in a user's plug-in. Such files are
imported whenever settings are read, so they import torch and other slow libraries with `lazy`.
"""

import importlib
import importlib.util
import re
import sys
import traceback
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from captionlab.errors import CaptionlabError

PACKAGE = Path(__file__).parent


class Registry[T](Mapping[str, type[T]]):
    """The kinds that the files below `folders` register, and those of plug-ins, in order of rank and name."""

    def __init__(self, what: str, *folders: str) -> None:
        self.what, self.folders = what, folders
        self.added: dict[str, Any] = {}

    @cached_property
    def _kinds(self) -> dict[str, Any]:
        for file in sorted([*(PACKAGE / folder).rglob("*.py") for folder in self.folders]):
            if "\n@register(" in file.read_text(encoding="utf-8"):
                importlib.import_module(".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts))
        return self.added

    def __getitem__(self, name: str) -> type[T]:
        return self._kinds[name]

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._kinds, key=lambda name: (self._kinds[name].rank, name)))

    def __len__(self) -> int:
        return len(self._kinds)

    def known(self, name: str) -> str:
        """For pydantic: the name, if it is registered."""
        if name not in self:
            raise ValueError(f"the {self.what} must be one of {', '.join(self)}")
        return name


class Registered:
    """What every kind has. `rank` places it in lists and tables."""

    registry: ClassVar[Registry[Any]]
    name: ClassVar[str]
    rank: ClassVar[int] = 100


def register[K: type[Registered]](name: str) -> Callable[[K], K]:
    """Give a subclass of `Kind`, `Method`, `Judge`, `Metric` or `Format` its name in settings and tables."""
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z]\w{0,39}", name, re.ASCII):
        raise CaptionlabError(f'Write @register("name"), with a name of letters, digits and _, not {name!r}.')

    def add(kind: K) -> K:
        if not isinstance(kind, type) or not issubclass(kind, Registered):
            raise CaptionlabError(f"{name!r} must be a subclass of Kind, Method, Judge, Metric or Format.")
        kinds = kind.registry.added if kind.__module__.startswith("captionlab.") else kind.registry._kinds
        if (other := kinds.setdefault(name, kind)) is not kind:
            raise CaptionlabError(
                f"The {kind.registry.what} {name!r} is already in {sys.modules[other.__module__].__file__}."
            )
        kind.name = name
        return kind

    return add


def load_plugins(files: Iterable[Path]) -> None:
    """Run each file once. It may import the files beside it."""
    for file in files:
        module_name = f"captionlab_plugin_{zlib.crc32(bytes(file.resolve())):08x}"
        if module_name in sys.modules:
            continue
        spec = importlib.util.spec_from_file_location(module_name, file.resolve())
        if not (file.is_file() and spec and spec.loader):
            raise CaptionlabError(f"The plug-in {file} is missing, or is not a .py file.")
        sys.path.append(str(file.resolve().parent))
        sys.modules[module_name] = module = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except Exception as error:
            del sys.modules[module_name]
            lines = [step.lineno for step in traceback.extract_tb(error.__traceback__) if step.filename == spec.origin]
            where = f", line {lines[-1]}" if lines else ""
            raise CaptionlabError(f"The plug-in {file}{where}: {type(error).__name__}: {error}") from None
