"""Files that pair images with captions, in any of the field's formats."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from captionlab.data.ids import Lookup, canonical
from captionlab.data.tables import as_captions, as_id, read_table, record_row
from captionlab.errors import CaptionlabError
from captionlab.files import read_json


@dataclass
class Entry:
    id: str
    captions: list[str]
    file: str = ""
    split: str = ""


def karpathy_entries(data: Any, path: Path) -> list[Entry]:
    try:
        return [
            Entry(
                as_id(image.get("cocoid", image["filename"]), str(path)),
                as_captions([s["raw"] if "raw" in s else " ".join(s["tokens"]) for s in image["sentences"]], str(path)),
                "/".join(filter(None, (image.get("filepath"), image["filename"]))),
                image.get("split", ""),
            )
            for image in data["images"]
        ]
    except (KeyError, TypeError, AttributeError) as error:
        raise CaptionlabError(
            f"{path} is not Karpathy JSON (images, each with filename and sentences): {error!r}."
        ) from None


def coco_entries(data: Any, path: Path) -> list[Entry]:
    entries: dict[str, Entry] = {}
    try:
        for image in data.get("images", []):
            name = as_id(image["id"], str(path))
            entries[canonical(name)] = Entry(name, [], image.get("file_name", ""))
        for number, annotation in enumerate(data["annotations"], 1):
            row = record_row(annotation, f"{path}, annotation {number}", ("imageid",))
            entries.setdefault(canonical(row.image), Entry(row.image, [])).captions += row.captions
    except (KeyError, TypeError, AttributeError) as error:
        raise CaptionlabError(f"{path} is not COCO caption annotations (images and annotations): {error!r}.") from None
    return list(entries.values())


def read_entries(path: Path) -> list[Entry]:
    """One entry a record of the file; an image may have several."""
    if path.suffix.lower() != ".json":
        entries = [Entry(row.image, row.captions) for row in read_table(path)]
    elif isinstance(data := read_json(path), list):
        rows = (record_row(record, f"{path}, entry {number}") for number, record in enumerate(data, 1))
        entries = [Entry(row.image, row.captions) for row in rows]
    elif not isinstance(data, dict):
        raise CaptionlabError(f"{path} holds neither a list of captions nor an object keyed by image.")
    elif isinstance(data.get("annotations"), list):
        entries = coco_entries(data, path)
    elif isinstance(data.get("images"), list):
        entries = karpathy_entries(data, path)
    else:
        entries = [Entry(as_id(key, str(path)), as_captions(value, f"{path}, {key!r}")) for key, value in data.items()]
    if not entries:
        raise CaptionlabError(f"{path} holds no captions.")
    return entries


class References:
    """Reference captions by image, in the file's order. Blank captions are dropped."""

    def __init__(self, entries: list[Entry]) -> None:
        grouped: dict[str, Entry] = {}
        for entry in entries:
            # Two file names are two images even when only their extension or their zeros differ.
            named = re.search(r"\.[A-Za-z]+$", entry.id) and "COCO_" not in entry.id
            group = grouped.setdefault(entry.id if named else canonical(entry.id), Entry(entry.id, [], entry.file))
            group.captions += filter(None, entry.captions)
        self.entries = {entry.id: entry for entry in grouped.values() if entry.captions}
        self.lookup = Lookup((name, e.id) for e in self.entries.values() for name in (e.id, e.file) if name)

    def match(self, candidates: list[Entry], origin: str, allow_others: bool = False) -> dict[str, list[str]]:
        """Candidates' captions under the references' ids, in the references' order."""
        matched: dict[str, list[str]] = {}
        for candidate in candidates:
            image = self.lookup.find(candidate.id)
            if image is None and not allow_others:
                raise CaptionlabError(f"{origin}: the image {candidate.id!r} has no reference captions.")
            if image in matched:
                raise CaptionlabError(f"{origin}: the image {candidate.id!r} appears more than once.")
            if image is not None:
                matched[image] = candidate.captions or [""]
        return {image: matched[image] for image in self.entries if image in matched}
