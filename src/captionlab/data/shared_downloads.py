"""A file that another study has downloaded is taken from there. The cache holds only where it lies, and its digest."""

from pathlib import Path

from captionlab.data.download import fetch
from captionlab.data.remote import RemoteFile
from captionlab.digests import path_digest, value_digest
from captionlab.errors import CaptionlabError
from captionlab.files import atomic, files_below, link_or_copy, read_json, shared_folder, write_json
from captionlab.progress import log


def _take(note: Path, file: RemoteFile, folder: Path) -> bool:
    """False unless all that the download gave is still there, unchanged."""
    try:
        known = read_json(note)
    except CaptionlabError, OSError:
        return False
    origin, names = Path(known["folder"]), sorted(known["files"], key=lambda name: name.startswith(file.provides))
    if path_digest(*(origin / name for name in known["files"])) != known["digest"]:
        return False
    log.info("taking %s from %s", file.provides, origin)
    with atomic(folder / file.provides) as scratch:  # It comes last, and whole: it marks the download as done.
        for name in map(Path, names):
            place = scratch / name.relative_to(file.provides) if name.is_relative_to(file.provides) else folder / name
            if not place.exists():
                link_or_copy(origin / name, place)
    return True


def fetch_shared(file: RemoteFile, folder: Path) -> None:
    if (folder / file.provides).exists():
        return
    note = shared_folder("downloads") / f"{value_digest([file.sha256 or file.url, file.provides])}.json"
    if _take(note, file, folder):
        return
    before = set(files_below(folder))
    fetch(file, folder)
    new = [path for path in files_below(folder) if path not in before]
    names = [path.relative_to(folder).as_posix() for path in new]
    write_json(note, {"folder": str(folder.resolve()), "files": names, "digest": path_digest(*new)})
