"""Nested records as a table: JSON in the field's layouts, JSON Lines and Parquet."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeGuard

from captionlab.data.cells import as_id
from captionlab.data.ids import Lookup, is_picture
from captionlab.data.names import FLAGS, names_image, names_key, plain, split_named, terms
from captionlab.data.sheets import header_evidence
from captionlab.data.table import Choices, Table
from captionlab.errors import CaptionlabError
from captionlab.files import parse_json, read_text

Rows = Iterable[tuple[str, Any]]


def is_flag(name: str, value: Any) -> bool:
    """Whether a field marks its caption as bad, as VizWiz's `is_rejected` and `is_precanned` do."""
    return not terms(name).isdisjoint(FLAGS) and str(value).strip().lower() in ("true", "1", "yes")


def _flat(record: Mapping[Any, Any], table: Table, prefix: str = "") -> dict[str, Any]:
    """A list of objects becomes a list for each of their fields."""
    flat: dict[str, Any] = {}
    for key, value in record.items():
        name = f"{prefix}{key}"
        if isinstance(value, dict):
            flat |= _flat(value, table, f"{name}." if key else prefix)
        elif _objects(value):
            kept = [item for item in value if not any(is_flag(str(k), v) for k, v in item.items())]
            table.flagged += len(value) - len(kept)
            for field in {**item for item in value}:
                flat[f"{name}.{field}" if key else f"{prefix}{field}"] = [item.get(field) for item in kept]
            if all(isinstance(item.get("tokens"), list) for item in kept):  # Karpathy's, which may have no `raw`.
                flat[f"{name}.raw"] = [item.get("raw", " ".join(map(str, item["tokens"]))) for item in kept]
        else:
            flat[name] = value
    return flat


def _objects(value: Any) -> TypeGuard[list[dict[Any, Any]]]:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _table(origin: str, rows: Rows, headed: bool = True) -> Table:
    """A field that records spell differently, as `image_id` and `Image ID`, is one column."""
    table = Table(origin, headed=headed)
    spellings: dict[str, str] = {}
    column = cache(lambda name: spellings.setdefault(plain(name), name))

    def flattened() -> Iterator[tuple[str, dict[str, Any]]]:
        for place, record in rows:
            if not isinstance(record, dict):
                raise CaptionlabError(
                    f'{origin}, {place}: expected an object with "image_id" and "caption", found {record!s:.80}.'
                )
            flat = _flat(record, table)
            unified = {column(name): value for name, value in flat.items()}
            yield place, unified if len(unified) == len(flat) else flat

    return table.filled(flattened())


def _numbered(records: Iterable[Any], unit: str = "entry") -> Rows:
    return ((f"{unit} {number}", record) for number, record in enumerate(records, 1))


def _coco(images: list[dict[str, Any]], annotations: list[Any], origin: str) -> Rows:
    """Each annotation with its image's fields, in the images' order. An image without one has an empty caption."""
    described: dict[str, dict[str, Any]] = {}
    for place, image in _numbered(images, "image"):
        name = as_id(image.get("id", image.get("image_id")), f"{origin}, {place}")
        fields = {key: value for key, value in image.items() if key != "id"} | {"image_id": name}
        if described.setdefault(name, fields).get("file_name") != image.get("file_name"):
            raise CaptionlabError(f"{origin}: the image {name!r} is listed twice, with different files.")
    lookup, rows = Lookup((name, name) for name in described), {name: [] for name in described}  # type: ignore[var-annotated]
    for place, annotation in _numbered(annotations, "annotation"):
        if not isinstance(annotation, dict) or "image_id" not in annotation:
            raise CaptionlabError(f'{origin}, {place}: expected an object with "image_id", found {annotation!s:.80}.')
        name = as_id(annotation["image_id"], f"{origin}, {place}")
        name = name if name in described else lookup.find(name) or name
        own = {key: value for key, value in annotation.items() if key not in ("id", "image_id")}
        rows.setdefault(name, []).append((place, described.get(name, {"image_id": name}) | own))
    blank = {key: "" for key, value in (annotations[0] if annotations else {}).items() if isinstance(value, str)}
    return [*(own or [(f"image {name}", blank | described[name])]) for name, own in rows.items()]


