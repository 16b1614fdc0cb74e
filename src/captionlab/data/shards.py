"""Tar shards. A compressed one cannot be read at an offset, so it is decompressed once and kept."""

import hashlib
import shutil
from pathlib import Path

from captionlab.errors import CaptionlabError
from captionlab.files import STATE, atomic

SHARD_SUFFIXES = (".tar", ".tar.gz", ".tgz")


def plain_tar(path: Path) -> Path:
    if not path.name.lower().endswith("gz"):
        return path
    stat = path.stat()
    folder = STATE / "shards" / hashlib.sha256(bytes(path.resolve())).hexdigest()[:24]
    if (plain := folder / f"{stat.st_size}-{stat.st_ctime_ns}.tar").exists():
        return plain
    from filelock import FileLock
    from isal import igzip, isal_zlib

    with FileLock(folder.with_suffix(".lock")):
        if not plain.exists():
            shutil.rmtree(folder, ignore_errors=True)  # An earlier version of the shard.
            try:
                with atomic(plain) as scratch, igzip.open(path) as source, scratch.open("wb") as target:
                    shutil.copyfileobj(source, target)
            except (igzip.BadGzipFile, isal_zlib.error, EOFError) as error:  # type: ignore[misc]
                raise CaptionlabError(f"{path} is not a whole gzip file: {error}.") from None
    return plain
