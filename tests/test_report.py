import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, sh, write
from markdown_it import MarkdownIt

from captionlab.report.claims import claims_table
from captionlab.report.gap import gap_closed
from captionlab.report.grid import Grid
from captionlab.report.leaderboard import leaderboard_grid
from captionlab.report.published import published
from captionlab.report.results import Results, select
from captionlab.report.sweep import sweep_table
from captionlab.report.tables import shaped_tables, study_tables
from captionlab.report.tidy import tidy_tables

DEMO = ROOT / "results/demo"
HOSTILE = r"<script>alert(1)</script> & % _x_ # | $ {} \input{x} [a](b) *b* `c` ~ ^ 猫"


@pytest.fixture
def results():
    methods = ("pretrain", "finetune", "mhcg", "classifier", "classifier_free", "classifier_unguided")
    files = {"scores": [f"test-{method}" for method in methods], "agreement": ["agreement"], "turns": ["turns-mhcg"]}
    files["likelihoods"] = ["likelihoods-finetune", "likelihoods-mhcg"]
    return Results.read({kind: [DEMO / f"scores/{name}.parquet" for name in names] for kind, names in files.items()})


def test_gap_closed_gives_minus_24_percent_for_the_papers_table(results):
    results.fusion = select(published("fusion"), metric="bleu4").assign(seed=0, image="all")
    assert gap_closed(results.fusion, "mhcg", "value").value == pytest.approx(-0.24, abs=0.005)
    assert gap_closed(results.fusion, "finetune", "value").value == pytest.approx(-0.28, abs=0.005)


@pytest.mark.parametrize(
    ("benchmarks", "beside"),
    [
        ({}, []),
        ({"shop": "coco"}, ["fusion"]),
        ({"album": "coco", "shop": "cc3m"}, ["fusion", "agreement", "diffusion"]),
    ],
)
def test_a_published_figure_stands_only_beside_its_own_dataset(results, benchmarks, beside):
    grids = shaped_tables(results, study_tables(results, {}, {}), [], benchmarks)
    assert [name for name, grid in grids.items() if "(published)" in grid.markdown()] == beside
    header, rows = grids["fusion"].header, [row for row in grids["fusion"].rows if "published" in row[1]]
    filled = {header[i].split()[0] for row in rows for i in range(2, len(row)) if row[i] != "-"}
    assert filled == set(benchmarks)


def test_claims_turn_over_when_the_systems_are_swapped(results):
    words = tidy_tables(results)["new_words"]
    before = claims_table(results, words).set_index("claim")
    results.fusion["method"] = results.fusion["method"].replace({"mhcg": "finetune", "finetune": "mhcg"})
    after = claims_table(results, words).set_index("claim")
    claim = "The album agent forgets less with MHCG than with fine-tune"
    assert (before.loc[claim, "verdict"], after.loc[claim, "verdict"]) == ("reproduced", "contradicted")
    assert after.loc[claim, "low"] == pytest.approx(-before.loc[claim, "high"])


def test_seeds_give_one_row_a_key_with_their_mean_and_spread(results):
    single = select(tidy_tables(results)["diffusion"], system="classifier", metric="cider").iloc[0]
    again = results.diffusion.assign(seed=1, cider=results.diffusion["cider"] + 1)
    results.diffusion = pd.concat([results.diffusion, again], ignore_index=True)
    tables = tidy_tables(results)
    (row,) = select(tables["diffusion"], system="classifier", metric="cider").itertuples()
    assert (row.value, row.seeds, row.seed_sd) == pytest.approx((single["value"] + 0.5, 2, 0.5**0.5))
    assert row.low < single["low"] and row.high > single["high"] + 1
    assert select(tables["seeds"], table="diffusion", system="classifier", metric="cider")["seed"].tolist() == [0, 1]
    tables["claims"] = claims_table(results, tables["new_words"])
    shown = shaped_tables(results, tables, [], {})
    assert "±0.707" in shown["diffusion"].markdown()
    assert "Each measured row has 2 seeds." in shown["diffusion"].markdown()
    assert "needs weights" in shown["fusion"].markdown()


