"""`captionlab score` against the values that the scorers' authors publish."""

import json

import pytest

from captionlab import score
from captionlab.cli import main
from captionlab.files import read_json


def command(capsys, *arguments):
    main(["score", *map(str, arguments), "--json"])
    return json.loads(capsys.readouterr().out)


def test_fakecap(shared, capsys):
    expected = {"bleu1": 0.579, "bleu2": 0.404, "bleu3": 0.279, "bleu4": 0.191}
    expected |= {"meteor": 0.195, "rouge_l": 0.396, "cider": 0.600}
    folder = shared / "scores/fakecap"
    files = folder / "candidates.json", "--references", folder / "references.json"
    assert command(capsys, *files, "--metrics", ",".join(expected)) == {"candidates": pytest.approx(expected, abs=5e-4)}


def test_bertscore(shared):
    folder = shared / "scores/bertscore"
    found = score({"s": read_json(folder / "candidates.json")}, folder / "references.json", metrics=["bertscore"])
    assert found.per_image["bertscore"].tolist() == pytest.approx([0.983356, 0.978230, 0.916215], abs=1e-5)
    assert "roberta-large|layer:17" in found.signatures["bertscore"]


def test_clipscore(shared, capsys):
    folder, metrics = shared / "scores/clipscore", ["clip_s", "refclip_s", "meteor", "rouge_l", "cider"]
    expected = {"good": [0.8585, 0.8450, 0.3444, 0.4280, 0.5637], "bad": [0.7153, 0.7253, 0.1861, 0.3121, 0.2790]}
    files = *(folder / f"{name}_captions.json" for name in expected), "--references", folder / "refs.json"
    found = command(capsys, *files, "--images", folder / "images", "--metrics", ",".join(metrics))
    for name, values in expected.items():
        for metric, value in zip(metrics, values, strict=True):
            assert found[f"{name}_captions"][metric] == pytest.approx(value, abs=6e-3 if "clip" in metric else 5e-4)
