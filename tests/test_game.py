from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import CAPTIONS, tiny_agent, tiny_game, tiny_gpt2, tiny_participant, vectors
from scipy.stats import gennorm

from benchmarks import plain
from captionlab.captioners.clipcap.agent import Agent
from captionlab.captioners.clipcap.decoder import caption_loss
from captionlab.captioners.clipcap.lora import merge_lora
from captionlab.captioners.protocol import KINDS
from captionlab.methods.game.der import DarkReplay
from captionlab.methods.game.judges import ProbVLMJudge
from captionlab.methods.game.loop import Match, metropolis_step
from captionlab.methods.game.monitor import Monitor
from captionlab.methods.game.player import Player
from captionlab.training import loop
from captionlab.training.checkpoints import Checkpoint


def learner_of(participant=None, kind=DarkReplay, held=("a snowman",) * 6, **game):
    settings = tiny_game(**game)
    player = Player("a", participant or tiny_participant(), settings.sampling)
    player.held = list(held)
    return kind(player, settings, seed=0)


def test_judge_converges_to_the_exact_joint_posterior():
    """Many chains on one image with four possible captions; the posteriors are enumerated with SciPy."""
    chains, prior = 20_000, np.array([0.1, 0.2, 0.3, 0.4])
    views = (tiny_participant(0, np.repeat(vectors(view, 2), chains, 0), width=2) for view in "ab")
    speaker, listener = (Player("a", participant, None) for participant in views)

    def likelihood(player):
        with torch.no_grad():
            belief = player.agent_state.agent.adapters.text(
                player.text_vectors(CAPTIONS).to(player.agent_state.z.device)
            )
        mean, log_scale, shape = (part.cpu().numpy() for part in belief)
        return gennorm.pdf(player.agent_state.z[0].cpu().numpy(), shape, mean, np.exp(log_scale)).prod(1)

    proposal = prior * likelihood(speaker) / (prior * likelihood(speaker)).sum()
    joint = proposal * likelihood(listener) / (proposal * likelihood(listener)).sum()
    assert np.abs(joint - proposal).sum() > 0.2  # Accepting everything would fail.

    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    listener.held = [CAPTIONS[0]] * chains
    for _ in range(15):
        metropolis_step(ProbVLMJudge(listener), rng.choice(CAPTIONS, chains, p=proposal).tolist())
    assert [listener.held.count(c) / chains for c in CAPTIONS] == pytest.approx(joint, abs=0.012)


@pytest.mark.parametrize(
    ("update", "part"), [("update_decoder", "decoder."), ("update_text_adapter", "adapters.text.")]
)
def test_an_update_changes_only_its_own_lora_weights(update, part):
    learner = learner_of(epochs=3)
    before = {name: value.clone() for name, value in learner.agent.state_dict().items()}
    getattr(learner, update)(seed=0)
    changed = {name for name, value in learner.agent.state_dict().items() if not value.equal(before[name])}
    assert changed == {name for name in before if "lora_" in name and name.startswith(part)} != set()


def test_updates_raise_the_likelihood_of_the_held_captions():
    learner = learner_of(epochs=60)
    state, held = learner.agent_state, learner.player.held
    before = state.log_likelihood(held).mean()
    learner.update_text_adapter(seed=0)
    learner.update_decoder(seed=0)
    assert state.log_likelihood(held).mean() > before
    assert state.log_likelihood(held, pretrained=True).mean() == before
    assert state.propose() == held  # A word that its tokenizer never saw.


@pytest.mark.parametrize("term", ["der_alpha", "der_beta"])
def test_each_der_term_protects_what_it_should(term):
    def forgetting(weight):
        learner = learner_of(epochs=15, **{"der_alpha": 0, "der_beta": 0, term: weight})
        learner.update_decoder(seed=0)
        tokens = learner.agent.decoder.tokenize(CAPTIONS).to(learner.buffer_z.device)
        now, before = (agent.decoder(learner.buffer_z, tokens) for agent in (learner.agent, learner.pretrained))
        return (now - before).square().mean() if term == "der_alpha" else caption_loss(now, tokens).mean()

    assert forgetting(5.0) < 0.7 * forgetting(0.0)


def test_dropout_is_not_counted_as_drift_but_stays_in_the_likelihood():
    def first_loss(**game):
        learner = learner_of(tiny_participant(agent=tiny_agent(dropout=0.3)), decoder_lr=1e-9, der_beta=0, **game)
        tokens = learner.agent.decoder.tokenize(learner.player.held).to(learner.buffer_z.device)
        steady = caption_loss(learner.agent.decoder(learner.agent_state.z, tokens), tokens).sum() / tokens.numel()
        return learner.update_decoder(seed=0), steady.item()

    plain_loss, steady = first_loss(der_alpha=0)
    assert plain_loss != pytest.approx(steady, rel=1e-4)
    assert first_loss(der_alpha=1000)[0] == pytest.approx(plain_loss, rel=1e-3)  # Nothing has moved yet.
    assert first_loss(der_alpha=1000, der_dropout=True)[0] > 1.5 * plain_loss