def test_an_ablations_gain_is_paired_with_its_own_system():
    noise = np.random.default_rng(0).random(50)
    shifts = {("a", "none"): 0, ("a", "steps: 2"): -0.25, ("b", "none"): 1}
    facts = dict.fromkeys(["seed", "dist1", "self_bleu", "steps", "temperature", "seconds"], 0)
    scores = pd.concat(
        pd.DataFrame({"system": system, "change": change, "image": range(50), "cider": noise + shift, **facts})
        for (system, change), shift in shifts.items()
    )
    table = sweep_table(scores)
    assert table["value"].tolist() == pytest.approx([noise.mean() + shift for shift in shifts.values()])
    for bound in ("gain_low", "gain_high"):
        assert table[bound].tolist() == pytest.approx([0, -0.25, 0])


def test_the_demos_agents_name_objects_that_only_their_partner_knew():
    words = pd.read_csv(DEMO / "tables/new_words.csv").query("method == 'mhcg' and right > 0")
    assert set(select(words, agent="album")["word"]) & {"umbrella", "anchor", "airplane", "telephone"}
    assert set(select(words, agent="shop")["word"]) & {"cat", "cow", "monkey", "horse"}


def test_published_rows_stand_only_beside_their_benchmarks_test_images():
    table = pd.read_csv(DEMO / "tables/leaderboard.csv")
    grid = leaderboard_grid(table, {"shop": "ucm", "album": "coco"})
    rows = {row[0]: dict(zip(grid.header, row, strict=True)) for row in grid.rows if "(published)" in row[0]}
    assert [(row["Dataset"], row["Split"]) for row in rows.values()] == [("shop", "test")] * 4
    assert rows["PCSFTr (published)"]["CIDEr"] == "3.987"
    assert "ublished" not in leaderboard_grid(table, {}).markdown()


def test_withholding_removes_a_datasets_own_captions_and_no_score():
    for folder in ("data/mine/manifests", "results/mine/scores"):
        Path(folder).mkdir(parents=True)
    pd.DataFrame({"captions": [["A red cat .", "two birds"], []]}).to_parquet("data/mine/manifests/a.parquet")
    scores = pd.DataFrame({"caption": ["a red cat", "a red cat sits", None], "cider": [1.0, 2.0, 3.0]})
    scores.to_parquet(path := "results/mine/scores/test-a.parquet")
    sh(f"{sys.executable} {ROOT}/scripts/withhold.py mine")
    scores.loc[0, "caption"] = "(withheld: a caption of the dataset)"
    pd.testing.assert_frame_equal(pd.read_parquet(path), scores)


def test_ci_refuses_tables_that_moved_or_lost_a_row():
    shutil.copytree(DEMO / "tables", "new")
    command = f"{sys.executable} {ROOT}/scripts/check_tables.py compare {DEMO}/tables new"
    table = pd.read_csv("new/leaderboard.csv")
    table.loc[table["metric"] == "cider", "value"] *= 0.25
    table[:-1].to_csv("new/leaderboard.csv", index=False)
    output = sh(command, check=False)
    tested = table.query("metric == 'cider' and split == 'test'")
    assert all(f"['{row.system}', '{row.dataset}', 'test', 'cider']" in output for row in tested.itertuples())
    assert "became nan" in output


def test_text_stays_text_in_markdown():
    html = MarkdownIt().enable("table").render(Grid("t", ["a", "b"], [[HOSTILE, "next"]]).markdown())
    escaped = HOSTILE.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    assert f"<td>{escaped}</td>\n<td>next</td>" in html


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_tables_compile_whatever_the_text():
    write("hostile.tex", Grid(HOSTILE, ["a", "b"], [[HOSTILE, "1\n[0, 2]"], ["[x]", "*"]], [HOSTILE]).latex())
    tables = "".join(rf"\input{{{path}}}\clearpage" for path in ["hostile", *DEMO.glob("tables/*.tex")])
    write(
        "all.tex", r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}" + tables + r"\end{document}"
    )
    assert "Output written" in sh("pdflatex -halt-on-error all.tex")
