from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import CAPTIONS, tiny_agent, tiny_gpt2, tiny_player, vectors
from scipy.stats import gennorm

from benchmarks import plain
from captionlab import config, training
from captionlab.checkpoints import Checkpoint
from captionlab.fusion.agent import Agent
from captionlab.fusion.clipcap import caption_loss
from captionlab.fusion.game import Match, judge
from captionlab.fusion.lora import merge_lora
from captionlab.fusion.player import Player


def test_judge_converges_to_the_exact_joint_posterior():
    """Many chains on one image with four possible captions; the posteriors are enumerated with SciPy."""
    chains, prior = 20_000, np.array([0.1, 0.2, 0.3, 0.4])
    speaker, listener = (tiny_player(0, np.repeat(vectors(view, 2), chains, 0), width=2) for view in "ab")

    def likelihood(player):
        with torch.no_grad():
            belief = player.agent.adapters.text(player.text_vectors(CAPTIONS))
        mean, log_scale, shape = (part.cpu().numpy() for part in belief)
        return gennorm.pdf(player.z[0].cpu().numpy(), shape, mean, np.exp(log_scale)).prod(1)

    proposal = prior * likelihood(speaker) / (prior * likelihood(speaker)).sum()
    joint = proposal * likelihood(listener) / (proposal * likelihood(listener)).sum()
    assert np.abs(joint - proposal).sum() > 0.2  # Accepting everything would fail.

    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    listener.captions = [CAPTIONS[0]] * chains
    for _ in range(15):
        judge(listener, rng.choice(CAPTIONS, chains, p=proposal).tolist())
    assert [listener.captions.count(c) / chains for c in CAPTIONS] == pytest.approx(joint, abs=0.012)


@pytest.mark.parametrize(
    ("update", "part"), [("update_decoder", "decoder."), ("update_text_adapter", "adapters.text.")]
)
def test_an_update_changes_only_its_own_lora_weights(update, part):
    player = tiny_player(epochs=3)
    player.captions = ["a snowman"] * 6
    before = {name: value.clone() for name, value in player.agent.state_dict().items()}
    getattr(player, update)(seed=0)
    changed = {name for name, value in player.agent.state_dict().items() if not value.equal(before[name])}
    assert changed == {name for name in before if "lora_" in name and name.startswith(part)} != set()


def test_updates_raise_the_likelihood_of_the_held_captions():
    player = tiny_player(epochs=40)
    player.captions = ["a snowman"] * 6
    before = player.log_likelihood(player.captions).mean()
    player.update_text_adapter(seed=0)
    player.update_decoder(seed=0)
    assert player.log_likelihood(player.captions).mean() > before
    assert player.log_likelihood(player.captions, pretrained=True).mean() == before
    assert player.propose() == player.captions  # A word that its tokenizer never saw.


@pytest.mark.parametrize("term", ["der_alpha", "der_beta"])
def test_each_der_term_protects_what_it_should(term):
    def forgetting(weight):
        player = tiny_player(epochs=15, **{"der_alpha": 0, "der_beta": 0, term: weight})
        player.captions = ["a snowman"] * 6
        player.update_decoder(seed=0)
        tokens = player.agent.decoder.tokenize(CAPTIONS).to(player.z.device)
        now, before = (agent.decoder(player.buffer_z, tokens) for agent in (player.agent, player.pretrained))
        return (now - before).square().mean() if term == "der_alpha" else caption_loss(now, tokens).mean()

    assert forgetting(5.0) < 0.7 * forgetting(0.0)


