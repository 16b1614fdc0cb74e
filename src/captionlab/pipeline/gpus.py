"""Giving each job on a machine GPUs of its own."""

import os
import shutil
import socket
import subprocess
from functools import cache

from filelock import FileLock, Timeout

from captionlab.files import STATE


def _visible() -> list[str]:
    """Without torch, which reads CUDA_VISIBLE_DEVICES only once."""
    if (named := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return list(filter(None, named.split(",")))
    if not shutil.which("nvidia-smi"):
        return []
    command = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    return [line for line in subprocess.run(command, capture_output=True, text=True).stdout.split() if "GPU-" in line]


@cache
def claim_gpus(count: int) -> list[FileLock]:
    """Hide all but `count` that no other job of this folder holds, until the process ends.

    If too few are free, jobs share the first ones: the user has allowed more jobs than there are GPUs.
    """
    held: dict[str, FileLock] = {}
    visible = _visible()
    for gpu in visible if len(visible) > count else ():
        lock = FileLock(STATE / "gpus" / f"{socket.gethostname()}.{gpu.replace('/', '_')}.lock", blocking=False)
        try:
            lock.acquire()
        except Timeout:
            continue
        held[gpu] = lock
        if len(held) == count:
            os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(held)
            break
    return list(held.values())
