"""CI's two checks on the committed tables.

python scripts/check_tables.py compare COMMITTED NEW    two runs' tables agree within the tolerance
python scripts/check_tables.py rebuild NAME             results/NAME/tables follow exactly from results/NAME/scores
"""

import filecmp
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from ruamel.yaml import YAML

from captionlab.pipeline.scaffold import create_study
from captionlab.pipeline.settings import read_yaml

# Another processor rounds differently, and training magnifies that into other captions, as another seed
# would. So a value may move by this share of its metric's largest committed value.
TOLERANCE = 0.35


def compare(committed: Path, new: Path) -> list[str]:
    faults = []
    for name in ("fusion", "agreement", "diffusion"):
        old, now = (pd.read_csv(folder / f"{name}.csv") for folder in (committed, new))
        keys = list(old.loc[:, :"metric"])
        both = old.merge(now, "outer", keys, suffixes=("", "_new"))
        allowed = TOLERANCE * both.groupby("metric")["value"].transform("max")
        moved = (both["value_new"] - both["value"]).abs()
        print(f"{name}: the largest move is {(moved / allowed).max():.0%} of the tolerance")
        for row in both[~(moved <= allowed)].to_dict("records"):
            faults.append(f"{name} {[row[key] for key in keys]}: {row['value']} became {row['value_new']}")
    return faults


def rebuild(name: str) -> list[str]:
    results = Path("results", name)
    with tempfile.TemporaryDirectory() as scratch:
        create_study(study := Path(scratch), name)
        shutil.copytree(results / "scores", study / results / "scores")
        made_for = {"fusion": "fusion_tables", "diffusion": "sweep_tables"}
        compared = [paper for paper in made_for if any(results.glob(f"scores/{paper}*-comparison.parquet"))]
        params = read_yaml(study / "params.yaml")
        if params.get("targets", []) != (targets := [f"{paper}_comparison" for paper in compared]):
            YAML().dump(params | {"targets": targets}, study / "params.yaml")
            subprocess.run(["captionlab", "sync"], cwd=study, check=True)
        for stage in ["tables", *map(made_for.get, compared)]:
            subprocess.run(read_yaml(study / "dvc.yaml")["stages"][stage]["cmd"], shell=True, cwd=study, check=True)
        made = [results / "metrics.json", *(p.relative_to(study) for p in (study / results / "tables").iterdir())]
        _, different, missing = filecmp.cmpfiles(".", study, sorted({*made, *(results / "tables").iterdir()}), False)
    return [f"{path} is not what the committed scores give" for path in different + missing]


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["compare", committed, new]:
            sys.exit("\n".join(compare(Path(committed), Path(new))) or 0)
        case ["rebuild", name]:
            sys.exit("\n".join(rebuild(name)) or 0)
    sys.exit(__doc__)
