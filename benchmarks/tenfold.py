"""Time every rule and command on the demo's data, and on ten times as much: `./run python -m benchmarks.tenfold`.

The study has every target, and about a tenth of the demo's epochs. It needs the demo's pretrained models.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from ruamel.yaml import YAML

from captionlab.data.manifest import Manifest
from captionlab.files import read_json, write_json
from captionlab.jobs.graph import Graph
from captionlab.jobs.layout import Layout
from captionlab.pipeline.scaffold import create_study
from captionlab.pipeline.settings import merged, read_yaml
from captionlab.study.settings import Study

SCALES = (1, 10)
BRIEF = {
    "targets": ["fusion_comparison", "diffusion_comparison"],
    "agents": {name: {"adapter": {"epochs": 2}, "decoder": {"epochs": 4}} for name in ("album", "shop")},
    "game": {"rounds": 2, "epochs": 2},
    "fusion": {"tuned": {"examples": 4}},
    "diffusion": {"model": {"epochs": 8}, "comparison": {"model": {"epochs": 4}}},
}


def seconds(command: str, study: Path) -> float:
    start = time.perf_counter()
    done = subprocess.run(command.split(), cwd=study, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"`{command}` failed:\n{done.stderr[-3000:]}")
    return time.perf_counter() - start


def time_study(study: Path, scale: int, cores: str) -> dict[str, float]:
    create_study(study, "demo")
    os.environ["CAPTIONLAB_CACHE"] = str(study.resolve() / ".captionlab/cache")  # So that every picture is encoded.
    values = merged(read_yaml(study / "params.yaml"), BRIEF)
    for dataset in values["datasets"].values():
        dataset |= {role: dataset[role] * scale for role in ("pretrain", "game", "val", "test")}
    values["game"] |= {key: values["game"][key] * scale for key in ("buffer", "monitored")}
    YAML().dump(values, study / "params.yaml")

    snakemake = f"snakemake --cores {cores}"
    times = {f"`{command}`": seconds(command, study) for command in ("captionlab sync", "captionlab check", snakemake)}
    times["`snakemake`, with nothing to do"] = seconds(snakemake, study)

    manifest = Manifest(study / "data/demo/manifests/album.parquet")
    write_json(study / "references.json", manifest.references("test"))
    pictures = " ".join(f"data/demo/scenes/album/{file}" for file in manifest.table["file"][: 20 * scale].to_pylist())
    for model in ("mhcg-album", "classifier", "masked"):
        times[f"`captionlab caption`, {model}"] = seconds(
            f"captionlab caption results/demo/models/{model} {pictures}", study
        )
    scoring = "results/demo/captions/mhcg-album/album.test.json --references references.json"
    times["`captionlab score`"] = seconds(f"captionlab score {scoring} --bertscore-model roberta-base", study)

    rules: Counter[str] = Counter()
    for job in Graph(Layout(Study.model_validate(values))).jobs.values():
        if (study / job.receipt).exists():
            rules[type(job).__name__] += read_json(study / job.receipt)["seconds"]
    return times | {f"Jobs of the kind `{rule}`": total for rule, total in rules.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cores", default="all")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="make the studies here, and leave them")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (time_study((args.keep or Path(scratch)) / f"x{n}", n, args.cores) for n in SCALES)
    print("| Work | Seconds | Tenfold |\n|---|---|---|")
    print("\n".join(f"| {work} | {small[work]:.1f} | {large[work]:.1f} |" for work in small))


if __name__ == "__main__":
    main()
