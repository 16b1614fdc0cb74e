"""The methods that the tuned game is compared with, and the table that compares them."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import CAPTIONS, tiny_agent, vectors
from scipy.special import log_softmax, softmax
from scipy.stats import entropy

from captionlab.captioners.clipcap.decoder import caption_loss
from captionlab.config import Sampling
from captionlab.methods import distillation
from captionlab.methods.averaging import average_weights
from captionlab.methods.distillation import REPLAYED, distil, distillation_loss
from captionlab.methods.ensembles import Ensemble, EnsembleStream
from captionlab.methods.game.player import Participant
from captionlab.methods.game.settings import TunedGame
from captionlab.report.rivals import ablation_table, comparison_grid, comparison_table


@pytest.fixture
def twins():
    agents = [tiny_agent(seed=seed) for seed in range(3)]
    for agent in agents:  # Sharp distributions, so that the agents disagree.
        agent.decoder.lm.get_output_embeddings().weight.data *= 20
        agent.adapters.image.standardise.mean.normal_()  # Each perceives in its own way.
    return agents


def next_logits(agent, z, tokens):
    """[L, V] for one caption, without the cache."""
    with torch.no_grad():
        return agent.decoder(z[None], torch.tensor([tokens], device=z.device)).cpu().numpy()


@pytest.mark.parametrize("temperature", [None, 0.5])
def test_an_ensemble_weighs_logits_by_the_likelihood_so_far_through_reordered_rows(twins, temperature):
    z = torch.stack([agent.perceive(vectors("ab")) for agent in twins])
    with torch.no_grad():
        stream = EnsembleStream([agent.decoder for agent in twins], z, temperature)
        stream.advance(None, torch.tensor([5, 6], device=z.device))
        stream.advance(torch.tensor([1, 1, 0], device=z.device), torch.tensor([7, 8, 9], device=z.device))
    for row, (image, said) in enumerate([(1, [6, 7]), (1, [6, 8]), (0, [5, 9])]):
        each = log_softmax([next_logits(agent, z[k, image], [*said, 0]) for k, agent in enumerate(twins)], 2)
        weights = softmax(each[:, [0, 1], said].mean(1) / temperature) if temperature else np.full(3, 1 / 3)
        assert stream.logits[row].cpu().numpy() == pytest.approx(weights @ each[:, -1], abs=1e-3)


def test_an_ensemble_of_copies_and_an_average_of_copies_are_the_agent(twins):
    features, sampling = vectors("abc"), Sampling(temperature=0, beams=2)
    said = twins[0].caption(features, sampling)
    assert Ensemble([twins[0]] * 2, 1.0).caption(features, sampling) == said != twins[1].caption(features, sampling)
    expected = sum(agent.decoder.mapper[0].weight for agent in twins) / 3
    centre = sum(agent.adapters.image.standardise.mean for agent in twins) / 3
    averaged = average_weights(twins)
    torch.testing.assert_close(averaged.decoder.mapper[0].weight, expected)
    torch.testing.assert_close(averaged.adapters.image.standardise.mean, centre)


def test_distillation_is_entropy_plus_divergence_and_replay_is_likelihood(twins):
    student, *teachers = twins
    z = student.perceive(vectors("abc"))
    tokens = student.decoder.tokenize(CAPTIONS[:3]).to(z.device)
    batch = {"z": z, "tokens": tokens, "weight": z.new_ones(3), "teacher": tokens.new_tensor([1, REPLAYED, 0])}
    losses = distillation_loss(student.decoder, teachers, batch | {"image": torch.tensor(vectors("abc")).to(z)})
    for row, teacher in ((0, teachers[1]), (2, teachers[0])):
        own = [token for token in tokens[row].tolist() if token >= 0]
        each = [next_logits(agent, agent.perceive(vectors("abc"))[row], own) for agent in (teacher, student)]
        p, q = softmax(np.array(each, float), 2)
        assert losses[row].item() == pytest.approx((entropy(p, axis=1) + entropy(p, q, axis=1)).sum(), rel=1e-4)
    assert losses[1].item() == pytest.approx(caption_loss(student.decoder(z, tokens), tokens)[1].item())


def test_distillation_asks_each_teacher_on_its_own_ground_and_hears_its_stories(monkeypatch):
    rng, kinds, seated, taught = np.random.default_rng(0), 4 * np.eye(4, 8, dtype="f4"), {}, []
    pool = kinds[:3].repeat([16, 8, 8], 0) + rng.normal(0, 0.3, (32, 8)).astype("f4")  # It lacks the last kind.
    speaker = SimpleNamespace(decoder=None, caption=lambda images, _: [CAPTIONS[k] for k in images.argmax(1)])
    for name, known in (("a", [0] * 60), ("b", [1, 2, 3] * 20)):
        memory = kinds[known] + rng.normal(0, 0.3, (60, 8)).astype("f4"), ["a cat"] * 60
        seated[name] = Participant(speaker, lambda said: kinds[list(map(CAPTIONS.index, said))], pool, memory)
    monkeypatch.setattr(distillation, "fit", lambda _, loss, examples, *__, **___: taught.append(examples))
    student = tiny_agent()
    distil([student] * 2, seated, TunedGame(examples=10, familiarity=50, story_noise=0), 0, [None] * 2)

    batch = taught[0].collate(np.arange(taught[0].count))
    said = [text.strip() for text in student.decoder.tokenizer.decode_batch(batch["tokens"].clamp_min(0).tolist())]
    lessons = Counter(zip(batch["z"].argmax(1).tolist(), said, batch["teacher"].tolist(), strict=True))
    assert lessons.pop((0, "a cat", REPLAYED)) == 0.15 * 2 * 10 * 32
    assert lessons.keys() == {(kind, caption, min(kind, 1)) for kind, caption in enumerate(CAPTIONS)}
    assert lessons[0, CAPTIONS[0], 0] == 0.25 * 2 * 10 * 16


def scores(**methods):
    """Every agent scores `home` at home and `away` away, times noise that the methods share."""
    noise = np.random.default_rng(0).random(40)
    return pd.concat(
        pd.DataFrame({"method": method, "agent": a, "dataset": d, "seed": 0, "image": range(40)}).assign(
            cider=noise * (home if a == d else away)
        )
        for method, (home, away) in methods.items()
        for a in "xyz"
        for d in "xyz"
    )


def test_the_comparison_gives_gap_closed_lead_and_what_is_kept_for_three_agents():
    costs = pd.DataFrame({"method": ["mhcg_tuned", "ensemble"], "decoders": [1, 3], "weights": [2e6, 6e6]})
    table = comparison_table(scores(pretrain=(1, 0.25), mhcg_tuned=(1, 0.85), ensemble=(0.5, 0.5)), costs)
    assert table[["value", "lead_low", "lead_high", "kept"]].to_numpy() == pytest.approx(
        np.array([[0.8, 0, 0, 1], [0, 0.8, 0.8, 0.5]])
    )
    mean = scores(pretrain=(1, 1))["cider"].mean()
    assert table["reached"].tolist() == pytest.approx([0.85, 0.5])
    assert table["cider_lead"].tolist() == pytest.approx([0, mean * ((1 + 2 * 0.85) / 3 - 0.5)])
    assert table["cider_lead_low"][1] < table["cider_lead"][1] < table["cider_lead_high"][1]
    assert "3 × 2.0 M" in comparison_grid(table).markdown()


def test_an_ablation_is_compared_with_its_own_base():
    ablations = {"short": ("mhcg_tuned", {"rounds": 1}), "mute": ("short", {"stories": 0})}
    table = ablation_table(scores(pretrain=(1, 0), mhcg_tuned=(1, 0.9), short=(1, 0.7), mute=(1, 0.6)), ablations)
    assert table["gain"].tolist() == pytest.approx([0, 0, -0.2, -0.1])


@pytest.mark.parametrize(
    ("pretrain", "reason"),
    [((0, 0), "specialist scores 0"), ((1, 1), "there is no gap"), ((0.5, 0.9), "there is no gap")],
)
def test_gap_closed_says_why_it_has_no_meaning(pretrain, reason):
    costs = pd.DataFrame({"method": ["mhcg_tuned"], "decoders": [1], "weights": [2e6]})
    shaped = comparison_grid(comparison_table(scores(pretrain=pretrain, mhcg_tuned=(1, 1)), costs)).markdown()
    assert reason in shaped and "nan" not in shaped
