"""Settings of the interpreter and of its allocator, which make torch's jobs quicker."""

import atexit
import ctypes
import gc
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def tune_process() -> None:
    # Collecting garbage while torch is imported would slow every command.
    gc.set_threshold(50_000)
    # Huge pages halve the time that torch spends on faulting in large tensors.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # oneDNN keeps a kernel for each shape, and captions come in so many that its two caches would take a gigabyte.
    for variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(variable, "64")
    # On a busy machine, threads that spin while they wait keep each other from running.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    # glibc hands each freed tensor back to the system, and a tenth of a CPU job goes on faulting it in again.
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 2**29)
        ctypes.CDLL(None).mallopt(mmap_threshold, 2**25)


@contextmanager
def quick_exit() -> Iterator[None]:
    """After a command that succeeds, and every library's exit handlers, skip the second that unloading torch takes."""
    succeeded = False

    def leave() -> None:
        if succeeded:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(0)

    atexit.register(leave)  # The first to be registered runs last.
    yield
    succeeded = True
