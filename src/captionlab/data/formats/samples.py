"""Pictures with their captions beside them: WebDataset's tar shards, and the same as loose files."""

import tarfile
from collections.abc import Collection
from pathlib import Path

from captionlab.config import Source
from captionlab.data.cells import as_captions
from captionlab.data.format import Format
from captionlab.data.ids import is_picture
from captionlab.data.listing import Item, Listing
from captionlab.data.names import folder_split, shard_split
from captionlab.data.pictures import find_pictures
from captionlab.data.remote import needed_files
from captionlab.data.shards import SHARD_SUFFIXES, plain_tar
from captionlab.errors import CaptionlabError
from captionlab.files import files_below, read_text
from captionlab.progress import track
from captionlab.registry import register

TEXT_SUFFIXES = (".txt", ".text", ".caption", ".captions")
Fields = dict[str, list[str]]  # A sample's captions by the end of their file's name, as `txt` or `en.txt`.


def _lines(text: str) -> list[str]:
    return list(filter(None, as_captions(text.replace("\r", "\n").split("\n"), "")))


def _meant(fields: Collection[str], wanted: str | None) -> list[str]:
    """The fields that the user's word stands for: `en.txt` by that name, or else by `en`."""
    word = (wanted or "").strip(".").lower()
    return [f for f in fields if f == word] or [f for f in fields if word and word in f.split(".")[:-1]]


def _captions(samples: dict[str, Fields], source: Source, origin: Path) -> dict[str, list[str]]:
    present = list({**fields for fields in samples.values()})
    chosen = _meant(present, source.caption_column or source.language)
    if source.caption_column and present and not chosen:
        raise CaptionlabError(f"{origin} has no field {source.caption_column!r}. Its captions are in {present}.")
    found = {}
    for key, fields in samples.items():
        first, *others = [field for field in chosen or present if fields.get(field)] or [""]
        if other := next((field for field in others if fields[field] != fields[first]), None):
            raise CaptionlabError(
                f"{origin}: the captions of {key!r} could be its {first!r} or its {other!r}, and they differ. "
                "Name one with caption_column."
            )
        found[key] = fields.get(first, [])
    return found


def _shard(source: Source, folder: Path, name: str) -> Listing:
    """Members that share a name up to its first dot form one sample."""
    pictures: dict[str, dict[str, tarfile.TarInfo]] = {}
    texts: dict[str, Fields] = {}
    seen: set[str] = set()
    try:
        with tarfile.open(plain_tar(folder / name), "r:", errors="replace") as shard:
            for member in shard:
                parent, slash, base = member.name.rpartition("/")
                stem, _, field = base.partition(".")
                if not member.isfile() or not stem:
                    continue
                if member.name in seen:
                    raise CaptionlabError(f"{folder / name} holds {member.name!r} more than once. Pack it anew.")
                seen.add(member.name)
                if is_picture(base):
                    pictures.setdefault(parent + slash + stem, {})[field.lower()] = member
                elif base.lower().endswith(TEXT_SUFFIXES) and (stream := shard.extractfile(member)):
                    lines = _lines(stream.read().decode("utf-8-sig"))
                    texts.setdefault(parent + slash + stem, {}).setdefault(field.lower(), []).extend(lines)
    except (tarfile.TarError, ValueError) as error:
        raise CaptionlabError(f"{folder / name} is not a whole tar of UTF-8 captions: {error}.") from None
    captions, items = _captions(texts, source, folder / name), []
    prefix = name.removesuffix(".gz").rpartition(".")[0]
    for key, fields in pictures.items():
        if len(meant := _meant(fields, source.id_column) if source.id_column else list(fields)) != 1:
            raise CaptionlabError(f"{folder / name}: {key!r} has the pictures {list(fields)}. Name one with id_column.")
        member = fields[meant[0]]
        items.append(
            Item(f"{prefix}/{key}", captions.get(key, []), name, shard_split(name), member.offset_data, member.size)
        )
    return Listing.of(items, len(texts.keys() - pictures.keys()))


def list_shards(source: Source, folder: Path) -> Listing:
    """A study reads the shards that it would fetch, however many more the folder holds."""
    files = [file.provides for file in needed_files(source) if file.provides.endswith(SHARD_SUFFIXES)]
    files = files or sorted(path.relative_to(folder).as_posix() for path in files_below(folder))
    if not (names := [name for name in files if name.lower().endswith(SHARD_SUFFIXES)]):
        raise CaptionlabError(f"{folder} holds no .tar or .tar.gz shards.")
    return Listing.joined([_shard(source, folder, name) for name in track(names, "listing shards")])


def _own_fields(picture: str, texts: dict[str, Fields]) -> Fields:
    """As in a shard, `1.jpg.txt` is the field `jpg.txt`."""
    stem, _, suffix = picture.rpartition(".")
    return texts[stem] | {f"{suffix.lower()}.{field}": lines for field, lines in texts[picture].items()}


def list_loose_files(source: Source, folder: Path) -> Listing:
    """`1.jpg` beside `1.txt`, `1.caption`, `1.en.txt` or `1.jpg.txt`."""
    pictures = [path.relative_to(folder).as_posix() for path in find_pictures(folder)]
    texts: dict[str, Fields] = {key: {} for name in pictures for key in (name, name.rpartition(".")[0])}
    unpaired = 0
    for path in track([p for p in files_below(folder) if p.name.lower().endswith(TEXT_SUFFIXES)], "listing"):
        name = path.relative_to(folder).as_posix()
        stems = (name[:end] for end in reversed(range(len(name))) if name[end] == "." and "/" not in name[end:])
        if stem := next((stem for stem in stems if stem in texts), None):
            texts[stem][name[len(stem) + 1 :].lower()] = _lines(read_text(path))
        else:
            unpaired += 1
    captions = _captions({name: _own_fields(name, texts) for name in pictures}, source, folder)
    splits = [folder_split(name) or "train" for name in pictures]
    splits = splits if "train" in splits else ["train"] * len(splits)
    return Listing.of((Item(n, captions[n], n, split) for n, split in zip(pictures, splits, strict=True)), unpaired)


@register("webdataset")
class WebDataset(Format):
    takes = ("id_column", "caption_column", "download")

    @classmethod
    def listing(cls, source: Source, folder: Path, width: int | None) -> Listing:
        return list_shards(source, folder)


@register("img2dataset")
class LooseFiles(Format):
    takes = ("caption_column", "download")

    @classmethod
    def listing(cls, source: Source, folder: Path, width: int | None) -> Listing:
        return list_loose_files(source, folder)
