"""Fetching a dataset's files: resumed after a cut, verified, and unpacked."""

import filecmp
import hashlib
import re
import shutil
import tarfile
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

import requests
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential
from tqdm import tqdm
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

from captionlab.data.hub import hub_file, receive_from_hub, size_on_hub
from captionlab.data.ids import is_picture
from captionlab.data.remote import RemoteFile
from captionlab.data.shards import SHARD_SUFFIXES
from captionlab.errors import CaptionlabError
from captionlab.files import files_below, remove
from captionlab.progress import EVERY_SECONDS, log

ATTEMPTS, LONGEST_PAUSE = 6, 3600


class _Corrupt(Exception):
    """What arrived is not the file."""


def _receive(url: str, part: Path) -> str | None:
    """Append what `part` still lacks. Returns the SHA-256 that the server declares, as Hugging Face does."""
    have = part.stat().st_size if part.exists() else 0
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    with requests.get(url, headers=headers, stream=True, timeout=60) as response:
        if response.status_code in (401, 403, 404, 410):
            raise CaptionlabError(f"{url} answered {response.status_code} {response.reason}. Check `download`.")
        if response.status_code != 416:  # 416: nothing is left to send.
            response.raise_for_status()
            size = int(response.headers.get("Content-Length", 0))
            with (
                part.open("ab" if response.status_code == 206 else "wb") as stream,
                tqdm(total=size, desc=part.name, unit="B", unit_scale=True, delay=2, mininterval=EVERY_SECONDS) as bar,
            ):
                for chunk in response.iter_content(1 << 16):
                    bar.update(stream.write(chunk))
        declared = (hop.headers.get("X-Linked-ETag", "").strip('"') for hop in (*response.history, response))
        return next((tag for tag in declared if re.fullmatch(r"[0-9a-f]{64}", tag)), None)


def _size(url: str) -> int | None:
    with suppress(requests.RequestException, ValueError, KeyError):
        if on_hub := hub_file(url):
            return size_on_hub(on_hub)
        response = requests.head(url, headers={"Accept-Encoding": "identity"}, allow_redirects=True, timeout=10)
        response.raise_for_status()
        return int(response.headers["Content-Length"])
    return None


def download_size(files: list[RemoteFile]) -> int | None:
    """Bytes, or None if a host does not say. Numbered shards count as large as the first."""
    series: dict[str, list[str]] = {}
    for file in files:
        is_shard = file.name.endswith(SHARD_SUFFIXES)
        series.setdefault(re.sub(r"\d+(?=\D*$)", "", file.url) if is_shard else file.url, []).append(file.url)
    sizes = [(_size(urls[0]), len(urls)) for urls in series.values()]
    return None if any(size is None for size, _ in sizes) else sum((size or 0) * count for size, count in sizes)


def _pause(state: RetryCallState, first: float) -> float:
    """As long as the server asks for, and otherwise twice as long each time."""
    response = getattr(state.outcome and state.outcome.exception(), "response", None)
    with suppress(InvalidHeader):
        if response is not None and (asked := response.headers.get("Retry-After")):
            return min(Retry().parse_retry_after(asked), LONGEST_PAUSE)
    return float(wait_exponential(first)(state))


def _require_no_clash(file: RemoteFile, unpacked: Path, folder: Path) -> None:
    """Captions would be paired with another archive's picture of the same name."""
    for new in files_below(unpacked):
        place = folder / new.relative_to(unpacked)
        if is_picture(new.name) and place.exists() and not filecmp.cmp(new, place, shallow=False):
            raise CaptionlabError(
                f"{file.url} holds another {place} than the one that is there. "
                "Move that away, or make the two archives datasets with different paths."
            )


def _merge(new: Path, place: Path) -> None:
    """Two archives may fill one folder. What is already there stays."""
    if not place.exists():
        new.rename(place)
    elif new.is_dir() and place.is_dir():
        for child in sorted(new.iterdir()):
            _merge(child, place / child.name)


def _install(file: RemoteFile, part: Path, folder: Path) -> None:
    """Check an archive by reading it through, and only then put it, or what it provides, in place."""
    if file.name.endswith(".zip"):
        unpacked = folder / f".unpacking.{file.label}"
        remove(unpacked)
        try:
            with zipfile.ZipFile(part) as archive:
                archive.extractall(unpacked)  # Checks each CRC, and keeps `../x` inside the folder.
            if not (unpacked / file.provides).exists():
                raise CaptionlabError(f"{file.url} does not hold {file.provides!r}: set `provides` to what it holds.")
            _require_no_clash(file, unpacked, folder)
            for member in sorted(unpacked.iterdir(), key=lambda member: member.name == file.provides):
                _merge(member, folder / member.name)
        finally:
            shutil.rmtree(unpacked, ignore_errors=True)
        part.unlink()
        return
    if file.name.endswith(SHARD_SUFFIXES):
        with tarfile.open(part) as shard:
            shard.getmembers()
    (folder / file.provides).parent.mkdir(parents=True, exist_ok=True)
    part.rename(folder / file.provides)


def _attempt(file: RemoteFile, folder: Path) -> None:
    part = folder / f".download.{file.label}"
    declared = receive_from_hub(on_hub, part) if (on_hub := hub_file(file.url)) else _receive(file.url, part)
    try:
        if expected := file.sha256 or declared:
            with part.open("rb") as stream:
                if (found := hashlib.file_digest(stream, "sha256").hexdigest()) != expected:
                    raise _Corrupt(f"its SHA-256 is {found}, not {expected}")
        _install(file, part, folder)
    except (_Corrupt, zipfile.BadZipFile, zlib.error, tarfile.TarError, EOFError) as error:
        part.unlink()
        raise _Corrupt(f"the file is corrupt: {error}") from None


def fetch(file: RemoteFile, folder: Path, pause: float = 1.0) -> None:
    """Does nothing when the folder already holds what the file provides."""
    if (folder / file.provides).exists():
        return
    folder.mkdir(parents=True, exist_ok=True)
    log.info("downloading %s", file.url)
    passing = (requests.RequestException, _Corrupt)
    retrying = Retrying(
        retry=retry_if_exception_type(passing),
        stop=stop_after_attempt(ATTEMPTS),
        wait=lambda state: _pause(state, pause),
        before_sleep=lambda state: log.info("trying again: %s", state.outcome and state.outcome.exception()),
        reraise=True,
    )
    try:
        retrying(_attempt, file, folder)
    except passing as error:
        raise CaptionlabError(f"{file.url} failed {ATTEMPTS} times: {error}. Run again to resume.") from None
