"""Files on the Hugging Face Hub, by its own client, which sends the user's token and keeps to the rate limits."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import httpx2
import huggingface_hub as hub
import requests
from huggingface_hub import constants, errors

from captionlab.errors import CaptionlabError
from captionlab.files import remove


def receive_from_hub(file: dict[str, Any], part: Path) -> str | None:
    """Fill `part`, and return the SHA-256 that the Hub declares, if any."""
    scratch = part.with_name(f"{part.name}.hub")
    try:
        downloaded = hub.hf_hub_download(**file, local_dir=scratch)
        declared = hub.get_hf_file_metadata(hub.hf_hub_url(**file), retry_on_errors=True).etag or ""
        Path(downloaded).replace(part)
    except (
        errors.RepositoryNotFoundError,
        errors.RevisionNotFoundError,
        errors.RemoteEntryNotFoundError,
    ) as error:
        raise CaptionlabError(
            f"The Hub refused {file['filename']}. Check `download` and HF_TOKEN. {error!s:.300}"
        ) from None
    except (errors.LocalEntryNotFoundError, httpx2.HTTPError) as error:
        raise requests.ConnectionError(str(error)) from None
    finally:
        remove(scratch)
    return declared if re.fullmatch(r"[0-9a-f]{64}", declared) else None


def hub_file(url: str) -> dict[str, Any] | None:
    hosts = "|".join(map(re.escape, ("https://huggingface.co", constants.ENDPOINT)))
    found = re.fullmatch(rf"(?:{hosts})/(datasets/)?([^/]+/[^/]+)/resolve/([^/]+)/([^?]+)(?:\?download=true)?", url)
    if not found:
        return None
    named = dict(zip(("repo_id", "revision", "filename"), map(unquote, found.groups()[1:]), strict=True))
    return named | {"repo_type": "dataset" if found[1] else "model"}


def size_on_hub(file: dict[str, Any]) -> int | None:
    try:
        return hub.get_hf_file_metadata(hub.hf_hub_url(**file)).size
    except httpx2.HTTPError, OSError:
        return None
