import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, sh

from captionlab.metrics.bootstrap import Estimate
from captionlab.pipeline.settings import load_study
from captionlab.report.claims import claims_table, findings_table
from captionlab.report.figures import training_figure
from captionlab.report.histories import by_system, why_not_converged
from captionlab.report.results import Results
from captionlab.report.verdicts import Statement
from captionlab.study.departures import assumptions, defaults, departures
from captionlab.study.sources import GUESS, PRINTED, VALUES, is_listed, source_of

DEMO = ROOT / "results/demo"
NO_WORDS = pd.DataFrame(columns=["agent", "method", "word", "used", "right"])
# Validation losses of runs that were stopped early, with a rate that decays to zero.
EIGHT_EPOCHS = {
    "classifier": [1.2285, 1.09517, 1.03393, 0.98486, 0.95581, 0.93017, 0.91655, 0.91037],
    "classifier_free": [0.26657, 0.18752, 0.15269, 0.13254, 0.12024, 0.11106, 0.10579, 0.10342],
}
RISING, LEVEL = np.linspace(0.1, 0.6, 16), np.linspace(0.1, 1.2, 16).clip(max=0.6)


def history(name, val, cider=None, model="denoiser"):
    """CIDEr is checked at every other epoch."""
    table = pd.DataFrame({"model": model, "epoch": range(1, len(val) + 1), "train": val, "val": val})
    if cider is not None:
        table.loc[1::2, "val_cider"] = cider
    table.to_csv(path := Path(f"{name}.csv"), index=False)
    return path


def reason(*paths):
    return why_not_converged("s", by_system(paths))


@pytest.mark.parametrize(
    ("val", "expected"),
    [
        *((val, "had not converged") for val in EIGHT_EPOCHS.values()),
        ([4, 3.5, 3.2, 3, 3, 3.1, 3.2, 3.3], ""),  # Past its best.
        ([3.01, 3, 2.99, 2.98], ""),  # It began close to its end.
        ([3, 1, 0.3, 0.1, 0.05, 0.04, 0.03, 0.03], ""),  # Close to zero.
        ([3], "too few validation checks"),
    ],
)
def test_convergence_by_loss(val, expected):
    found = reason(history("s", val))
    assert expected in found and bool(found) == bool(expected)


def test_cider_outranks_the_loss_and_is_judged_over_seeds():
    falling, flat = np.linspace(2, 1, 32), np.ones(32)
    assert not reason(history("s", falling, LEVEL))
    assert "validation CIDEr 0.417, then 0.550" in reason(history("s", flat, RISING))
    lucky = history("s", flat, LEVEL + 0.05 * (np.arange(16) >= 12))
    assert reason(lucky)
    assert not reason(lucky, history("s.seed1", flat, LEVEL), history("s.seed2", flat, LEVEL))


def test_a_system_without_a_curve_of_its_writer_is_not_taken_to_have_converged():
    assert "too few" in reason()
    assert "too few" in reason(history("s", np.ones(8), model="adapters"))


def test_the_training_figure_has_every_seed_and_a_panel_for_cider():
    paths = [history(name, np.ones(32), RISING + i) for i, name in enumerate(["s", "s.seed1"])] + [history("t", [2, 1])]
    panels = training_figure(by_system(paths), Path("training.png")).axes
    assert [(own.get_ylabel(), len(own.lines)) for own in panels] == [("Loss", 4), ("Loss", 2), ("Validation CIDEr", 2)]
    assert panels[2].lines[1].get_xydata() == pytest.approx(np.column_stack([range(2, 33, 2), RISING + 1]))


@pytest.mark.parametrize(
    ("centre", "reasons", "expected"),
    [
        (2, {}, "reproduced"),
        (0.5, {}, "inconclusive"),
        (-2, {}, "contradicted"),
        (-2, {"unfair": "why"}, "not tested"),
        (2, {"if_positive": "why"}, "not tested"),
        (-2, {"if_positive": "why"}, "contradicted"),
    ],
)
def test_a_verdict_follows_the_interval_unless_the_test_was_no_test(centre, reasons, expected):
    claim = Statement("", "", "", Estimate(centre, centre + np.linspace(-1, 1, 99)), **reasons)
    assert claim.verdict() == expected
    assert ("not tested, since why" in claim.evidence) == (expected == "not tested")


@pytest.fixture
def results():
    files = {"scores": "test-*", "agreement": "agreement", "turns": "turns-mhcg", "likelihoods": "likelihoods-*"}
    found = {kind: sorted(DEMO.glob(f"scores/{names}.parquet")) for kind, names in files.items()}
    systems = ("pretrain-album", "pretrain-shop", "classifier", "classifier_free")
    return Results.read(found | {"histories": [history(name, np.ones(8)) for name in systems]})


def untested(results):
    claims = claims_table(results, NO_WORDS)
    return set(claims.loc[claims["verdict"] == "not tested", "claim"])


