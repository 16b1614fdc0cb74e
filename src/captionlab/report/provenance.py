"""What made a study's results: code, libraries, hardware, and each job's time and memory."""

import os
import platform
import shutil
import subprocess
from importlib.metadata import version
from pathlib import Path

from captionlab.files import read_json
from captionlab.report.grid import Grid

PACKAGES = ("captionlab", "torch", "transformers", "open_clip_torch", "peft", "accelerate", "snakemake", "dvc")


def _commit() -> str:
    if not shutil.which("git"):
        return "unknown"
    head, changed = (
        subprocess.run(["git", *arguments], capture_output=True, text=True).stdout.strip()
        for arguments in (["rev-parse", "--verify", "-q", "HEAD"], ["status", "--porcelain", ":!results", ":!dvc.lock"])
    )
    return f"{head}{', with uncommitted changes' * bool(changed)}" if head else "none"


def provenance(receipts: Path, signatures: dict[str, dict[str, str]]) -> list[Grid]:
    jobs = {path.stem: read_json(path) for path in sorted(receipts.glob("[!.]*.json")) if path.stem != "report"}
    facts = [
        ["commit", _commit()],
        ["machine", f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"],
        ["python", platform.python_version()],
        *([package, version(package)] for package in PACKAGES),
        *([path, digest] for path, digest in jobs["split"]["outputs"].items() if path.endswith(".parquet")),
    ]
    costs = [
        [name, f"{job['seconds']:.0f}", str(job["peak_mb"]), job["fingerprint"][:12]] for name, job in jobs.items()
    ]
    signed = [[table, signature] for table, metrics in signatures.items() for signature in metrics.values()]
    return [
        Grid("Code and data", ["What", "Version or digest"], facts, ["A manifest holds a digest of each image."], (1,)),
        Grid("Time and memory of each job", ["Job", "Seconds", "Peak MB", "Fingerprint"], costs),
        Grid("Signatures of the scores", ["Table", "Signature"], signed, prose=(1,)),
    ]