def test_merged_agent_is_saved_as_it_played():
    player = tiny_player(epochs=5)
    player.captions = ["a snowman"] * 6
    player.update_decoder(seed=0)
    tokens = player.agent.decoder.tokenize(player.captions).to(player.z.device)
    expected = player.agent.decoder(player.z, tokens)
    merge_lora(player.agent)
    player.agent.save(Path("merged"))
    torch.testing.assert_close(Agent.load(Path("merged")).decoder(player.z, tokens), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("pretrained", [False, True])
def test_an_update_equals_the_plain_transcription(pretrained, monkeypatch):
    """In float32. Both sides replay the whole buffer once a step, so no draw separates them."""
    monkeypatch.setattr(training, "has_bfloat16", lambda: False)
    monkeypatch.setattr(Player, "_draw", lambda self, count: np.arange(count)[::-1].copy())
    monkeypatch.setattr(torch, "randint", lambda size, shape: torch.arange(size).expand(shape))
    language_model = tiny_gpt2() if pretrained else None
    settings = config.Game(epochs=5, decoder_lr=1e-2, lora_dropout=0, der_alpha=20, der_beta=0.5)
    logits = []
    for kind in (Player, plain.Player):
        agent = tiny_agent(language_model=language_model)
        player = kind(agent, vectors, vectors("abcd"), (vectors(CAPTIONS), CAPTIONS), settings)
        player.captions = ["a snowman", "two red cats", "a dog", "a bird in a green street"]
        player.update_decoder(seed=0)
        tokens = agent.decoder.tokenize(player.captions).to(player.z.device)
        logits.append(agent.decoder(player.z, tokens) - player.pretrained.decoder(player.z, tokens))
    assert (logits[0] - logits[1]).norm() < 1e-3 * logits[1].norm()


def played(method, checkpoint=None, **game):
    players = {"a": tiny_player(0, **game), "b": tiny_player(1, **game)}
    match = Match(players, method, players["a"].settings, np.arange(6), seed=0)
    match.play(checkpoint)
    return match


@pytest.mark.parametrize("method", ["mhcg", "finetune"])
def test_a_resumed_game_equals_an_unbroken_one(method):
    checkpoint = Checkpoint(Path("game"), 0)
    played(method, checkpoint, rounds=1, perceive="sample")
    resumed, whole = played(method, checkpoint, perceive="sample"), played(method, perceive="sample")
    assert (resumed.turns, resumed.likelihoods) == (whole.turns, whole.likelihoods)
    torch.testing.assert_close(*(m.players["a"].agent.state_dict() for m in (resumed, whole)), atol=0, rtol=0)


def test_roles_swap_and_captions_persist():
    turns = [turn for turn in played("mhcg").turns if turn["image"] == 0]
    assert [(turn["round"], turn["listener"]) for turn in turns] == [(1, "b"), (1, "a"), (2, "b"), (2, "a")]
    for earlier, later in zip(turns, turns[2:], strict=False):
        assert later["own"] == earlier["proposal" if earlier["accepted"] else "own"]


def test_fine_tune_leaves_the_adapters_alone():
    assert all(row["current"] == row["frozen"] for row in played("finetune").likelihoods)
    assert any(row["current"] != row["frozen"] for row in played("mhcg").likelihoods)


@pytest.mark.parametrize("method", ["mhcg", "finetune"])
def test_each_of_three_agents_hears_both_others(method):
    players = {name: tiny_player(seed, rounds=1) for seed, name in enumerate("abc")}
    for name, player in players.items():
        player.propose = lambda images=slice(None), name=name, **_: np.full(6, name)[images].tolist()
    match = Match(players, method, players["a"].settings, np.arange(6), seed=0)
    match.play()
    for name, player in players.items():
        heard = {turn["proposal"] for turn in match.turns if turn["listener"] == name} or set(player.captions)
        assert heard == set(players) - {name}


def test_the_image_adapter_moves_perception_towards_the_held_captions_only_if_asked():
    player = tiny_player(epochs=40, image_adapter_lr=1e-2)
    player.captions = ["a snowman"] * 6
    before = player.log_likelihood(player.captions).mean()
    player.update_image_adapter(1e-2, seed=0)
    assert player.log_likelihood(player.captions).mean() > before
    for lr in (None, 1e-2):
        player = played("mhcg", image_adapter_lr=lr).players["a"]
        assert player.z.equal(player.pretrained.perceive(player.pool)) == (lr is None)