def test_only_the_claims_that_an_obstacle_touches_are_not_tested(results):
    held = untested(results)
    assert len(held) == 4 and all(claim.endswith("adapters)") for claim in held)
    results.turns["accepted"] = True
    history("classifier_free", EIGHT_EPOCHS["classifier_free"])
    history("pretrain-shop", [5, 4, 3, 2], model="decoder")
    # Neither has a right new word, but only for album is there no sign that one could be learnt.
    fusion = results.fusion
    fusion.loc[(fusion["method"] != "finetune") | (fusion["agent"] == "album"), "right_new"] = 0
    fusion["clip_s"] = 0.5
    assert untested(results) == {
        "The classifier model beats the classifier-free one",
        "The classifier model's captions are longer",
        "The album agent improves on its partner's data",
        "The shop agent improves on its partner's data",
        "The album agent correctly uses words that it was never pretrained on",
        "MHCG beats fine-tune on an image-grounded score (clip_s)",
    }


def test_like_with_like_reads_only_fresh_captions_under_the_pretrained_adapters(results):
    rows = results.likelihoods
    rows["current"] = rows["frozen"] = 100.0 * rows["round"] * (rows["method"] == "mhcg")
    fresh, last = rows["kind"] == "spoken", rows["round"] == rows["round"].max()
    rows.loc[fresh, "frozen"] = np.where(rows["method"] == "mhcg", -2, 1)[fresh] * last[fresh]
    claims = claims_table(results, NO_WORDS)
    like = claims[claims["claim"].str.endswith("(like with like)")]
    assert like[["verdict", "difference"]].to_numpy().tolist() == [["contradicted", -2], ["contradicted", -3]]


def test_our_tuned_systems_give_findings_and_no_claims(results):
    plain = results.diffusion.query("system == 'classifier'")
    better = plain.assign(system="classifier_free_tuned", cider=plain["cider"] + 1, length=plain["length"] - 1)
    results.diffusion = pd.concat([results.diffusion, plain.assign(system="classifier_tuned"), better])
    results.histories |= by_system(history(name, np.ones(8)) for name in ("classifier_tuned", "classifier_free_tuned"))
    assert findings_table(results)["verdict"].tolist() == ["reversed", "holds"]
    assert not claims_table(results, None)["evidence"].str.contains("tuned").any()


def test_the_readme_counts_each_studys_claims():
    for name in ("small", "gpt2"):
        shutil.copytree(ROOT / "results/small/tables", f"results/{name}/tables")
    for name in ("far", "aerial"):
        shutil.copytree(ROOT / f"results/{name}/tables", f"results/{name}/tables")
    verdicts = pd.DataFrame({"verdict": ["not tested", "reproduced", "not tested"]})
    verdicts.to_csv("results/gpt2/tables/claims.csv")
    (readme := Path("README.md")).write_text("<!-- headlines -->\n<!-- end -->")
    sh(f"{sys.executable} {ROOT}/scripts/headlines.py")
    assert "`gpt2`: 1 reproduced, 0 contradicted, 0 inconclusive, 2 not tested." in readme.read_text()
    assert readme.read_text().count("| mhcg |") == 3


def test_every_setting_has_a_source():
    """If this fails, add the setting to study/sources.py: under GUESSED, unless a source gives its default."""
    assert [setting for setting, default in defaults().items() if not is_listed(setting, default)] == []
    assert VALUES[PRINTED].keys() <= defaults().keys()


def test_an_unknown_setting_or_a_changed_default_is_our_guess():
    assert [source_of("game.rounds", 30), source_of("game.rounds", 5), source_of("game.new", 30)] == [
        PRINTED,
        GUESS,
        GUESS,
    ]
    assert not is_listed("game.new", 30)


def test_departures_include_the_encoders_and_bertscores_model():
    rows = {
        name: (here, paper)
        for name, here, paper, _ in departures(load_study([ROOT / "workflow/presets/small.yaml"]).model_dump())
    }
    assert rows["agents.web.encoder"] == ("ViT-B-32-quickgelu/openai", "ViT-B-16-quickgelu/openai")
    assert rows["scoring.bertscore_model"] == ("roberta-base", "roberta-large")
    assert "blip" in rows["diffusion.encoder"][1] and "agents.coco.encoder" not in rows


def test_departures_and_assumptions_name_each_values_source():
    changes = {"game": {"rounds": 5, "monitored": 9}, "diffusion": {"sampling": {"steps": 20}}}
    settings = load_study([ROOT / "workflow/presets/paper.yaml"], changes).model_dump()
    settings["diffusion"]["classifier"] = {"model": {"embedding": 16}, "sampling": {"steps": 200}}
    settings["agents"]["coco"]["decoder"]["new"] = {"side": 32}
    assert departures(settings) == [
        ["agents.coco.decoder.new.side", "32", "None", GUESS],
        ["game.rounds", "5", "30", PRINTED],
        ["game.monitored", "9", "1000", GUESS],
        ["diffusion.sampling.steps", "20", "200", "Diffusion-LM"],
        ["diffusion.classifier.model.embedding", "16", "256", PRINTED],
        ["diffusion.classifier.sampling.steps", "200", "200", "Diffusion-LM"],
    ]
    kept = {setting: source for setting, _, source in assumptions(settings)}
    assert (kept["diffusion.model.length"], kept["agents.coco.decoder.lr"]) == (GUESS, "the authors' code")
    assert "game.buffer" not in kept
