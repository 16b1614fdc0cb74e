import os
from pathlib import Path

import pandas as pd
import pytest
import torch
import transformers
from PIL import Image

from captionlab import CaptionlabError, score
from captionlab.metrics.corpus import Corpus
from captionlab.metrics.metric import METRICS, metric_settings
from captionlab.metrics.scorer import Scorer

REFERENCES = {"red": ["a plain red square"], "blue": ["a plain blue square", "blue"]}
SYSTEMS = {
    "right": {"red": "a plain red square", "blue": "a plain blue square"},
    "swapped": {"red": "a plain blue square", "blue": "a plain red square"},
}


@pytest.fixture
def images():
    for colour in REFERENCES:
        Image.new("RGB", (64, 64), colour).save(f"{colour}.png")
    return Path()


def test_bertscore_takes_the_best_reference_and_gives_an_empty_caption_zero():
    systems = {"s": {"red": "", "blue": "blue"}}
    found = score(systems, REFERENCES, metrics=["bertscore"], bertscore_model="roberta-base")
    assert found.per_image["bertscore"].tolist() == pytest.approx([0, 1], abs=1e-5)


def test_bertscore_with_a_deberta_tokenizer_that_has_no_maximum_length():
    shape = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    transformers.DebertaModel(transformers.DebertaConfig(**shape, max_position_embeddings=32)).save_pretrained(
        "deberta"
    )
    tokens = ["[PAD]", "[CLS]", "[SEP]", "[UNK]", "[MASK]", "Ġ", *"abcdefghijklmnopqrstuvwxyz"]
    tokenizer = transformers.DebertaTokenizer(vocab={token: i for i, token in enumerate(tokens)}, merges=[])
    assert tokenizer.model_max_length > 1e20
    tokenizer.save_pretrained("deberta")
    long = {1: "a cat " * 50}
    found = score({"s": long}, long, metrics=["bertscore"], bertscore_model="deberta:1")
    assert found.values()["s"]["bertscore"] == pytest.approx(1, abs=1e-5)


def test_pac_s_reads_the_official_layout(clip, images):
    """With CLIP's own weights in PAC-S's file, the two scores differ only in their constant."""
    torch.save({"state_dict": clip.model.state_dict()}, "clip_ViT-B-32.pth")
    metrics = ["clip_s", "pac_s", "refpac_s"]
    found = score(SYSTEMS, REFERENCES, images=images, metrics=metrics, pac_weights="clip_ViT-B-32.pth").per_image
    assert found["pac_s"].tolist() == pytest.approx((found["clip_s"] * 2 / 2.5).tolist(), abs=1e-6)
    assert found["refpac_s"][0] == pytest.approx(2 / (1 / found["pac_s"][0] + 1), abs=1e-5)


def test_pac_s_plus_adds_the_factors_that_its_authors_code_does(clip, images):
    """Attention's are taken out of CLIP's weights, so adding them, and no others, gives CLIP again."""
    torch.manual_seed(0)
    stored = clip.model.state_dict()
    torch.save({"state_dict": {"text_projection": stored["text_projection"]}}, "plain.pth")
    for key, weight in list(stored.items()):
        if ".resblocks." in key and weight.ndim == 2:
            down, up = torch.randn(4, weight.shape[1]) / 4, torch.randn(len(weight), 4) / 4
            prefix = f"{key}_lora_" if key.endswith("in_proj_weight") else key.replace(".weight", ".lora_")
            stored |= {f"{prefix}A": down, f"{prefix}B": up, key: weight - up @ down / 4 if ".attn." in key else weight}
    stored |= {
        "visual.conv1.conv.weight": stored.pop("visual.conv1.weight"),
        "visual.conv1.lora_A": torch.ones(128, 96),
    }
    torch.save({"state_dict": stored}, "plus.pth")
    metrics = ["clip_s", "pac_s_plus"]
    found = score(SYSTEMS, REFERENCES, images=images, metrics=metrics, pac_plus_weights="plus.pth").per_image
    assert found["pac_s_plus"].tolist() == pytest.approx((found["clip_s"] * 2 / 2.5).tolist(), abs=1e-4)
    with pytest.raises(CaptionlabError, match="no LoRA weights"):
        score(SYSTEMS, REFERENCES, images=images, metrics=["pac_s_plus"], pac_plus_weights="plain.pth")


@pytest.mark.parametrize(("metric", "option"), [("pac_s", "pac_weights"), ("pac_s_plus", "pac_plus_weights")])
def test_pac_s_runs_no_code_from_its_file(images, metric, option):
    class Trap:
        def __reduce__(self):
            return os.mkdir, ("sprung",)

    torch.save({"state_dict": Trap()}, "trap.pth")
    with pytest.raises(CaptionlabError, match="not a file of plain weights"):
        score(SYSTEMS, REFERENCES, images=images, metrics=[metric], **{option: "trap.pth"})
    assert not Path("sprung").exists()


def test_siglip_prefers_the_right_caption(images):
    found = score(SYSTEMS, REFERENCES, images=images, metrics=["siglip_s"]).values()
    assert found["right"]["siglip_s"] > found["swapped"]["siglip_s"] + 0.03


def test_vectors_allow_clip_s_but_not_the_scores_that_need_pictures():
    rows = pd.DataFrame({"system": "s", "image": ["1", "2"], "samples": [["a", "b"]] * 2, "references": [["a"]] * 2})
    scorer, unlabelled = Scorer(metric_settings(list(METRICS), {})), dict.fromkeys(["chair", "chair_s"], "needs labels")
    lacking = dict.fromkeys(["pac_s", "refpac_s", "pac_s_plus", "refpac_s_plus", "siglip_s"], "needs pictures")
    assert scorer.obstacles(Corpus(rows, clip_vectors={})) == lacking | unlabelled
    assert scorer.obstacles(Corpus(rows, picture=Image.open))["pac_s"] == "needs weights"
