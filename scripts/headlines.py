"""Writes the README's figures from results/small. With --check, fails if they have drifted."""

import re
import sys
from pathlib import Path

import pandas as pd

from captionlab.report.grid import Grid
from captionlab.report.layouts import shown
from captionlab.report.published import published
from captionlab.report.results import select

README, TABLES = Path("README.md"), Path("results/small/tables")
METHODS = ("pretrain", "finetune", "mhcg", "mhcg_tuned", "ensemble", "packllm", "joint")


def headlines() -> str:
    fusion, gap, diffusion = (
        select(pd.read_csv(TABLES / f"{name}.csv"), metric="cider") for name in ("fusion", "gap_closed", "diffusion")
    )
    closed = {row["method"]: shown(row, 2) for row in gap.to_dict("records")}
    game = Grid(
        "The game: CIDEr of each agent on each test set",
        ["Method", *(f"{row.agent} agent on {row.dataset}" for row in select(fusion, method="mhcg").itertuples())]
        + ["Gap closed"],
        [
            [str(method), *(shown(row, 2) for row in own.to_dict("records")), closed.get(method, "0")]
            for method, own in fusion.groupby("method", sort=False)
            if method in METHODS
        ],
    )
    theirs = select(published("diffusion"), metric="cider").set_index("system")["value"].astype(str)
    captioners = Grid(
        f"The diffusion captioners: CIDEr on {diffusion['images'].max()} COCO images",
        ["System", "Here", "Published, on Karpathy's test set"],
        [[row["system"], shown(row, 2), theirs.get(row["system"], "")] for row in diffusion.to_dict("records")],
    )
    counts = pd.read_csv(TABLES / "claims.csv")["verdict"].value_counts()
    verdicts = ", ".join(f"{counts.get(v, 0)} {v}" for v in ("reproduced", "contradicted", "inconclusive"))
    return (
        f"{game.markdown()}\n{captioners.markdown()}\nTests of [the papers' claims]({TABLES}/claims.md): {verdicts}.\n"
    )


if __name__ == "__main__":
    text = README.read_text(encoding="utf-8")
    before, _, after = re.split(r"(?s)(?<=<!-- headlines -->\n)(.*)(?=<!-- end -->)", text)
    if sys.argv[1:] != ["--check"]:
        README.write_text(before + headlines() + after, encoding="utf-8")
    elif before + headlines() + after != text:
        sys.exit("The README's figures are not those of results/small. Run `./run python scripts/headlines.py`.")
