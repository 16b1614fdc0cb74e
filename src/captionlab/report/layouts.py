"""The tables in the papers' shapes, with the published figures beneath the measured ones."""

from collections.abc import Iterable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from captionlab.metrics.metric import METRICS, label_of
from captionlab.report import categories
from captionlab.report.gap import why_no_gap
from captionlab.report.grid import Grid
from captionlab.report.published import published
from captionlab.report.results import Results, featured, select
from captionlab.report.tidy import GAP_METRICS

INTERVALS = (
    "Brackets hold 95% intervals over images, and over seeds too where a row has several. With one seed, they leave out"
    " the luck of training. ± is the standard deviation over seeds."
)
COMPARISON = (
    " The tuned, masked and autoregressive rows are our own implementations, with one size and budget; their samples"
    " are ranked by consensus."
)
EXAMPLES, WORDS = 3, 10
SAID = {"image": "Image", "system": "System", "caption": "Caption"}


def shown(row: Any, decimals: int = 3, name: str = "") -> str:
    """A measured value with its interval, or a published one as it was printed. `name` is as in `bounds`."""
    if name:
        row = {"value": row[name], "low": row[f"{name}_low"], "high": row[f"{name}_high"]}
    if "low" not in row:
        return f"{row['value']:g}"
    spread = f" ±{row['seed_sd']:.{decimals}f}" if pd.notna(row.get("seed_sd")) else ""
    return f"{row['value']:.{decimals}f}{spread}\n[{row['low']:.{decimals}f}, {row['high']:.{decimals}f}]"


def seed_counts(table: pd.DataFrame, key: str) -> str:
    """A note of how many seeds each row has. The column `key` names the rows."""
    groups = table.groupby("seeds")[key].unique().sort_index(ascending=False)
    if len(groups) == 1:
        return f"Each measured row has {groups.index[0]} seed{'s' if groups.index[0] > 1 else ''}."
    return "Seeds: " + "; ".join(f"{count} for {', '.join(names)}" for count, names in groups.items()) + "."


def _rows(
    table: pd.DataFrame, keys: list[str], columns: list[dict[str, Any]], gaps: Iterable[str] = ()
) -> list[list[str]]:
    """One row for each value of `keys`; `gaps` says why each column might be empty."""
    reasons = list(gaps) or ["-"] * len(columns)
    rows = []
    for values, own in table.groupby(keys, sort=False):
        found = (select(own, **column) for column in columns)
        cells = [why if match.empty else shown(match.iloc[0]) for match, why in zip(found, reasons, strict=True)]
        label = [*map(str, values[:-1]), f"{values[-1]}{'' if 'low' in table else ' (published)'}"]
        rows.append(label + cells)
    return rows


def _scored_by(results: Results, table: str) -> list[str]:
    if not (signature := results.signatures[table].get("bertscore")):
        return []
    _, model, layer, *_ = signature.replace(":", " ").split("|")
    return [f"BERTScore: {model}, {layer}."]


def _fusion(results: Results, table: pd.DataFrame, benchmarks: dict[str, str]) -> Grid:
    table = table[table["method"].isin(select(results.fusion, table="fusion")["method"])]
    asked = {*table["metric"], *(metric for _, metric in results.skipped)}
    cells = list(product(results.agents, (metric for metric in METRICS if metric in asked)))
    by_agent = pd.concat(select(table, agent=agent) for agent in results.agents)
    columns = [{"dataset": dataset, "metric": metric} for dataset, metric in cells]
    rows = _rows(by_agent, ["agent", "method"], columns, (results.skipped.get(cell, "-") for cell in cells))
    sizes = " and ".join(f"{select(table, dataset=name)['images'].max()} {name}" for name in results.agents)
    notes = [f"Measured on {sizes} test images. {seed_counts(table, 'method')}"]
    if theirs := {name: benchmarks[name] for name in results.agents if benchmarks.get(name) in ("coco", "cc3m")}:
        columns = [{"dataset": theirs.get(dataset, ""), "metric": metric} for dataset, metric in cells]
        rows += _rows(published("fusion"), ["agent", "method"], columns)
        notes.append(
            "Published rows are Matsui et al.'s, with GPT-2 on the validation set of "
            + " and of ".join(f"{source.upper()} (in the {name} columns)" for name, source in theirs.items())
            + ". Their CLIP-S appears to be the bare cosine; ours is CLIPScore, 2.5 times the cosine."
        )
    notes += _scored_by(results, "fusion")
    header = ["Agent", "Method", *(f"{dataset} {label_of(metric)}" for dataset, metric in cells)]
    return Grid("The game, Table 2: captioning on each test set", header, rows, notes)


