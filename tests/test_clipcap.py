from pathlib import Path

import pytest
import torch
from helpers import CAPTIONS, ENCODER, pairs, stored, tiny_agent, tiny_participant, vector_dataset, vectors
from hypothesis import given
from hypothesis import strategies as st
from test_game import learner_of
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    LlamaConfig,
    LlamaForCausalLM,
    PreTrainedTokenizerFast,
    TopPLogitsWarper,
)

from captionlab import CaptionlabError
from captionlab.captioners import decoding
from captionlab.captioners.clipcap.agent import Agent
from captionlab.captioners.clipcap.decoder import caption_loss, train_tokenizer
from captionlab.captioners.clipcap.pretraining import new_agent, train_decoder
from captionlab.captioners.clipcap.settings import AgentSettings
from captionlab.config import Sampling
from captionlab.files import read_json, write_json
from captionlab.pipeline.preflight import preflight
from captionlab.study.settings import Study

GREEDY = Sampling(temperature=0)


@pytest.mark.parametrize("way", [decoding.draw_again, decoding.draw_sorted])
@pytest.mark.parametrize("top_p", [0.05, 0.5, 0.8, 1.0])
def test_nucleus_sampling_has_the_distribution_of_transformers(top_p, way, monkeypatch):
    monkeypatch.setattr(decoding, "draw_again", way)
    torch.manual_seed(0)
    logits = torch.randn(1, 12)
    expected = TopPLogitsWarper(top_p)(None, logits / 0.7).softmax(1)[0]
    drawn = decoding.next_tokens(logits.expand(50_000, -1), Sampling(temperature=0.7, top_p=top_p))
    found = torch.bincount(drawn, minlength=12) / len(drawn)
    torch.testing.assert_close(found, expected, atol=0.008, rtol=0)
    assert found[expected == 0].sum() == 0


@given(st.text("abcxyzéß猫🐱", min_size=1))
def test_tokenizer_spells_any_word(word):
    tokenizer = train_tokenizer(CAPTIONS, 300)
    assert tokenizer.decode(tokenizer.encode(f"a {word}").ids).strip() == f"a {word}"


@pytest.mark.parametrize("sampling", [GREEDY, Sampling(temperature=0, beams=3), Sampling(temperature=0.3)])
def test_a_trained_decoder_says_each_images_caption_as_rows_finish(sampling):
    agent, features = tiny_agent(epochs=60, lr=1e-2), vectors(CAPTIONS)
    train_decoder(agent, stored(features), pairs(), pairs(), seed=0)
    assert agent.caption(features, sampling) == CAPTIONS


@pytest.mark.parametrize("beams", [1, 3])
def test_search_finds_the_captions_that_transformers_does(beams):
    agent = tiny_agent(epochs=12, lr=1e-2, max_tokens=8)  # Half trained, so that beams differ and some never end.
    train_decoder(agent, stored(vectors(CAPTIONS)), pairs(), pairs(), seed=0)
    decoder, features = agent.decoder, vectors("abcdefghijklmnopqrst")
    options = {"num_beams": beams, "max_new_tokens": 8, "do_sample": False, "pad_token_id": decoder.end}
    tokens = decoder.lm.generate(inputs_embeds=decoder.prefix(agent.perceive(features)), **options)
    expected = [" ".join(text.split()) for text in decoder.tokenizer.decode_batch(tokens.tolist())]
    assert len(set(expected)) > 1
    assert agent.caption(features, Sampling(temperature=0, beams=beams)) == expected


def test_pretrained_gpt2_trains_and_decodes():
    captions = ["A red cat.", "Two birds fly."]
    decoder = {"language_model": "distilbert/distilgpt2", "prefix": 2, "max_tokens": 8, "epochs": 14, "lr": 5e-4}
    agent = new_agent(AgentSettings(decoder=decoder), ENCODER, 8, pairs(captions), seed=0)
    features = 4 * vectors(captions)
    history = train_decoder(agent, stored(features), pairs(captions), pairs(captions), seed=0)
    assert history[-1]["val"] < history[0]["val"] / 4
    assert agent.caption(features, GREEDY) == captions


