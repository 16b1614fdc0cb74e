"""CI's two checks on the committed tables.

python scripts/check_tables.py compare COMMITTED NEW    two runs' tables agree within the tolerance
python scripts/check_tables.py rebuild NAME             results/NAME/tables follow exactly from results/NAME/scores
python scripts/check_tables.py write NAME               make them follow, after a change to the tables' code
"""

import filecmp
import sys
import tempfile
from pathlib import Path

import pandas as pd

from captionlab.jobs.graph import Graph
from captionlab.jobs.layout import Layout
from captionlab.pipeline.settings import PARAMS, load_study

# Another processor rounds differently, and training magnifies that into other captions, as another seed would. So a
# value may move by WIDTHS of its committed interval plus SHARE of itself, but may not lose more than MOST of itself.
WIDTHS, SHARE, MOST = 3.0, 0.05, 0.7
COMPARED = {
    "leaderboard": ["system", "dataset", "split", "metric"],
    "agreement": ["method", "metric"],
    "acceptance": ["listener", "round"],
}
# These need only be there. BLEU-4 and METEOR jump on three-word captions, and validation has 21 images.
UNSTEADY = {"metric": ["bleu4", "meteor", "self_bleu", "div4"], "split": ["val"]}


def compare(committed: Path, new: Path) -> list[str]:
    faults = []
    for name, keys in COMPARED.items():
        old, now = (pd.read_csv(folder / f"{name}.csv") for folder in (committed, new))
        both = old.merge(now, "outer", keys, suffixes=("", "_new"))
        allowed, move = WIDTHS * (both["high"] - both["low"]) + SHARE * both["value"], both["value_new"] - both["value"]
        used = move.abs() / allowed.where(move > 0, allowed.clip(upper=MOST * both["value"]))
        used[move.eq(0) | (both.isin(UNSTEADY).any(axis=1) & move.notna())] = 0
        print(f"{name}: the largest move is {used.max():.0%} of the tolerance")
        for row in both[~(used <= 1)].to_dict("records"):
            faults.append(f"{name} {[row[key] for key in keys]}: {row['value']} became {row['value_new']}")
    return faults


def write_tables(name: str, folder: Path) -> list[Path]:
    """From whichever of the study's scores are in results/NAME. Returns the files, within `folder`."""
    study = load_study([PARAMS if name == "demo" else Path(f"workflow/presets/{name}.yaml")])
    played = {key: own for key, own in study.fusion.ablations.items() if Layout(study).scores(key, 0, "val").exists()}
    layout = Layout(study.changed(fusion=study.fusion.changed(ablations=played)))
    marks = {"fusion_comparison": "costs.csv", "diffusion_comparison": "sweep-masked.parquet"}
    graph = Graph(layout, [target for target, mark in marks.items() if (layout.results / "scores" / mark).exists()])
    tables = graph.jobs["tables"]
    tables.files = {kind: [path for path in paths if path.exists()] for kind, paths in tables.files.items()}
    jobs = [graph.jobs[name] for name in ("tables", "drawing-table") if name in graph.jobs]
    for job in jobs:
        job.drafts = {path: folder / path.relative_to(layout.results) for path in job.outputs()}
        job.run()
    return [path.relative_to(folder) for job in jobs for path in job.drafts.values()]


def rebuild(name: str) -> list[str]:
    results = Path("results", name)
    with tempfile.TemporaryDirectory() as scratch:
        files = {*write_tables(name, Path(scratch)), *(path.relative_to(results) for path in results.glob("tables/*"))}
        _, different, missing = filecmp.cmpfiles(results, scratch, sorted(files), shallow=False)
    return [f"{results / path} is not what the committed scores give" for path in different + missing]


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["compare", committed, new]:
            sys.exit("\n".join(compare(Path(committed), Path(new))) or 0)
        case ["rebuild", name]:
            sys.exit("\n".join(rebuild(name)) or 0)
        case ["write", name]:
            write_tables(name, Path("results", name))
        case _:
            sys.exit(__doc__)
