"""Which remote files a dataset needs."""

import math
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from captionlab.config import Source

SPARE = 1.05  # Room for pairs that turn out unreadable or repeated.


@dataclass(frozen=True)
class RemoteFile:
    url: str
    name: str
    provides: str
    sha256: str | None


def split_of(name: str) -> str:
    """The split that a file's or a folder's name declares, such as `cc3m-validation-0003.tar`."""
    found = re.search(r"(?<![a-z])(val|valid|validation|test)(?![a-z])", name.lower())
    return "train" if not found else "test" if found[1] == "test" else "val"


def needed_files(source: Source) -> list[RemoteFile]:
    """Expands `{0000..0575}` in each address; with `pairs` a file, only as far as the sizes need."""
    files = []
    for download in source.download:
        urls = [download.url]
        if span := re.search(r"\{(\d+)\.\.(\d+)\}", download.url):
            numbers = range(int(span[1]), int(span[2]) + 1)
            urls = [download.url.replace(span[0], str(n).zfill(len(span[1]))) for n in numbers]
        names = [urlsplit(url).path.rpartition("/")[2] for url in urls]
        held_out = split_of(names[0]) != "train"
        # Training shards may have to supply the held-out images too.
        sizes = (
            [source.val, source.test] if held_out else [source.pretrain, source.game, source.val or 0, source.test or 0]
        )
        if download.pairs and None not in sizes:
            urls = urls[: math.ceil(SPARE * sum(filter(None, sizes)) / download.pairs)]
        files += [RemoteFile(u, n, download.provides or n, download.sha256) for u, n in zip(urls, names, strict=False)]
    return files
