"""Writes the README's figures from the committed tables, and the manual's glossary from the report's.

With --check, fails if they have drifted.
"""

import re
import sys
from pathlib import Path

import pandas as pd

from captionlab.files import write_text
from captionlab.report.grid import Grid
from captionlab.report.layouts import seed_counts, shown
from captionlab.report.published import published
from captionlab.report.results import select
from captionlab.report.terms import glossary
from captionlab.report.verdicts import INCONCLUSIVE, NOT_TESTED, OF_CLAIMS

README, SMALL, GPT2 = Path("README.md"), Path("results/small/tables"), Path("results/gpt2/tables")
AERIAL, FAR = Path("results/aerial/tables"), Path("results/far/tables")
AERIAL_SYSTEMS = ("retrieval", "compact", "expected_cider_drafts")
DIFFUSION = ("classifier", "classifier_free", "classifier_tuned", "classifier_free_tuned", "masked", "autoregressive")
METHODS = ("pretrain", "finetune", "mhcg", "mhcg_tuned", "distillation", "ensemble", "packllm", "joint")


def cider(tables: Path, name: str) -> pd.DataFrame:
    return select(pd.read_csv(tables / f"{name}.csv"), metric="cider")


def game(tables: Path, title: str) -> str:
    fusion = cider(tables, "fusion").query("method in @METHODS")
    closed = {"pretrain": "0"} | {
        row["method"]: shown(row, 2) for row in cider(tables, "gap_closed").to_dict("records")
    }
    cells = [f"{row.agent} agent on {row.dataset}" for row in select(fusion, method="mhcg").itertuples()]
    rows = [
        [method, *(shown(row, 2) for row in own.to_dict("records")), closed.get(method, "-")]
        for method, own in fusion.groupby("method", sort=False)
    ]
    header, notes = ["Method", *cells, "Gap closed"], [seed_counts(fusion, "method")]
    return Grid(f"{title}: CIDEr of each agent on each test set", header, rows, notes).markdown()


def _one_sample_and_consensus(tables: Path, system: str) -> list[str]:
    """On the validation images. One sample is at the best temperature of the sweep, if the system has one."""
    swept = select(pd.read_csv(tables / "ablation.csv"), system=system)
    if swept.empty:
        own = select(cider(tables, "leaderboard"), system=system, split="val")
        return [shown(own.iloc[0], 2), ""]
    single = swept[swept["change"].str.fullmatch("none|temperature: .*")].sort_values("value").iloc[-1]
    return [shown(single, 2), shown(select(swept, change="candidates: 16").iloc[0], 2)]


def captioners(tables: Path) -> str:
    diffusion, rows = cider(tables, "diffusion"), []
    theirs = select(published("diffusion"), metric="cider").set_index("system")["value"].astype(str)
    for row in diffusion.query("system in @DIFFUSION").to_dict("records"):
        single, consensus = _one_sample_and_consensus(tables, name := row["system"])
        tested = ["", shown(row, 2)] if consensus else [shown(row, 2), ""]
        rows.append([name, single, consensus, *tested, theirs.get(name, "")])
    columns = [f"{split}, {way}" for split in ("Validation", "Test") for way in ("one sample", "consensus of 16")]
    return Grid(
        f"The diffusion captioners: CIDEr on COCO, with {diffusion['images'].max()} test images",
        ["System", *columns, "Published, on Karpathy's test set"],
        rows,
        [seed_counts(diffusion.query("system in @DIFFUSION"), "system"), "Validation has one seed."],
    ).markdown()


def benchmark(tables: Path) -> str:
    ours = select(cider(tables, "leaderboard"), split="test").query("system in @AERIAL_SYSTEMS").sort_values("value")
    best = select(published("ucm"), metric="cider").sort_values("value").iloc[-1]
    rows = [[row["system"], shown(row, 2)] for row in ours.to_dict("records")]
    return Grid(
        f"UCM-Captions, whole (the aerial preset): CIDEr on its {ours['images'].max()} test images",
        ["System", "CIDEr"],
        [*rows, [f"{best['system']}, the best published", f"{best['value']:g}"]],
        [seed_counts(ours, "system")],
    ).markdown()


def verdicts(tables: Path) -> str:
    counts = pd.read_csv(tables / "claims.csv")["verdict"].value_counts()
    listed = ", ".join(f"{counts.get(verdict, 0)} {verdict}" for verdict in (*OF_CLAIMS, INCONCLUSIVE, NOT_TESTED))
    return f"Tests of [the papers' claims]({tables}/claims.md) in `{tables.parent.name}`: {listed}.\n"


def headlines() -> str:
    parts = [game(SMALL, "The game"), captioners(SMALL), verdicts(SMALL)]
    if GPT2.is_dir():
        parts += [game(GPT2, "The game on a pretrained language model (the gpt2 preset)"), verdicts(GPT2)]
    return "\n".join([*parts, game(FAR, "COCO and aerial pictures (the far preset)"), benchmark(AERIAL)])


def terms() -> str:
    rows = sorted(map(list, glossary().items()), key=lambda row: row[0].lower())
    return "# Glossary\n\n" + Grid("The report explains these where they appear", ["Term", "Meaning"], rows).markdown()


if __name__ == "__main__":
    before, _, after = re.split(
        r"(?s)(?<=<!-- headlines -->\n)(.*)(?=<!-- end -->)", README.read_text(encoding="utf-8")
    )
    for path, text in {README: before + headlines() + after, Path("docs/glossary.md"): terms()}.items():
        if sys.argv[1:] != ["--check"]:
            write_text(path, text)
        elif path.read_text(encoding="utf-8") != text:
            sys.exit(f"{path} has drifted from its source. Run `./run python scripts/headlines.py`.")
