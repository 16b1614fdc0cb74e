"""Handing a job to its run's `forkserver`, which saves it the seconds that importing torch and transformers takes."""

import errno
import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

lazy import psutil

from captionlab.digests import value_digest
from captionlab.pipeline import forkserver

DRIVER_VARIABLE = "CAPTIONLAB_DRIVER"  # Snakemake's process id.
DVC_VARIABLE = "DVC_STAGE"  # DVC sets it for each command.
READ_ON_IMPORT = ("OMP_", "MKL_", "OPENBLAS_", "ATEN_", "HF_", "TRANSFORMERS_", "TORCH", "PYTHON")


def _driver() -> psutil.Process | None:
    """The Snakemake or DVC that started this process."""
    if DRIVER_VARIABLE in os.environ:
        return psutil.Process(int(os.environ[DRIVER_VARIABLE]))
    parents = psutil.Process().parents() if DVC_VARIABLE in os.environ else []
    return next((parent for parent in parents if DVC_VARIABLE not in parent.environ()), None)


def _start_server(address: str, driver: int) -> None:
    """Unless another job has. A connection waits in the socket's queue until the server is ready."""
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(address)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
            return
        listener.listen()
        command = [sys.executable, "-P", forkserver.__file__, str(listener.fileno()), str(driver)]
        null = subprocess.DEVNULL
        subprocess.Popen(command, pass_fds=[listener.fileno()], stdin=null, stdout=null, stderr=null)


def _send(connection: socket.socket, driver: psutil.Process, arguments: list[str]) -> None:
    settings = {name: value for name, value in os.environ.items() if name.startswith(READ_ON_IMPORT)}
    run = value_digest([os.geteuid(), driver.pid, driver.create_time(), sys.executable, sorted(settings.items())])
    _start_server(address := f"\0captionlab-{run}", driver.pid)
    connection.connect(address)
    if not forkserver.is_ours(connection):
        raise PermissionError(address)
    environment = {name: value for name, value in os.environ.items() if name not in (DRIVER_VARIABLE, DVC_VARIABLE)}
    request = {"folder": str(Path.cwd()), "environment": environment, "command": ["captionlab", *arguments]}
    socket.send_fds(connection, [b"\0"], forkserver.STREAMS)
    connection.sendall(json.dumps(request).encode() + b"\n")


def hand_over(arguments: list[str]) -> int | None:
    """The exit status of `captionlab` with these arguments, or None if this process should do the work itself.

    Forking is safe only on Linux, and only before CUDA is touched.
    """
    if sys.platform != "linux":
        return None
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            if not (driver := _driver()):
                return None
            _send(connection, driver, arguments)
        except OSError, psutil.Error:
            return None
        stops = (signal.SIGINT, signal.SIGTERM)
        handlers = [signal.signal(stop, lambda *_: connection.send(bytes([signal.SIGTERM]))) for stop in stops]
        try:
            return (connection.recv(1) or [128 + signal.SIGKILL])[0]
        except ConnectionResetError:  # The server ended before it read the request.
            return None
        finally:
            for stop, handler in zip(stops, handlers, strict=True):
                signal.signal(stop, handler)
