"""A process that imports the libraries once, and forks each job of one run of Snakemake or DVC.

`handover` starts it as a script. It imports nothing of captionlab, so that each job reads the code as it is on disk.
"""

import gc
import json
import os
import signal
import socket
import struct
import sys
from importlib import import_module
from select import select

lazy import psutil

LIBRARIES = ("torch", "transformers.models.gpt2.modeling_gpt2", "open_clip", "peft", "pandas", "pyarrow.parquet")
STREAMS = [0, 1, 2]


def is_ours(connection: socket.socket) -> bool:
    """Whether the other end is this user's. An abstract socket has no permissions."""
    _, user, _ = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return bool(user == os.geteuid())


def _next_client(listener: socket.socket, driver: psutil.Process) -> socket.socket:
    """Returns only in a child. The server itself ends within a second of the `driver`."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The system reaps them.
    while driver.is_running() and driver.status() != psutil.STATUS_ZOMBIE:
        if select([listener], [], [], 1)[0]:
            client, _ = listener.accept()
            if is_ours(client) and os.fork() == 0:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                listener.close()
                return client
            client.close()
    os._exit(0)


def _fork_worker(client: socket.socket) -> None:
    """Returns only in the worker. Its parent passes the client's signals on, and answers with the exit status."""
    ended, alive = os.pipe()  # The worker holds `alive` open until it ends.
    if not (worker := os.fork()):
        client.close()
        return
    os.close(alive)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    try:
        while ended not in select([client.fileno(), ended], [], [])[0]:
            os.kill(worker, (client.recv(1) or [signal.SIGKILL])[0])  # A client that vanishes was killed.
        status = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
        client.sendall(bytes([status if status >= 0 else 128 - status]))
    finally:
        os._exit(0)


def serve(listener: socket.socket, driver: psutil.Process) -> None:
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C reaches a job through its client, and so only once.
    gc.disable()
    for library in LIBRARIES:
        import_module(library)
    gc.freeze()
    gc.enable()

    client = _next_client(listener, driver)
    _, streams, _, _ = socket.recv_fds(client, 1, len(STREAMS))
    with client.makefile("rb", buffering=0) as lines:
        request = json.loads(lines.readline())
    _fork_worker(client)
    for received, stream in zip(streams, STREAMS, strict=True):
        os.dup2(received, stream)
        os.close(received)
    sys.stdout = open(1, "w", closefd=False)  # noqa: SIM115 (The server's takes its stream for a file that can seek.)
    os.chdir(request["folder"])
    os.environ.clear()
    os.environ.update(request["environment"])
    sys.argv = request["command"]
    try:
        import_module("captionlab.cli").program()
    finally:
        gc.unfreeze()  # Or some libraries report leaks as Python ends.


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])), psutil.Process(int(sys.argv[2])))
