"""Progress lines that read well both in a terminal shared by several jobs and in a log file."""

import logging
import time
from collections.abc import Iterator, Sequence

log = logging.getLogger("captionlab")
EVERY_SECONDS = 15


def duration(seconds: float) -> str:
    if seconds < 60:
        return "under a minute"
    return f"about {seconds / 60:.0f} min" if seconds < 5400 else f"about {seconds / 3600:.1f} h"


def track[T](items: Sequence[T], label: str) -> Iterator[T]:
    start = last = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        now = time.monotonic()
        if now - last >= EVERY_SECONDS:
            last = now
            left = (now - start) * (len(items) - done) / done
            log.info("%s: %d of %d, about %.0f s left", label, done, len(items), left)


def batches(count: int, size: int, label: str) -> Iterator[slice]:
    for start in track(range(0, count, size), label):
        yield slice(start, min(start + size, count))