def _gap_closed(results: Results, table: pd.DataFrame) -> Grid:
    rows = []
    for method in results.fusion["method"].unique()[1:]:
        found = {row["metric"]: shown(row) for row in select(table, method=method).to_dict("records")}
        rows.append([method, *(found.get(m) or why_no_gap(results.fusion, method, m) for m in GAP_METRICS)])
    note = "At 1, each agent matches each pretrained specialist on its own test set; at 0, nothing is gained."
    if len(table):
        note += f" Each seed is measured against the agents that it started from. {seed_counts(table, 'method')}"
    title = "Share of the gap between the specialists that fusion closes"
    return Grid(title, ["Method", *map(label_of, GAP_METRICS)], rows, [note])


def _categories(table: pd.DataFrame) -> Grid:
    cells = list(product(("pooled", "mean"), categories.METRICS))
    rows = _rows(table, ["agent", "method"], [{"category": kind, "metric": metric} for kind, metric in cells])
    note = (
        f"Measured on {table['images'].max()} test images against their object labels. Pooled scores sum the counts "
        f"of all categories; means average the {table['category'].nunique() - 2} that occur. The CSV has each one. "
        + seed_counts(table, "method")
    )
    header = ["Agent", "Method", *(f"{kind} {metric.replace('f1', 'F1')}" for kind, metric in cells)]
    return Grid("The object split: categories that the captions name", header, sorted(rows, key=lambda r: r[0]), [note])


def _flat(results: Results, name: str, table: pd.DataFrame, key: str, title: str, note: str, beside: bool) -> Grid:
    """`beside` is whether the study's data is what the published figures were measured on."""
    columns = [{"metric": metric} for metric in results.signatures[name]]
    rows = _rows(table, [key], columns) + (_rows(published(name), [key], columns) if beside else [])
    notes = [
        f"Measured on {table['images'].max()} images. {seed_counts(table, key)} {note}",
        *_scored_by(results, name),
    ]
    return Grid(title, [key.capitalize(), *(label_of(column["metric"]) for column in columns)], rows, notes)


def _by_round(table: pd.DataFrame, keys: list[str], title: str, decimals: int) -> Grid:
    series = {", ".join(values): own.set_index("round") for values, own in table.groupby(keys, sort=False)}
    rounds = table["round"].unique()
    rows = [[str(n), *(shown(own.loc[n], decimals) for own in series.values())] for n in rounds]
    note = f"Measured on {table['images'].max()} of the game's images. {seed_counts(table, keys[0])}"
    return Grid(title, ["Round", *series], rows, [note])


def _spread(images: pd.Series, count: int) -> list[str]:
    """Evenly spaced, so that examples are not picked by their captions."""
    distinct = images.unique()
    return list(distinct[np.unique(np.linspace(0, len(distinct) - 1, count).astype(int))])


def _examples(frame: pd.DataFrame, title: str, columns: dict[str, str], count: int = EXAMPLES) -> Grid:
    first = select(frame, seed=frame["seed"].iloc[0]).drop_duplicates(
        [key for key in ("system", "dataset", "image") if key in frame]
    )
    sets = [own for _, own in first.groupby("dataset", sort=False)] if "dataset" in first else [first]
    picked = pd.concat(select(own, image=image) for own in sets for image in _spread(own["image"], count))
    prose = tuple(i for i, column in enumerate(columns) if column.endswith("caption"))
    return Grid(title, list(columns.values()), picked[list(columns)].to_numpy().tolist(), prose=prose)


