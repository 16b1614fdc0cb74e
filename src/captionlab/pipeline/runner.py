"""Running one job: skip it if its receipt holds, or else restore or make all of its outputs together."""

import logging
import os
import pickle
import resource
import shutil
import socket
import sys
import time
from contextlib import ExitStack
from pathlib import Path

lazy import accelerate
lazy import torch

from captionlab.digests import value_digest
from captionlab.errors import CaptionlabError, explain
from captionlab.files import atomic, read_json, write_json
from captionlab.jobs.graph import Graph
from captionlab.jobs.job import Job, digests
from captionlab.jobs.layout import Layout
from captionlab.modelfiles import REMOTE_CODE
from captionlab.pipeline import locks, store
from captionlab.pipeline.gpus import claim_gpus
from captionlab.pipeline.handover import hand_over
from captionlab.pipeline.origin import made_by
from captionlab.pipeline.settings import PARAMS, load_study
from captionlab.progress import log
from captionlab.registry import load_plugins
from captionlab.study.settings import Study

# Snakemake names its merged settings here, and holds the study's lock itself.
SETTINGS_VARIABLE = "CAPTIONLAB_SETTINGS"
LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"


def _start_log(job: Job, place: str = "") -> None:
    job.log.parent.mkdir(parents=True, exist_ok=True)
    for handler in log.handlers:
        handler.close()
    log.handlers, log.propagate = [logging.StreamHandler(), logging.FileHandler(job.log, encoding="utf-8")], False
    log.setLevel(logging.INFO)
    logging.raiseExceptions = False  # A full disk is reported once, by the job.
    for handler in log.handlers:
        handler.setFormatter(logging.Formatter(f"%(asctime)s {place}{job.name}: %(message)s", "%H:%M:%S"))


def _configure(study: Study) -> None:
    """Thread counts come from the settings, not from the caller, because they move a result's last bits."""
    for variable in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"):
        os.environ[variable] = str(study.compute.threads)
    os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
    if not study.compute.gpus:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""


def _run(job: Job) -> None:
    if job.study.compute.gpus and job.runs_network:
        try:
            torch.cuda.init()
        except (RuntimeError, AssertionError) as error:  # It says if the driver is too old for this build of torch.
            raise CaptionlabError(
                f"compute.gpus asks for a GPU, and PyTorch finds none that it can use: {error!s:.300} "
                "Set it to 0 to use the CPU."
            ) from None
    with REMOTE_CODE.set(job.study.trust_remote_code):
        job.run()


def _run_rank(rank: int, plugins: list[Path], pickled: bytes, port: int) -> None:
    load_plugins(plugins)  # The job may hold their settings.
    job = pickle.loads(pickled)
    world = str(job.study.compute.processes)
    os.environ |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "RANK": str(rank), "LOCAL_RANK": str(rank)}
    os.environ |= {"WORLD_SIZE": world, "LOCAL_WORLD_SIZE": world, "GLOO_SOCKET_IFNAME": LOOPBACK}
    state = accelerate.PartialState(cpu=not job.study.compute.gpus)
    if rank == 0:
        _start_log(job)
    else:
        job.drafts = {}
    try:
        _run(job)
    except Exception as error:
        if not (message := explain(error)):
            raise
        sys.exit(f"error: {message}")
    state.destroy_process_group()


def _run_processes(job: Job) -> None:
    """Only the first process is given outputs to write."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    try:
        torch.multiprocessing.spawn(_run_rank, (job.study.plugins, pickle.dumps(job), port), job.processes)
    except torch.multiprocessing.ProcessExitedException as error:
        raise CaptionlabError(f"Training stopped: {error}.") from None


def _make(job: Job) -> dict[str, object]:
    """Returns the receipt's account of the run."""
    start, origin = time.monotonic(), made_by()
    log.info("started")
    (_run_processes if job.processes > 1 else _run)(job)
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    seconds = round(time.monotonic() - start, 1)
    log.info("done in %.0f s", seconds)
    return {"made_by": origin, "seconds": seconds, "peak_mb": peak // (2**20 if sys.platform == "darwin" else 2**10)}


def bring_up_to_date(job: Job, place: str = "") -> None:
    """The caller holds the study's lock. `place` goes before the job's name in its log."""
    _start_log(job, place)
    _configure(job.study)
    if job.is_current():
        log.info("up to date")
        return
    fingerprint, inputs = job.fingerprint(), digests(job.inputs())
    job.key = value_digest([fingerprint, list(inputs.values())])
    with ExitStack() as stack:
        job.drafts = {path: stack.enter_context(atomic(path)) for path in job.outputs()}
        if account := store.take_back(job, fingerprint, inputs):
            log.info("restored from an earlier run with these settings")
        account = account or _make(job)
        store.put_aside(job)
    made = {"fingerprint": job.fingerprint() if job.fills_watched else fingerprint, "inputs": inputs}
    write_json(job.receipt, account | made | {"outputs": digests(job.outputs())})
    store.forget(job, fingerprint, inputs)
    shutil.rmtree(job.scratch.parent, ignore_errors=True)


def run_job(name: str) -> None:
    merged = os.environ.get(SETTINGS_VARIABLE)
    study = Study.model_validate(read_json(Path(merged))) if merged else load_study([PARAMS])
    if not (job := Graph(Layout(study)).jobs.get(name)):
        raise CaptionlabError(f"The study has no job {name!r}. If dvc.yaml names it, run `captionlab sync`.")
    if study.compute.gpus and job.runs_network:
        claim_gpus(job.processes)
    elif job.runs_network and job.processes == 1:
        _configure(study)
        if (status := hand_over(["job", name])) is not None:
            sys.exit(status)
    with ExitStack() as stack:
        for lock in [f"job-{name}"] if merged else ["study", f"job-{name}"]:
            stack.callback(locks.hold(study.name, lock).release)
        bring_up_to_date(job)
