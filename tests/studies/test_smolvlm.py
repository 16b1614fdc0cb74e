"""The real SmolVLM through `caption`, `train` and `fuse`."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest
from helpers import photograph, sh, write
from PIL import Image, ImageDraw

from captionlab.digests import path_digest
from captionlab.files import read_json

pytestmark = pytest.mark.study
MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"


def test_smolvlm_captions_is_fine_tuned_and_fused():
    for number in range(10):
        write(f"photos/{number}.txt", "zork glim")
        photograph(number).save(f"photos/{number}.jpg")
    Path("pool").mkdir()
    for number in range(4):
        Path(f"pool/{number}.jpg").write_bytes(Path(f"photos/{number}.jpg").read_bytes())
    ImageDraw.Draw(picture := Image.new("RGB", (256, 256), "white")).ellipse((40, 40, 216, 216), "red")
    picture.save("circle.png")

    def caption(model):
        sh(f"captionlab caption {model} circle.png --json > said.json")
        return json.loads(Path("said.json").read_text())["circle.png"]

    assert "red" in caption(MODEL).lower()

    sh(f"captionlab train photos --base {MODEL} --output tuned --minutes 5")
    model = Path("tuned/results/train/models/finetuned")
    losses = pd.read_csv("tuned/results/train/history/finetuned.csv")["val"]
    assert losses.iloc[-1] < losses.iloc[0]
    assert read_json(model / "adapter_config.json")["base_model_name_or_path"] == MODEL
    assert not (model / "config.json").exists() and f"base_model: {MODEL}" in (model / "README.md").read_text()

    digest = path_digest(model)
    sh(f"captionlab fuse smol={model} near=tuned/results/train/models/retrieval --images pool --output fused")
    assert path_digest(model) == digest != path_digest(Path("fused/models/smol"))
    assert sh("dvc repro", "fused").count("Running stage") == 1  # Its check.
    card = Path("fused/models/smol/README.md").read_text()
    assert "Fine-tuned on 6 pictures" in card and "Fused with near" in card
    (code,) = re.findall(r"(?s)```python\n(.*?)```", card)
    sh(f"python {write('use.py', code)} fused/models/smol circle.png > plain.txt")
    assert Path("plain.txt").read_text().strip() == caption("fused/models/smol")
    assert "zork" in Path("plain.txt").read_text()