def test_merged_agent_is_saved_as_it_played():
    learner = learner_of(epochs=5)
    learner.update_decoder(seed=0)
    agent, z = learner.agent, learner.agent_state.z
    tokens = agent.decoder.tokenize(learner.player.held).to(z.device)
    expected = agent.decoder(z, tokens)
    merge_lora(agent)
    agent.save(Path("merged"))
    torch.testing.assert_close(Agent.load(Path("merged")).decoder(z, tokens), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("pretrained", [False, True])
def test_an_update_equals_the_plain_transcription(pretrained, monkeypatch):
    """In float32. Both sides replay the whole buffer once a step, so no draw separates them."""
    monkeypatch.setattr(loop, "has_bfloat16", lambda: False)
    monkeypatch.setattr(DarkReplay, "_draw", lambda self, count: np.arange(count)[::-1].copy())
    monkeypatch.setattr(torch, "randint", lambda size, shape: torch.arange(size).expand(shape))
    language_model = tiny_gpt2() if pretrained else None
    held, logits = ["a snowman", "two red cats", "a dog", "a bird in a green street"], []
    for kind in (DarkReplay, plain.Learner):
        participant = tiny_participant(pool=vectors("abcd"), agent=tiny_agent(language_model=language_model))
        learner = learner_of(participant, kind, held, epochs=5, lora_dropout=0, der_alpha=20, der_beta=0.5)
        learner.update_decoder(seed=0)
        z = learner.agent_state.z
        tokens = learner.agent.decoder.tokenize(held).to(z.device)
        logits.append(learner.agent.decoder(z, tokens) - learner.pretrained.decoder(z, tokens))
    assert (logits[0] - logits[1]).norm() < 1e-3 * logits[1].norm()


def seated(method, names="ab", **game):
    settings = tiny_game(**game, judge="none" if method == "finetune" else "probvlm")
    participants = {name: tiny_participant(seed) for seed, name in enumerate(names)}
    monitor = Monitor(np.arange(6), 0, judged=method == "mhcg")
    return Match(participants, KINDS[method].parts(settings), settings, 0, monitor)


def played(method, checkpoint=None, **game):
    (match := seated(method, **game)).play(checkpoint)
    return match


@pytest.mark.parametrize("method", ["mhcg", "finetune"])
def test_a_resumed_game_equals_an_unbroken_one(method):
    checkpoint = Checkpoint(Path("game"), 0)
    played(method, checkpoint, rounds=1, perceive="sample")
    resumed, whole = played(method, checkpoint, perceive="sample"), played(method, perceive="sample")
    assert (resumed.monitor.records, resumed.rounds) == (whole.monitor.records, whole.rounds)
    torch.testing.assert_close(*(m.players["a"].captioner.state_dict() for m in (resumed, whole)), atol=0, rtol=0)


def test_roles_swap_and_captions_persist():
    turns = [turn for turn in played("mhcg").monitor.records["turns"] if turn["image"] == 0]
    assert [(turn["round"], turn["listener"]) for turn in turns] == [(1, "b"), (1, "a"), (2, "b"), (2, "a")]
    for earlier, later in zip(turns, turns[2:], strict=False):
        assert later["own"] == earlier["proposal" if earlier["accepted"] else "own"]


def test_fine_tune_accepts_everything_and_leaves_the_adapters_alone():
    finetune, mhcg = played("finetune"), played("mhcg")
    assert all(row["current"] == row["frozen"] for row in finetune.monitor.records["likelihoods"])
    assert any(row["current"] != row["frozen"] for row in mhcg.monitor.records["likelihoods"])
    assert {row["acceptance"] for row in finetune.rounds} == {1} != {row["acceptance"] for row in mhcg.rounds}


@pytest.mark.parametrize("method", ["mhcg", "finetune"])
def test_each_of_three_agents_hears_both_others(method):
    match = seated(method, "abc", rounds=1)
    for name, player in match.players.items():
        player.agent_state.propose = lambda images=slice(None), name=name, **_: np.full(6, name)[images].tolist()
    match.play()
    for name, player in match.players.items():
        heard = {turn["proposal"] for turn in match.monitor.records["turns"] if turn["listener"] == name}
        assert (heard or set(player.held)) == set(match.players) - {name}


def test_the_image_adapter_moves_perception_towards_the_held_captions_only_if_asked():
    learner = learner_of(epochs=40, image_adapter_lr=1e-2)
    before = learner.agent_state.log_likelihood(learner.player.held).mean()
    learner.update_image_adapter(1e-2, seed=0)
    assert learner.agent_state.log_likelihood(learner.player.held).mean() > before
    for lr in (None, 1e-2):
        player = played("mhcg", image_adapter_lr=lr).players["a"]
        assert player.agent_state.z.equal(player.agent_state.pretrained.perceive(player.pool.numpy())) == (lr is None)
