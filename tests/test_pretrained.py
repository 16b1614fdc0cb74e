"""transformers' image-to-text models, held to the library's own `generate` and loss."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers as tf
from helpers import CAPTIONS, photograph, tiny_gpt2, write
from pycocoevalcap.cider.cider import Cider
from tiny_models import END, FAMILIES, IMAGE, START, tiny_vlm

from captionlab import Captioner, CaptionlabError
from captionlab.captioners import loading
from captionlab.captioners.pretrained.learner import PretrainedLearner
from captionlab.captioners.pretrained.self_critical import self_critical
from captionlab.captioners.pretrained.settings import PROMPT, FineTuning
from captionlab.config import Sampling
from captionlab.data.album import Pictures, Place
from captionlab.files import read_json, write_json

CHATS = ("llava", "qwen2_vl", "qwen3_vl", "smolvlm")
SHORT, GREEDY = FineTuning(max_tokens=6), Sampling(temperature=0)


@pytest.fixture(autouse=True)
def _empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("CAPTIONLAB_CACHE", str(tmp_path / "cache"))


def album(count=3):
    """Of two shapes, which Qwen-VL reads as different numbers of tokens."""
    for number in range(count):
        photograph(number).resize((64, 48) if number % 3 else (30, 60)).save(f"{number}.png")
    return Pictures([Place(Path(), f"{number}.png", 0, -1, bytes([number])) for number in range(count)])


def library(family):
    """The model and its processor, without captionlab."""
    model = tf.AutoModelForImageTextToText.from_pretrained(family)
    if family == "vit_gpt2":
        parts = tf.AutoImageProcessor.from_pretrained(family), tf.AutoTokenizer.from_pretrained(family)
        return model, tf.TrOCRProcessor(*parts)
    return model, tf.AutoProcessor.from_pretrained(
        family, **{"do_image_splitting": False} if family == "smolvlm" else {}
    )


def chat(processor, picture, answer=None):
    turns = [{"role": "user", "content": [{"type": "image", "image": picture}, {"type": "text", "text": PROMPT}]}]
    turns += [{"role": "assistant", "content": [{"type": "text", "text": answer}]}] if answer else []
    options = {"tokenize": True, "return_dict": True, "return_tensors": "pt"}
    return processor.apply_chat_template(turns, add_generation_prompt=not answer, **options)


def library_loss(family, model, processor, picture, caption):
    """Summed over the caption's tokens, and their number."""
    if family in CHATS:
        inputs = chat(processor, picture, caption)
        labels = inputs["input_ids"].clone()
        labels[:, : chat(processor, picture)["input_ids"].shape[1]] = labels[:, -1] = -100  # The last is a line break.
        count = (labels >= 0).sum()
    else:
        inputs = processor(images=picture, return_tensors="pt")
        labels = torch.tensor([[START, *processor.tokenizer.encode(caption, add_special_tokens=False), END]])
        count = labels.shape[1] - 1
        if family == "vit_gpt2":
            labels = labels[:, 1:]
        else:
            inputs["input_ids"] = labels
    return model(**inputs, labels=labels).loss * count, count


@pytest.mark.parametrize("family", FAMILIES)
def test_captions_are_those_of_generate(family):
    ours, pictures, (model, processor) = PretrainedLearner(tiny_vlm(family), SHORT), album(), library(family)
    for beams in (1, 2):
        expected = []
        for picture in pictures:
            inputs = chat(processor, picture) if family in CHATS else processor(images=picture, return_tensors="pt")
            (tokens,) = model.generate(**inputs, max_new_tokens=6, num_beams=beams, do_sample=False)
            said = processor.decode(tokens[inputs["input_ids"].shape[1] if family in CHATS else 0 :], True)
            expected.append(" ".join(said.split()))
        assert ours.caption(pictures, Sampling(temperature=0, beams=beams)) == expected  # The second from the cache.
    assert len(set(expected)) > 1


