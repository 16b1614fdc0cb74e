"""Running one job: skip it if its receipt holds, or run its stage and commit all outputs together."""

import logging
import os
import resource
import shutil
import socket
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from captionlab.config import Study
from captionlab.errors import CaptionlabError, explain
from captionlab.files import atomic, read_json, write_json
from captionlab.pipeline import locks
from captionlab.pipeline.digests import path_digest, value_digest
from captionlab.pipeline.job import Job, wiring_digest
from captionlab.pipeline.settings import PARAMS, load_study
from captionlab.progress import log

# Snakemake names its merged settings here, and holds the study's lock itself.
SETTINGS_VARIABLE = "CAPTIONLAB_SETTINGS"
MULTI_PROCESS = ("pretrain", "joint", "twin", "train_diffusion")
Pairs = list[tuple[str, str]]


def _grouped(pairs: Pairs) -> dict[str, list[Path]]:
    return {name: [Path(path) for key, path in pairs if key == name] for name, _ in pairs}


def _digests(named: dict[str, list[Path]]) -> dict[str, str | None]:
    return {str(path): path_digest(path) for paths in named.values() for path in paths}


def _start_log(job: Job) -> None:
    path = Path("logs", job.study.name, f"{job.name}.log")
    path.parent.mkdir(parents=True, exist_ok=True)
    log.handlers, log.propagate = [logging.StreamHandler(), logging.FileHandler(path, encoding="utf-8")], False
    log.setLevel(logging.INFO)
    logging.raiseExceptions = False  # A full disk is reported once, by the job.
    for handler in log.handlers:
        handler.setFormatter(logging.Formatter(f"%(asctime)s {job.name}: %(message)s", "%H:%M:%S"))


def _configure(study: Study) -> None:
    """Thread counts come from the settings, not from the caller, because they move a result's last bits."""
    for variable in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"):
        os.environ[variable] = str(study.compute.threads)
    os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
    if not study.compute.gpus:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""


def _run_stage(job: Job) -> None:
    stage = import_module(f"captionlab.stages.{job.stage}")
    if job.study.compute.gpus and (torch := sys.modules.get("torch")) and not torch.cuda.is_available():
        raise CaptionlabError("compute.gpus asks for a GPU, and PyTorch finds none. Set it to 0 to use the CPU.")
    stage.run(job, **job.settings())


def _run_rank(rank: int, job: Job, port: int) -> None:
    world = str(job.study.compute.processes)
    os.environ |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "RANK": str(rank), "LOCAL_RANK": str(rank)}
    os.environ |= {"WORLD_SIZE": world, "LOCAL_WORLD_SIZE": world, "GLOO_SOCKET_IFNAME": "lo"}
    import accelerate

    state = accelerate.PartialState(cpu=not job.study.compute.gpus)
    if rank == 0:
        _start_log(job)
    try:
        _run_stage(job if rank == 0 else replace(job, outputs={}))
    except Exception as error:
        if not (message := explain(error)):
            raise
        sys.exit(f"error: {message}")
    state.destroy_process_group()


def _run_processes(job: Job) -> None:
    """Only the first process is given outputs to write."""
    import torch.multiprocessing

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    try:
        torch.multiprocessing.spawn(_run_rank, (job, port), job.study.compute.processes)
    except torch.multiprocessing.ProcessExitedException as error:
        raise CaptionlabError(f"Training stopped: {error}.") from None


def _execute(job: Job) -> None:
    start, fingerprint, inputs = time.monotonic(), job.fingerprint(), _digests(job.inputs)
    job.key = value_digest([fingerprint, list(inputs.values())])
    log.info("started")
    with ExitStack() as stack:
        drafts = {name: [stack.enter_context(atomic(path)) for path in paths] for name, paths in job.outputs.items()}
        several = job.stage in MULTI_PROCESS and job.study.compute.processes > 1
        (_run_processes if several else _run_stage)(replace(job, outputs=drafts))
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    receipt = {
        "fingerprint": job.fingerprint() if job.stage == "fetch" else fingerprint,  # It fills the folder it watches.
        "wiring": wiring_digest(job.study),
        "inputs": inputs,
        "outputs": _digests(job.outputs),
        "seconds": round(time.monotonic() - start, 1),
        "peak_mb": peak // (2**20 if sys.platform == "darwin" else 2**10),
    }
    write_json(job.receipt, receipt)
    shutil.rmtree(job.scratch.parent, ignore_errors=True)
    log.info("done in %.0f s", receipt["seconds"])


def run_job(stage: str, wildcards: Pairs, inputs: Pairs, outputs: Pairs) -> None:
    merged = os.environ.get(SETTINGS_VARIABLE)
    study = Study.model_validate(read_json(Path(merged))) if merged else load_study([PARAMS])
    job = Job(stage, study, dict(wildcards), _grouped(inputs), _grouped(outputs))
    with ExitStack() as stack:
        for name in [job.name] if merged else ["study", job.name]:
            stack.callback(locks.hold(study.name, name).release)
        _start_log(job)
        _configure(study)
        receipt = job.valid_receipt()
        paths = [list(dict.fromkeys(path for _, path in pairs)) for pairs in (inputs, outputs)]
        if not receipt or [list(receipt["inputs"]), list(receipt["outputs"])] != paths:
            _execute(job)
            return
        log.info("up to date")
        if receipt["wiring"] != wiring_digest(job.study):
            write_json(job.receipt, receipt | {"wiring": wiring_digest(job.study)})
