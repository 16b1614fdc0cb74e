"""What `fuse` loses without `--known`: `./run python -m benchmarks.known DATA FOLDER`.

It trains on DATA's coco/ and aerial/, fuses both ways, and prints each model's CIDEr. All else is at the defaults.
"""

import random
import subprocess
import sys
from pathlib import Path

import pandas as pd

from captionlab.files import read_json, write_json

POOLED = 400  # Training pictures of each dataset that go to the pool instead.
# Each dataset's file, the folder of a picture without a `filepath`, and the split that is scored. aerial's test images
# are kept for its own preset.
DATASETS = {"coco": ("dataset_coco.json", "", "test"), "aerial": ("dataset_ucm.json", "images", "val")}


def divide(data: Path, folder: Path) -> None:
    (folder / "pool").mkdir(parents=True)
    for name, (file, pictures, scored) in DATASETS.items():
        images = read_json(data / name / file)["images"]
        train = [image for image in images if image["split"] in ("train", "restval")]
        random.Random(0).shuffle(train)
        parts = {"pool": train[:POOLED], "train": train[POOLED:], "test": [i for i in images if i["split"] == scored]}
        (folder / name).mkdir()
        for part, own in parts.items():
            for image in own:
                source = data / name / image.pop("filepath", pictures) / image["filename"]
                (folder / ("pool" if part == "pool" else name) / source.name).write_bytes(source.read_bytes())
        kept = [image | {"split": part} for part in ("train", "test") for image in parts[part]]
        write_json(folder / name / "captions.json", {"images": kept})


def main(data: Path, folder: Path) -> None:
    def run(*arguments: str) -> None:
        subprocess.run(["captionlab", *arguments], cwd=folder, check=True, stdout=sys.stderr)

    if not folder.exists():
        divide(data, folder)
    for name in DATASETS:
        run("train", name, "--output", f"{name}_model")
    fuse = ["fuse", *(f"{name}={name}_model/best" for name in DATASETS), "--images", "pool"]
    fuse += [f"--test={name}" for name in DATASETS]
    run(*fuse, "--output", "with", *(f"--known={name}={name}" for name in DATASETS))
    run(*fuse, "--output", "without")
    boards = {way: pd.read_csv(folder / way / "leaderboard.csv") for way in ("with", "without")}
    cider = pd.concat(boards, names=["known"]).query("metric == 'cider'").droplevel(1)
    print(cider[["system", "dataset", "images", "value", "low", "high"]].to_string())


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:3])) if len(sys.argv) == 3 else sys.exit(__doc__)
