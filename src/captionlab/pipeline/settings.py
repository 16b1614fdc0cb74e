"""From YAML files and overrides to a validated study."""

import difflib
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML, YAMLError

from captionlab.config import Section
from captionlab.errors import CaptionlabError
from captionlab.files import read_text
from captionlab.study.settings import Study

PARAMS = Path("params.yaml")


def read_yaml(path: Path) -> dict[str, Any]:
    """YAML 1.2, as DVC reads it: `1e-4` is a number, `no` is text, and a repeated key is an error."""
    try:
        values = YAML(typ="safe").load(read_text(path))
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        raise CaptionlabError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(values, dict):
        raise CaptionlabError(f"{path} must hold settings, as `key: value` lines.")
    return values


def merged(base: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    nested = (key for key, value in overrides.items() if isinstance(value, dict) and isinstance(base.get(key), dict))
    return base | overrides | {key: merged(base[key], overrides[key]) for key in nested}


def _overridden(base: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """A dataset that is given another format, or its format and another path, keeps nothing of the one before."""
    old, new = base.get("datasets"), overrides.get("datasets")
    if isinstance(old, dict) and isinstance(new, dict):
        restated = (name for name, own in new.items() if isinstance(own, dict) and "format" in own and name in old)
        replaced = [
            name
            for name in restated
            if any(new[name].get(key, was) != was for key in ("format", "path") for was in [(old[name] or {}).get(key)])
        ]
        base = base | {"datasets": old | dict.fromkeys(replaced)}
    return merged(base, overrides)


def setting_keys(section: type[Section] = Section) -> set[str]:
    """Of every section that has been defined."""
    return {*section.model_fields}.union(*map(setting_keys, section.__subclasses__()))


def _problem(error: Any) -> str:
    where = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        keys = setting_keys() - {error["loc"][-1]}
        close = difflib.get_close_matches(str(error["loc"][-1]), sorted(keys), 1)
        return f"{where}: there is no such setting here" + (f" (did you mean `{close[0]}`?)" if close else "")
    given = "" if isinstance(error["input"], dict) else f", not {error['input']!r}"
    return f"{where + ': ' if where else ''}{error['msg'].removeprefix('Value error, ')}{given}"


def load_study(files: list[Path], overrides: dict[str, Any] | None = None) -> Study:
    """Later files override earlier ones. A file with both `name` and `datasets` is a whole study, and starts afresh."""
    values: dict[str, Any] = {}
    for layer in map(read_yaml, files):
        values = layer if {"name", "datasets"} <= layer.keys() else _overridden(values, layer)
    try:
        return Study.model_validate(_overridden(values, overrides or {}))
    except ValidationError as error:
        raise CaptionlabError("\n  ".join(["The settings are not valid:", *map(_problem, error.errors())])) from None
