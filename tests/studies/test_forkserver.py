"""Jobs that are forked from a server behave as processes of their own."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from captionlab.pipeline.handover import DRIVER_VARIABLE, hand_over

pytestmark = [pytest.mark.study, pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks jobs")]
CLIENT = "import sys; from captionlab.pipeline.handover import hand_over; sys.exit(hand_over(sys.argv[1:]))"
WAITS = """
import os, pathlib, sys, time
try:
    print(os.getpid(), "torch" in sys.modules, os.environ["WORD"], flush=True)
    time.sleep(60)
finally:
    pathlib.Path("unwound").touch()
"""


@pytest.fixture(scope="module")
def driver():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        yield process
        process.kill()


def client(driver, *arguments, **variables):
    environment = os.environ | {DRIVER_VARIABLE: str(driver.pid)} | variables
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", CLIENT, *arguments], env=environment, text=True, **pipes)


def waiting(driver, word="hello"):
    """A client whose job sleeps, and the job's process."""
    Path("waits.py").write_text(WAITS)
    process = client(driver, "score", "--plugin", "waits.py", WORD=word)
    pid, had_torch, heard = process.stdout.readline().split()
    assert (had_torch, heard) == ("True", word) and int(pid) != process.pid
    return process, psutil.Process(int(pid))


def test_a_job_that_nothing_drives_runs_in_its_own_process():
    assert hand_over(["--help"]) is None


def test_errors_and_the_exit_status_reach_the_caller(driver):
    process = client(driver, "job", "split")
    assert "params.yaml" in process.communicate()[1]
    assert process.returncode == 1


@pytest.mark.parametrize(("stop", "unwinds"), [(signal.SIGINT, True), (signal.SIGTERM, True), (signal.SIGKILL, False)])
def test_stopping_the_caller_stops_the_job(driver, stop, unwinds):
    process, job = waiting(driver, stop.name)
    process.send_signal(stop)
    process.communicate(timeout=20)
    job.wait(20)
    assert process.returncode != 0
    assert Path("unwound").exists() == unwinds


def test_a_job_that_the_system_kills_fails(driver):
    process, job = waiting(driver)
    job.kill()
    process.communicate(timeout=20)
    assert process.returncode == 128 + signal.SIGKILL


def test_one_server_serves_a_run_and_ends_with_it(driver):
    (first, one), (second, other) = waiting(driver), waiting(driver)
    server = one.parent().parent()
    assert other.parent().parent() == server
    for process in (first, second, driver):
        process.terminate()
        process.communicate()
    deadline = time.monotonic() + 20
    while server.is_running() and server.status() != psutil.STATUS_ZOMBIE:
        assert time.monotonic() < deadline
        time.sleep(0.05)
