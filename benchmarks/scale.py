"""Time and memory of the real jobs on generated embedding sets: `./run python benchmarks/scale.py [ROWS...]`.

Memory is the peak of anonymous resident pages, so mapped files are left out. It needs Linux.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

from captionlab.pipeline.scaffold import create_study
from captionlab.pipeline.settings import merged, read_yaml

FILE_ROWS, STEPS = 100_000, 300


def generate(folder: Path, rows: int) -> None:
    rng, words = np.random.default_rng(0), np.array([f"w{n}" for n in range(3000)], object)
    for part in ("img_emb", "metadata"):
        (folder / part).mkdir(parents=True)
    vectors = rng.standard_normal((FILE_ROWS, 512), np.float32).astype(np.float16)
    for number, start in enumerate(range(0, rows, FILE_ROWS)):
        count = min(FILE_ROWS, rows - start)
        vectors[:, 0] = rng.standard_normal(FILE_ROWS) + number / 1000
        vectors[:, 1] = number / 100  # No row repeats.
        np.save(folder / f"img_emb/img_emb_{number}.npy", vectors[:count])
        captions = [" ".join(row) for row in words[rng.integers(len(words), size=(count, 10))]]
        table = pd.DataFrame({"image_path": [f"{start + i:09}" for i in range(count)], "caption": captions})
        table.to_parquet(folder / f"metadata/metadata_{number}.parquet")


def measure(command: str, study: Path) -> tuple[float, float]:
    """Processor seconds and peak GB of one job."""
    before, peak = resource.getrusage(resource.RUSAGE_CHILDREN), 0
    process = subprocess.Popen(command.split(), cwd=study, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        status = Path(f"/proc/{process.pid}/status").read_text()
        peak = max(peak, int(status.partition("RssAnon:")[2].partition("kB")[0] or 0))
        time.sleep(0.05)
    if process.returncode:
        sys.exit("".join(path.read_text() for path in study.glob("logs/*/*.log")))
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, peak / 2**20


def main(sizes: list[int]) -> None:
    print("| Rows | Job | Processor seconds | Peak GB |\n|---|---|---|---|")
    for rows in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["CAPTIONLAB_CACHE"] = f"{scratch}/.captionlab/cache"
            create_study(study := Path(scratch), "small")
            generate(study / "data/sources/web", rows)
            values = read_yaml(study / "params.yaml")
            values["datasets"]["coco"] = {"format": "scenes", "domain": "album", "pretrain": 2, "val": 1, "test": 1}
            short = {"adapter": {"pairs": 500}, "decoder": {"max_steps": STEPS}}
            YAML().dump(merged(values, {"agents": {"web": short}}), study / "params.yaml")
            subprocess.run([sys.executable, "-m", "captionlab", "sync"], cwd=study, check=True)
            stages = read_yaml(study / "dvc.yaml")["stages"]
            for job in (
                "scenes-coco",
                "split",
                "features-web-clip-held",
                "features-web-clip-0",
                "texts-web-clip-500",
                "pretrain-web",
            ):
                seconds, peak = measure(stages[job]["cmd"], study)
                print(f"| {rows:,} | {job} | {seconds:.0f} | {peak:.2f} |", flush=True)


if __name__ == "__main__":
    main([int(rows) for rows in sys.argv[1:]] or [300_000, 3_000_000])