def from_value(data: Any, origin: str, choices: Choices) -> Table:
    """A parsed JSON file, or a dictionary from image to captions."""
    if isinstance(data, list):
        return _table(origin, _numbered(data))
    if not isinstance(data, Mapping):
        raise CaptionlabError(f"{origin} holds neither a list of captions nor an object keyed by image.")
    if isinstance(annotations := data.get("annotations"), list):
        if _objects(images := data.get("images")) and any("id" in i or "image_id" in i for i in images):
            return _table(origin, _coco(images, annotations, origin))
        return _table(origin, _numbered(annotations, "annotation"))
    lists = [key for key, value in data.items() if _objects(value) and any(map(_identifies, value[0]))]
    if "images" in lists or (len(lists) == 1 and str(lists[0]).isalpha() and _rest_is_not_captions(data)):
        return _table(origin, _numbered(data["images" if "images" in lists else lists[0]]))
    if lists and all(split_named(str(key)) for key in lists):
        return _table(origin, _numbered({"subset": key} | record for key in lists for record in data[key]))
    if lists and len(lists) == len(data) and all(_names_file(data[key][0]) for key in lists):  # Grouped, as by class.
        return _table(origin, _numbered(record for key in lists for record in data[key]))
    if all(isinstance(v, list | dict) for v in data.values()) and header_evidence(map(str, data), choices) == 2:
        columns = {name: dict(enumerate(v)) if isinstance(v, list) else v for name, v in data.items()}
        rows = {**column for column in columns.values()}
        return _table(origin, _numbered({name: own.get(row) for name, own in columns.items()} for row in rows))
    nested = any(isinstance(value, dict) or _objects(value) for value in data.values())
    return _table(origin, ((repr(key), _keyed(key, value)) for key, value in data.items()), headed=nested)


def _keyed(key: Any, value: Any) -> dict[str, Any]:
    """The key names the image, unless the record has a field for that; it may then be a row's number."""
    if isinstance(value, dict):
        return {"": value, "key" if "image" in value else "image": key}
    return {"" if _objects(value) else "caption": value, "image": key}


def _names_file(record: dict[Any, Any]) -> bool:
    return any(isinstance(value, str) and is_picture(value) for value in record.values())


def _identifies(name: Any) -> bool:
    return names_image(str(name)) or names_key(str(name))


def _rest_is_not_captions(data: Mapping[Any, Any]) -> bool:
    """Beside a wrapped list of records stand only facts about the file, under words."""
    return all(str(key).replace("_", "").isalpha() for key in data)


def read_json_table(path: Path, choices: Choices) -> Table:
    text = read_text(path)
    lines = [(f"line {number}", line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    one_a_line = len(lines) > 1 and all(line.strip()[:1] + line.strip()[-1:] == "{}" for _, line in lines[:2])
    if (path.suffix.lower() == ".json" and not one_a_line) or text.lstrip().startswith("["):
        return from_value(parse_json(text, str(path)), str(path), choices)
    return _table(str(path), ((place, parse_json(line, f"{path}, {place}")) for place, line in lines))


def read_parquet(path: Path, choices: Choices) -> Table:
    """Without any pictures that it holds. A null is an empty cell."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with path.open("rb") as stream:
        try:
            file = pq.ParquetFile(stream)
            leaves = (file.schema.column(i) for i in range(len(file.schema)))
            wanted = [c.path for c in leaves if c.physical_type != "BYTE_ARRAY" or c.logical_type.type != "NONE"]
            records = file.read(wanted).to_pylist()
        except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
            raise CaptionlabError(f"{path} is not a readable Parquet file: {error}") from None
    table = _table(str(path), _numbered(records, "row"))
    table.columns = {name: ["" if v is None else v for v in own] for name, own in table.columns.items()}
    return table