def _game_grids(results: Results, tables: dict[str, pd.DataFrame], benchmarks: dict[str, str]) -> dict[str, Grid]:
    first, second = results.agents if len(results.agents) == 2 else ("first", "second")
    pairing = (
        f"The {first} agent's caption is scored against the {second} agent's. Each agent captions afresh, "
        "except in mhcg_held, which compares the captions that the two hold when the game ends."
    )
    if len(results.agents) > 2:
        pairing += " The pairs of agents share the images out."
    as_published = sorted(benchmarks.get(agent, "") for agent in results.agents) == ["cc3m", "coco"]
    title = "The game, Table 5: agreement between the agents' captions of the game's images"
    curves = ["adapters", "method", "kind", "agent"]
    measured = {
        "fusion": _fusion(results, tables["fusion"], benchmarks),
        "agreement": _flat(results, "agreement", tables["agreement"], "method", title, pairing, as_published),
        "gap_closed": _gap_closed(results, tables["gap_closed"]),
        "likelihood": _by_round(tables["likelihood"], curves, "The game, Figure 3: joint log-likelihood", 1),
        "acceptance": _by_round(tables["acceptance"], ["listener"], "Share of proposals that each listener accepts", 3),
    }
    if "categories" in tables:
        measured["categories"] = _categories(tables["categories"])
    for grid in measured.values():
        grid.notes.append(INTERVALS)
    words = tables["new_words"].query("right > 0").groupby(["agent", "method"], sort=False).head(WORDS)
    pair = {"image": "Image", "method": "Method", "caption": first, "partner_caption": second}
    return measured | {
        "new_words": Grid(
            "Words that an agent uses without having been pretrained on them",
            ["Agent", "Method", "Word", "Uses", "Right uses"],
            words.astype(str).to_numpy().tolist(),
            [
                "A use is right when a reference of the image has the word. Uses are summed over seeds.",
                f"The top {WORDS} are shown; the CSV has all.",
            ],
        ),
        "examples_fusion": _examples(
            featured(results.fusion), "The game, Table 3: captions", {"dataset": "Test set"} | SAID
        ),
        "examples_agreement": _examples(results.agreement, "The game, Table 4: captions of the game's images", pair),
    }


def _diffusion_grids(results: Results, table: pd.DataFrame, benchmarks: dict[str, str]) -> dict[str, Grid]:
    note = "Quality is the first sample's; length and diversity use all samples."
    if on_coco := benchmarks.get(results.diffusion["dataset"].iloc[0]) == "coco":
        note += (
            " Published rows are from Hirano and Kobayashi, on Karpathy's 5,000 test images; their BERTScore is"
            " probably DeBERTa's, on another scale."
        )
    if "masked" in set(table["system"]):
        note += COMPARISON
    title = "The diffusion captioner, Table 1: quality and diversity"
    (grid := _flat(results, "diffusion", table, "system", title, note, on_coco)).notes.append(INTERVALS)
    examples = _examples(results.diffusion, "The diffusion captioner, Table 2: captions", SAID, 8)
    return {"diffusion": grid, "examples_diffusion": examples}


def paper_grids(results: Results, tables: dict[str, pd.DataFrame], benchmarks: dict[str, str]) -> dict[str, Grid]:
    grids = _game_grids(results, tables, benchmarks) if results.agents else {}
    if "diffusion" in tables:
        grids |= _diffusion_grids(results, tables["diffusion"], benchmarks)
    return grids


def claims_grid(table: pd.DataFrame) -> Grid:
    rows = [[f"{row.claim} ({row.source})", row.verdict, row.evidence] for row in table.itertuples()]
    note = (
        "A claim is reproduced when its paired interval lies above zero, and contradicted when it lies below. It is "
        "not tested when its systems had not converged, or when its test could not have come out otherwise."
    )
    return Grid("The papers' claims", ["Claim", "Verdict", "Evidence"], rows, [note, INTERVALS], (0, 2))


def findings_grid(table: pd.DataFrame) -> Grid:
    rows = table[["finding", "verdict", "evidence"]].to_numpy().tolist()
    note = "These are about our own systems, so they neither reproduce nor contradict a paper."
    return Grid("Findings about our systems", ["Statement", "Verdict", "Evidence"], rows, [note, INTERVALS], (0, 2))