def test_a_repeated_pictures_prompt_is_read_once(monkeypatch):
    ours, pictures, order = PretrainedLearner(tiny_vlm("smolvlm"), SHORT), album(), np.array([0, 1, 0, 2, 1, 0])
    once, shapes = ours.caption(pictures, GREEDY), []
    ours.network.get_input_embeddings().register_forward_hook(lambda _, given, __: shapes.append(given[0].shape))
    assert ours.caption(pictures[order], GREEDY) == [once[i] for i in order] and len(set(once)) > 1
    assert sum(rows for rows, length in shapes if length > 1) == 3
    monkeypatch.setattr("captionlab.captioners.pretrained.model.ROWS", 2)
    assert ours.caption(pictures[order], GREEDY) == [once[i] for i in order]


def test_a_models_own_rules_of_generation_hold():
    ours, pictures = PretrainedLearner(tiny_vlm("smolvlm"), SHORT), album()
    usual = ours.caption(pictures, GREEDY)
    ours.network.generation_config.sequence_bias = [[ours.prompter.answer("cat")[:1], 1e4]]
    assert len({*ours.caption(pictures, GREEDY)} - {*usual}) == 1


@pytest.mark.parametrize("family", FAMILIES)
def test_the_loss_and_its_gradient_are_the_librarys(family):
    ours, pictures, (model, processor) = PretrainedLearner(tiny_vlm(family)), album(), library(family)
    captions = [CAPTIONS[:1], CAPTIONS[:2], CAPTIONS[2:]]
    ways = [ours.forcing._packed] * (family in ("llava", "smolvlm"))
    ways += [ours.forcing._after_one_prompt] * (family in CHATS) + [ours.forcing._whole]
    assert ours.forcing.logits == ways[0]
    pairs = [(picture, caption) for picture, own in zip(pictures, captions, strict=True) for caption in own]
    sums, counts = zip(*(library_loss(family, model, processor, *pair) for pair in pairs), strict=True)
    expected, weight = sum(sums) / sum(counts), ours.network.get_input_embeddings().weight.requires_grad_()
    (gradient,) = torch.autograd.grad(expected, model.get_input_embeddings().weight)
    examples, loss = ours.objective(pictures, captions)
    for ours.forcing.logits in ways:
        found = loss(examples.collate(np.arange(3))).mean()
        torch.testing.assert_close(found, expected)
        torch.testing.assert_close(torch.autograd.grad(found, weight)[0], gradient, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("variant", [{}, {"use_dora": True}, {"use_rslora": True}])
def test_an_adapters_output_and_gradients_are_pefts(variant):
    import peft

    model, processor = library(tiny_vlm())
    lora = peft.LoraConfig(target_modules=["q_proj", "up_proj"], lora_alpha=3, init_lora_weights=False, **variant)
    (theirs := peft.get_peft_model(model, lora)).save_pretrained("adapter")
    ours, inputs = PretrainedLearner("adapter").network, chat(processor, photograph(0))
    found = []
    for network in (ours, theirs):
        logits = network(**inputs.to(network.device)).logits
        gradients = torch.autograd.grad(logits.square().mean(), [p for p in network.parameters() if p.requires_grad])
        found.append([own.cpu() for own in (logits, *gradients)])
    torch.testing.assert_close(*found, atol=1e-5, rtol=1e-3)


def by_its_card(folder, picture, monkeypatch, capsys):
    (code,) = re.findall(r"(?s)```python\n(.*?)```", Path(folder, "README.md").read_text())
    assert "captionlab" not in code
    monkeypatch.setattr(sys, "argv", ["use.py", str(folder), picture])
    capsys.readouterr()
    runpy.run_path(str(write("use.py", code)))
    return capsys.readouterr().out.strip()


@pytest.mark.parametrize("family", FAMILIES)
def test_a_model_learns_and_leaves_as_a_standard_one(family, monkeypatch, capsys):
    settings = FineTuning(lr=1e-2, batch_size=2, schedule="constant", max_tokens=12)
    ours, pictures, wanted = PretrainedLearner(tiny_vlm(family), settings), album(2), ["a red cat", "two birds"]
    before = {name: weight.clone() for name, weight in ours.network.named_parameters()}
    ours.make_trainable()
    examples, loss = ours.objective(pictures, [[caption] for caption in wanted])
    optimizer = torch.optim.Adam([weight for weight in ours.parameters() if weight.requires_grad], 1e-2)
    for _ in range(60):
        loss(examples.collate(np.arange(2))).mean().backward()
        optimizer.step()
        optimizer.zero_grad()
    assert ours.caption(pictures, GREEDY) == wanted
    for name, weight in ours.network.named_parameters():
        if "lora_" in name:
            assert not re.match(r"(model\.|git\.)?(vision_|visual\.|image_encoder|encoder\.layers|connector)", name)
        else:
            assert torch.equal(weight, before[name.replace(".base_layer", "")])

    (folder := Path("out")).mkdir()
    ours.save(folder)
    Path(family).rename("moved")  # It needs nothing of a local base.
    assert Captioner(folder).caption(["0.png", "1.png"]) == wanted
    assert by_its_card(folder, "1.png", monkeypatch, capsys) == wanted[1]
    assert str(Path.cwd()) not in "".join(path.read_text() for path in [*folder.glob("*.json"), folder / "README.md"])


def test_a_picture_is_encoded_once_for_a_model_and_those_made_from_it(monkeypatch):
    first, pictures, calls = PretrainedLearner(tiny_vlm(), SHORT), album(), []
    first.learn(pictures[np.array([0, 1, 2, 0])], CAPTIONS)
    (folder := Path("out")).mkdir()
    first.save(folder)
    for number in range(3):
        Path(f"{number}.png").unlink()
    second = PretrainedLearner(folder)
    second.network.model.vision_tower.register_forward_hook(lambda *_: calls.append(1))
    assert second.caption(pictures, GREEDY) == first.caption(pictures, GREEDY)
    assert len(calls) == 1  # The probe, which names its cache.
    assert PretrainedLearner(tiny_vlm("git")).sights.folder != second.sights.folder
    assert PretrainedLearner(folder, FineTuning(prompt="Say")).sights.folder != second.sights.folder


def test_loose_pictures_leave_nothing_in_the_cache():
    album()
    assert len(Captioner(tiny_vlm()).caption(["0.png", "1.png"])) == 2
    assert not Path("cache/sights").exists()


def test_a_caption_that_spells_a_special_token_stays_text():
    prompter = PretrainedLearner(tiny_vlm()).prompter
    answer = prompter.answer(text := "an <image> of </s>")
    assert IMAGE not in answer and answer.index(END) == len(answer) - 1
    assert prompter.captions([answer]) == [text]


def test_a_users_own_adapter_is_captioned_with_and_goes_on_learning():
    import peft

    model, _ = library(tiny_vlm())
    lora = peft.LoraConfig(target_modules=["q_proj"], init_lora_weights=False)  # It reaches the vision tower too.
    peft.get_peft_model(model, lora).save_pretrained("adapter")
    ours, pictures = PretrainedLearner("adapter", SHORT), album()
    assert ours.sights.folder != PretrainedLearner("llava", SHORT).sights.folder
    before = {name: weight.clone() for name, weight in ours.named_parameters()}
    ours.learn(pictures, CAPTIONS[:3])
    moved = [name for name, weight in ours.named_parameters() if not torch.equal(weight, before[name])]
    assert {name.split(".")[-3] for name in moved} == {"lora_A", "lora_B"}
    assert all("language_model" in name and "q_proj.lora_" in name for name in moved)


def test_what_cannot_work_is_refused_by_its_cause(monkeypatch):
    with pytest.raises(CaptionlabError, match="gpt2 model, which does not caption"):
        Captioner(tiny_gpt2())
    with pytest.raises(CaptionlabError, match="tiny/absent is not a captionlab model"):
        Captioner("tiny/absent")
    with pytest.raises(CaptionlabError, match="has no setting 'sise'"):
        PretrainedLearner(tiny_vlm(), FineTuning(processor={"sise": 3}))
    config = read_json(path := Path("llava/config.json"))
    write_json(path, config | {"text_config": config["text_config"] | {"num_hidden_layers": 3}})
    with pytest.raises(CaptionlabError, match="lacks 9 of its weights"):
        Captioner("llava")
    write_json(path, config | {"text_config": config["text_config"] | {"vocab_size": 10**9}})
    monkeypatch.setattr(loading, "_memory", lambda: 16 * 10**9)
    with pytest.raises(CaptionlabError, match=r"64.0 billion weights and needs about \d+ GB, but this \w+ has 16 GB"):
        Captioner("llava")


def test_remote_code_runs_only_when_asked_for(monkeypatch):
    monkeypatch.setattr(tf.dynamic_module_utils, "HF_MODULES_CACHE", str(Path("modules").resolve()))
    monkeypatch.setattr(sys, "path", [*sys.path])
    config = read_json(path := Path(tiny_vlm("smolvlm"), "config.json"))
    classes = {"AutoConfig": "own.OwnConfig", "AutoModelForImageTextToText": "own.Own"}
    write_json(path, config | {"model_type": "own", "auto_map": classes})
    write_json(path.with_name("captionlab.json"), {"format": 1, "kind": "pretrained", "trust_remote_code": True})
    write(
        "smolvlm/own.py",
        "import pathlib\n"
        "from transformers import Idefics3Config, Idefics3ForConditionalGeneration\n"
        "pathlib.Path('ran').touch()\nclass OwnConfig(Idefics3Config):\n    model_type = 'own'\n"
        "class Own(Idefics3ForConditionalGeneration):\n    config_class = OwnConfig\n",
    )
    album()
    with pytest.raises(CaptionlabError, match="--trust-remote-code"):
        Captioner("smolvlm")
    assert not Path("ran").exists()
    assert len(Captioner("smolvlm", trust_remote_code=True).caption(["0.png"])) == 1 and Path("ran").exists()


def test_a_setting_that_is_given_replaces_the_stored_one_even_at_its_usual_value():
    first = PretrainedLearner(tiny_vlm(), FineTuning(max_tokens=6, processor={"do_normalize": False}))
    first.make_trainable()
    (folder := Path("out")).mkdir()
    first.save(folder)
    assert PretrainedLearner(folder, FineTuning()).prompter.max_tokens == 6
    usage = PretrainedLearner(folder, FineTuning(max_tokens=40, processor={})).checkpoint.usage
    assert (usage.max_tokens, usage.processor) == (40, {})


def test_self_critical_training_follows_each_samples_lead_in_cider_over_its_fellows(monkeypatch):
    ours, pictures, (model, processor) = PretrainedLearner(tiny_vlm()), album(2), library("llava")
    references, samples = [CAPTIONS[:2], CAPTIONS[2:]], [CAPTIONS[:3], CAPTIONS[1:4]]
    monkeypatch.setattr(ours, "caption", lambda *_: [*own for own in samples])
    rewards = np.transpose(
        [Cider().compute_score(dict(enumerate(references)), {0: [a], 1: [b]})[1] for a, b in zip(*samples, strict=True)]
    )
    leads = rewards - (rewards.sum(1, keepdims=True) - rewards) / 2
    losses = [
        [library_loss("llava", model, processor, picture, caption)[0].item() for caption in own]
        for picture, own in zip(pictures, samples, strict=True)
    ]
    examples, loss = self_critical(ours, pictures, references, 3)
    assert leads.std(1).min() > 1
    assert loss(examples.collate(np.arange(2))).tolist() == pytest.approx((leads * losses).mean(1), abs=1e-3)


def test_an_update_of_one_step_takes_a_quarter_of_the_rate():
    ours = PretrainedLearner(tiny_vlm(), FineTuning(lr=1e-2))
    ours.learn(album(2), CAPTIONS[:2])
    moved = max(weight.abs().max().item() for name, weight in ours.named_parameters() if "lora_B" in name)
    assert moved == pytest.approx(1e-2 / 4, rel=1e-3)  # They start at 0, and Adam's first step is the rate.
