"""Which remote files a dataset needs."""

import math
import re
import zlib
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from captionlab.config import Source
from captionlab.data.names import shard_split
from captionlab.errors import CaptionlabError

SPARE = 1.05  # Room for pairs that turn out unreadable or repeated.


@dataclass(frozen=True)
class RemoteFile:
    url: str
    name: str
    provides: str
    sha256: str | None

    @property
    def label(self) -> str:
        """For its temporary files, which no other address may resume."""
        return f"{zlib.crc32(self.url.encode()):08x}.{self.name.rpartition('/')[2]}"


def _places(urls: list[str]) -> list[str]:
    """Each file's own name, after as many of its address's folders as tell it from the others."""
    paths = {url: [part for part in urlsplit(url).path.split("/") if part.strip(".")] or ["file"] for url in urls}
    alike: dict[str, list[str]] = {}
    for url, parts in paths.items():
        alike.setdefault(parts[-1], []).append(url)
    places: dict[str, str] = {}
    for name, same in alike.items():
        tails = ({url: "/".join(paths[url][-depth:]) for url in same} for depth in range(1, 9))
        hashed = {url: f"{zlib.crc32(url.encode()):08x}/{name}" for url in same}
        places |= next((tail for tail in tails if len({*tail.values()}) == len(same)), hashed)
    return [places[url] for url in urls]


def _expanded(url: str) -> list[str]:
    if span := re.search(r"\{(\d+)\.\.(\d+)\}", url):
        return [url.replace(span[0], str(n).zfill(len(span[1]))) for n in range(int(span[1]), int(span[2]) + 1)]
    return [url]


def needed_files(source: Source) -> list[RemoteFile]:
    """Expands `{0000..0575}` in each address; with `pairs` a file, only as far as the sizes need."""
    files: list[RemoteFile] = []
    every = [*_expanded(download.url) for download in source.download]
    places = dict(zip(every, _places(every), strict=True))
    for download in source.download:
        urls = _expanded(download.url)
        held_out = bool(urls) and shard_split(places[urls[0]]) != "train"
        # Training shards may have to supply the held-out images too.
        sizes = (
            [source.val, source.test] if held_out else [source.pretrain, source.game, source.val or 0, source.test or 0]
        )
        if download.pairs and None not in sizes:
            urls = urls[: math.ceil(SPARE * sum(filter(None, sizes)) / download.pairs)]
        files += [RemoteFile(url, places[url], download.provides or places[url], download.sha256) for url in urls]
    return files


def require_distinct(files: list[tuple[Path, RemoteFile]]) -> None:
    """Each file with its dataset's folder. The second of two for one place would be taken as already there."""
    sources: dict[Path, str] = {}
    for folder, file in files:
        if (other := sources.setdefault(folder / file.provides, file.url)) != file.url:
            raise CaptionlabError(
                f"{other} and {file.url} would both be stored as {folder / file.provides}. "
                "Give each its own `provides`, or their datasets different paths."
            )