def test_any_causal_language_model_can_play():
    shape = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    LlamaForCausalLM(LlamaConfig(vocab_size=300, **shape)).save_pretrained("llama")
    PreTrainedTokenizerFast(tokenizer_object=train_tokenizer(CAPTIONS, 300), eos_token="<end>").save_pretrained("llama")
    learner = learner_of(tiny_participant(agent=tiny_agent(language_model="llama")))
    z, agents = learner.agent_state.z, (learner.agent, learner.pretrained)
    learner.player.held = learner.agent_state.propose()
    learner.update_decoder(seed=0)
    moved = [name for name, p in learner.agent.named_parameters() if "lora_B" in name and p.any()]
    assert any("q_proj" in name for name in moved)
    assert not any("lm_head" in name for name in moved)  # Only a decoder from scratch adapts its head.
    tokens = learner.agent.decoder.tokenize(learner.player.held).to(z.device)
    now, before = (agent.decoder(z, tokens) for agent in agents)
    states = (agent.decoder.states(z, tokens) for agent in agents)
    torch.testing.assert_close(learner.drift(*states), (now - before).square().mean(1), atol=0, rtol=1e-3)


SHAPE = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "initializer_range": 0.5}
ATTENDING = SHAPE | {"num_attention_heads": 2, "num_key_value_heads": 2}
LANGUAGE_MODELS = {
    "gemma2": ATTENDING | {"head_dim": 8, "final_logit_softcapping": 2.0},
    "granite": ATTENDING | {"logits_scaling": 4.0},
    "cohere": ATTENDING | {"logit_scale": 0.25},
    "openai-gpt": {"n_embd": 16, "n_layer": 1, "n_head": 2, "initializer_range": 0.5},
    "mamba": SHAPE,
}


@pytest.mark.parametrize("family", LANGUAGE_MODELS)
def test_a_language_models_own_loss_and_captions_are_kept(family):
    torch.manual_seed(0)
    config = AutoConfig.for_model(family, vocab_size=300, eos_token_id=0, bos_token_id=0, **LANGUAGE_MODELS[family])
    (lm := AutoModelForCausalLM.from_config(config).eval()).save_pretrained("lm")
    end = {"unk_token" if family == "openai-gpt" else "eos_token": "<end>"}  # As its real tokenizer has no other.
    PreTrainedTokenizerFast(tokenizer_object=train_tokenizer(CAPTIONS, 300), **end).save_pretrained("lm")
    learner = learner_of(tiny_participant(agent=tiny_agent(language_model="lm", max_tokens=5)))
    decoder, z, embed = learner.agent.decoder.cpu(), learner.agent_state.z.cpu(), lm.get_input_embeddings()

    tokens = decoder.tokenize(CAPTIONS[:1])
    inputs = torch.cat([decoder.prefix(z[:1]), embed(tokens)], 1)
    labels = torch.cat([torch.full((1, decoder.settings.prefix), -100), tokens], 1)
    found = caption_loss(decoder(z[:1], tokens), tokens) / tokens.numel()
    torch.testing.assert_close(found[0], lm(inputs_embeds=inputs, labels=labels).loss)

    inputs, said = decoder.prefix(z), []
    for _ in range(5):  # Without a cache, since `generate` takes no embeddings in some of these.
        said.append(lm(inputs_embeds=inputs).logits[:, -1].argmax(1))
        inputs = torch.cat([inputs, embed(said[-1][:, None])], 1)
    rows = [row[: [*row, 0].index(0)] for row in torch.stack(said, 1).tolist()]
    assert decoder.generate(z, GREEDY) == [" ".join(text.split()) for text in decoder.tokenizer.decode_batch(rows)]
    assert len(decoder.generate(z, Sampling(temperature=0, beams=2))) == len(z)

    assert bool(learner.buffer_states) == (family in ("openai-gpt", "mamba"))  # The others scale their logits.
    learner.player.held = [CAPTIONS[0]] * len(z)
    learner.update_decoder(seed=0)
    assert any("lora_B" in name and weight.any() for name, weight in decoder.lm.named_parameters())


def test_a_language_model_that_cannot_be_a_decoder_is_refused_before_any_job():
    study = {
        "name": "s",
        "datasets": {"d": vector_dataset("d")},
        "agents": {"d": {"decoder": {"language_model": "lm"}}},
    }
    for family, shape, message in (("t5", {}, "needs a causal"), ("gpt2", {"vocab_size": 10**10}, "billion weights")):
        AutoConfig.for_model(family, **shape).save_pretrained("lm")
        with pytest.raises(CaptionlabError, match=message):
            preflight(Study(**study))


def test_a_newer_model_format_is_refused_by_name():
    tiny_agent()
    write_json(path := Path("agent0/config.json"), read_json(path) | {"format": 2})
    with pytest.raises(CaptionlabError, match="model format 2"):
        Agent.load(Path("agent0"))
