"""What made a study's results: commits, libraries and data, and each job's time and memory."""

from typing import Any

from captionlab.report.grid import Grid

Receipts = dict[str, dict[str, Any]]  # By job.
NAMES = {"commit": "the study's commit", "captionlab_commit": "captionlab's commit"}


def provenance(receipts: Receipts) -> dict[str, Any]:
    """For each job: the code and libraries that ran, and the digests of what it read and wrote."""
    return {
        name: {key: own[key] for key in ("made_by", "fingerprint", "inputs", "outputs")}
        for name, own in receipts.items()
    }


def provenance_grids(receipts: Receipts, signatures: dict[str, dict[str, str]]) -> list[Grid]:
    versions: dict[str, dict[str, None]] = {}
    for receipt in receipts.values():
        for what, value in receipt["made_by"].items():
            versions.setdefault(what, {})[value or "none"] = None
    facts = [[NAMES.get(what, what), "; ".join(values)] for what, values in versions.items()]
    facts += [[path, digest] for path, digest in receipts["split"]["outputs"].items() if path.endswith(".parquet")]
    costs = [
        [name, f"{own['seconds']:.0f}", str(own["peak_mb"]), own["fingerprint"][:12]] for name, own in receipts.items()
    ]
    signed = [[table, signature] for table, metrics in signatures.items() for signature in metrics.values()]
    note = "A manifest holds a digest of each image. provenance.json says which job ran with which version."
    return [
        Grid("Code and data", ["What", "Version or digest"], facts, [note], (1,)),
        Grid("Time and memory of each job", ["Job", "Seconds", "Peak MB", "Fingerprint"], costs),
        Grid("Signatures of the scores", ["Table", "Signature"], signed, prose=(1,)),
    ]
