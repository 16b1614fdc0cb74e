"""Receipts for the features and models that format 1's release made, so that an upgrade trains nothing again.

That release's report holds its study's settings. A file counts as made with them if unbroken receipts lead from
it to the report.
"""

import hashlib
import html
import json
import re
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from captionlab.captioners.protocol import KINDS
from captionlab.digests import path_digest, value_digest
from captionlab.files import files_below, link_or_copy, read_json, read_text, write_json, write_text
from captionlab.jobs.costs import Costs
from captionlab.jobs.features import CaptionFeatures, ImageFeatures
from captionlab.jobs.graph import Graph
from captionlab.jobs.job import Job, digests
from captionlab.jobs.layout import Layout
from captionlab.jobs.sweep import Sweep
from captionlab.jobs.train import Train
from captionlab.study.settings import Study
lazy from captionlab.text import UNSPACED

Receipts = dict[Path, dict[str, Any]]


def earlier_receipts(name: str) -> Receipts:
    paths = sorted(Path("data", name, "receipts").glob("[!.]*.json"))
    return {path: read_json(path) for path in paths if '"wiring"' in path.read_text(errors="replace")}


def _is_unchanged(path: Path, digest: str) -> bool:
    """By that release's digest, or by today's."""
    contents = []
    for file in files_below(path) if path.is_dir() else filter(Path.exists, [path]):
        with file.open("rb") as stream:
            contents.append((file.relative_to(path).as_posix(), hashlib.file_digest(stream, "sha256").hexdigest()))
    return digest == value_digest(contents) or digest == path_digest(path)


def _behind(page: Path, receipts: Receipts) -> dict[Path, dict[str, Any]]:
    """The unchanged files that the page was made from, each with its receipt."""
    makers = {(path, digest): own for own in receipts.values() for path, digest in own["outputs"].items()}
    found: dict[Path, dict[str, Any]] = {}
    waiting = [made for made in makers if made[0] == page.as_posix()]
    seen = set(waiting)
    while waiting:
        receipt = makers[waiting.pop()]
        found |= {
            Path(path): receipt for path, digest in receipt["outputs"].items() if _is_unchanged(Path(path), digest)
        }
        waiting += (new := [made for made in receipt["inputs"].items() if made in makers and made not in seen])
        seen.update(new)
    return found if page in found else {}


def _study_of(page: Path, agents: list[str]) -> Study | None:
    """The page has its keys sorted, so the order of the agents and of the ablations is put back."""
    if not (found := re.search(r"(?s)<summary>All settings</summary><pre>(.*?)</pre>", read_text(page))):
        return None
    values = json.loads(html.unescape(found[1]))
    values["agents"] = {
        name: values["agents"][name] for name in (*agents, *values["agents"]) if name in values["agents"]
    }
    decoders = [agent["decoder"] for agent in values["agents"].values()]
    if values["game"]["lora_dropout"] or any(own["dropout"] or own["latent_dropout"] for own in decoders):
        values["game"]["der_dropout"] = True  # As that release played.
    if ablations := values.get("fusion", {}).get("ablations"):
        order = TopologicalSorter({name: [own["base"]] for name, own in ablations.items()}).static_order()
        values["fusion"]["ablations"] = {name: ablations[name] for name in order if name in ablations}
    try:
        return Study.model_validate(values)
    except ValidationError:
        return None


def _move_caption_vectors(layout: Layout, sound: dict[Path, dict[str, Any]]) -> None:
    for system in layout.study.every_system.values():
        if system.method == "pretrain":
            pairs = KINDS[system.kind].encoded_captions(system.settings)
            for role, path in layout.caption_vectors(str(system.encoder), str(system.agent), pairs).items():
                if (old := layout.data / f"texts/{system.agent}.{role}.npy") in sound and not path.exists():
                    link_or_copy(old, path)
                    sound[path] = sound[old]
                    old.unlink()


def _holds(job: Job, sound: dict[Path, dict[str, Any]]) -> bool:
    """Not if it read a local model, which may have changed, or learnt sentences without spaces as single words."""
    needed = [*job.inputs(), *(path for path in job.outputs() if path.parent.name != "history")]
    if not all(path in sound for path in needed) or job.watched():
        return False
    vocabularies = filter(Path.exists, (folder / "vocabulary.json" for folder in job.folders()))
    return not any(UNSPACED.search(read_text(path)) for path in vocabularies)


def adopt(name: str, receipts: Receipts, agents: list[str]) -> int:
    """Replace the earlier receipts, and return the number of jobs that keep their results."""
    page, adopted = Path("results", name, "report.html"), {}
    if (sound := _behind(page, receipts)) and (study := _study_of(page, agents)):
        _move_caption_vectors(layout := Layout(study), sound)
        for job in Graph(layout).jobs.values():
            if isinstance(job, ImageFeatures | CaptionFeatures | Train | Sweep | Costs) and _holds(job, sound):
                for history in filter(lambda path: not path.exists(), job.outputs()):
                    write_text(history, "")
                earlier = sound[job.outputs()[0]]
                adopted[job.receipt] = {
                    "made_by": {"captionlab": "the release of format 1"},
                    **{key: earlier[key] for key in ("seconds", "peak_mb")},
                    **{
                        "fingerprint": job.fingerprint(),
                        "inputs": digests(job.inputs()),
                        "outputs": digests(job.outputs()),
                    },
                }
    for path, receipt in adopted.items():
        write_json(path, receipt)
    for path in receipts.keys() - adopted.keys():
        path.unlink()
    return len(adopted)
