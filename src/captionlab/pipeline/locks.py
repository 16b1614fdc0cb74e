"""Locks that the system frees when their process ends, however it ends."""

from filelock import FileLock, Timeout

from captionlab.errors import CaptionlabError
from captionlab.files import STATE


def hold(study: str, name: str = "study") -> FileLock:
    """Keep the returned lock for as long as it should last."""
    lock = FileLock(STATE / study / "locks" / f"{name}.lock", blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise CaptionlabError(
            f"Another run of the study {study!r} is working in this folder. Wait for it, or stop it; "
            "nothing was changed."
        ) from None
    return lock
