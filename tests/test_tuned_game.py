import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import CAPTIONS, ROOT, tiny_agent, vectors
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import vonmises_fisher

import captionlab
from captionlab import AgentLearner, CaptionlabError, Participant, fuse
from captionlab.captioners.protocol import KINDS
from captionlab.data.album import Pictures, Place
from captionlab.methods.game.familiarity import familiarity, two_means_threshold
from captionlab.methods.game.loop import Match
from captionlab.methods.game.settings import TunedGame
from captionlab.methods.game.stories import imagine
from captionlab.training.checkpoints import Checkpoint


def match_of(seated, method, settings):
    return Match(seated, KINDS[method].parts(settings), settings, seed=0)


class Parrot:
    """Draws captions from a fixed distribution, and records its lessons."""

    def __init__(self, captions, weights=None):
        self.captions, self.weights, self.lessons = captions, torch.tensor(weights or [1.0] * len(captions)), []

    def caption(self, features, sampling):
        if sampling.beams > 1:
            return self.captions[:1] * len(features)
        return [self.captions[i] for i in self.weights.multinomial(len(features), replacement=True)]

    def learn(self, features, captions):
        self.lessons.append((features, captions))


def domains(count, names="ab", width=8):
    """Each name's images lie around an axis of their own."""
    rng = np.random.default_rng(count)
    return {n: (rng.normal(size=(count, width)) + 8 * np.eye(width)[k]).astype("f4") for k, n in enumerate(names)}


def parrots(names="ab"):
    pool = np.concatenate(list(domains(30, names).values()))
    return {
        name: Participant(Parrot([f"{name} says {c}" for c in CAPTIONS]), vectors, pool, (own, [f"{name} knew"] * 50))
        for name, own in domains(50, names).items()
    }


def test_the_chain_converges_to_the_mixture_of_speakers_times_the_likelihood():
    laws, temperature = ([0.1, 0.2, 0.3, 0.4], [0.7, 0.1, 0.1, 0.1]), 0.4
    pool, memory = np.repeat(vectors("xy", 3), 6000, 0), (vectors("pqrs", 3), CAPTIONS)
    seated = {
        n: Participant(Parrot(CAPTIONS, q), lambda c: vectors(c, 3), pool, memory)
        for n, q in zip("ab", laws, strict=True)
    }
    settings = TunedGame(rounds=1, proposals=20, judge_temperature=temperature, stories=0, examples=0.01)
    match = match_of(seated, "mhcg_tuned", settings)
    match.proposer.weights["a"] = torch.tensor([0.25, 0.75]).expand(len(pool), 2)
    match.play()

    z, texts = (pool[0] - pool.mean(0)).astype(float), (vectors(CAPTIONS, 3) - vectors(CAPTIONS, 3).mean(0))
    directions = texts.astype(float) / np.linalg.norm(texts.astype(float), axis=1, keepdims=True)
    likelihood = [vonmises_fisher(mu, 1 / temperature).pdf(z / np.linalg.norm(z)) for mu in directions]
    mixture = np.array([0.25, 0.75]) @ np.array(laws)
    exact = mixture * likelihood / (mixture * likelihood).sum()
    assert np.abs(exact - mixture).sum() > 0.3  # Accepting everything would fail.
    held = match.players["a"].held[:6000]
    assert [held.count(c) / len(held) for c in CAPTIONS] == pytest.approx(exact, abs=0.02)


@given(st.lists(st.integers(-50, 50), min_size=2, max_size=12, unique=True))
def test_the_threshold_leaves_the_least_variance_within_two_groups(numbers):
    values = np.array(sorted(numbers), float)

    def within(count):
        return sum(part.var() * len(part) for part in np.split(values, [count]))

    below = (values < two_means_threshold(torch.tensor(numbers)).item()).sum()
    assert within(below) == pytest.approx(min(map(within, range(1, len(values)))))


@pytest.mark.parametrize("familiar", [20, 100, 180])
def test_familiarity_finds_an_agents_own_kind_whatever_its_share_of_the_pool(familiar):
    images = domains(200)
    pool = np.concatenate([images["a"][:familiar], images["b"][familiar:]])
    odds = familiarity(torch.from_numpy(domains(300)["a"]), torch.from_numpy(pool))
    assert (odds > 0).tolist() == [True] * familiar + [False] * (200 - familiar)


def test_a_storys_noise_is_in_units_of_the_maps_error():
    torch.manual_seed(0)
    texts, images = torch.randn(2, 2000, 8)  # Unrelated, so the map is I / 2 and its error has the variance 1 + 1/4.
    story = torch.ones(4000, 8)
    scatter = imagine(story, texts, images, noise=2) - imagine(story, texts, images)
    assert scatter.std(0).tolist() == pytest.approx([2 * 1.25**0.5] * 8, rel=0.05)


def test_imagined_images_lie_near_the_true_ones_in_directions_never_heard_of():
    torch.manual_seed(0)
    texts, stories = torch.randn(500, 6) * torch.tensor([1, 1, 1, 1, 1, 0]), torch.randn(50, 6)
    imagined, true = imagine(stories, texts, 3 * texts + 7), 3 * stories + 7
    assert torch.corrcoef(torch.stack([imagined[:, 5], true[:, 5]]))[0, 1] > 0.99
    assert (imagined - true)[:, :5].abs().mean() < 0.5


@pytest.mark.parametrize(
    ("method", "home", "away"), [("mhcg_tuned", "a", "b"), ("accept_all", "b", "b"), ("alone", "a", "a")]
)
def test_whose_captions_each_method_learns_and_on_one_budget(method, home, away):
    seated = parrots()
    match = match_of(seated, method, TunedGame(familiarity=20, judge="none" if method == "accept_all" else "clip"))
    match.play()
    speakers = [caption[0] for caption in match.players["a"].held]
    assert speakers == [home] * 30 + [away] * 30
    told = 0 if method == "alone" else 12 * len(CAPTIONS)  # So few stories do not fill their share.
    lessons = [len(captions) for _, captions in seated["a"].captioner.lessons]
    assert lessons == pytest.approx([0.4 * 48 * 60 + told] * 2, abs=1)


def test_half_of_replay_is_what_the_agent_said_of_its_own_images_before_the_game():
    seated = parrots()
    parrot = seated["a"].captioner
    learn, first = parrot.learn, parrot.captions[0]
    parrot.learn = lambda *lesson: (learn(*lesson), parrot.captions.reverse())
    fuse(seated, examples=10, replay=0.2)
    own = {row.tobytes() for row in seated["a"].memory[0]}
    for features, captions in parrot.lessons:
        replayed = [caption for row, caption in zip(features, captions, strict=True) if row.tobytes() in own]
        assert sorted(replayed) == ["a knew"] * 60 + [first] * 60


def test_three_participants_hear_both_partners_but_never_a_training_caption():
    seated = parrots("abc")
    for name, participant in seated.items():
        participant.captioner.caption = lambda features, _, name=name: [
            f"{name.upper()} knew." if row.tobytes() in {own.tobytes() for own in seated[name].memory[0][:25]} else name
            for row in features
        ]
    fuse(seated, rehearsal=0)
    assert {caption for _, captions in seated["a"].captioner.lessons for caption in captions} == {*"abc", "a knew"}


def test_each_lesson_replays_the_listeners_own_pairs():
    seated = parrots()
    fuse(seated, replay=0.25, rehearsal=0, examples=16)
    for features, captions in seated["a"].captioner.lessons:
        replayed = features[np.array(captions) == "a knew"]
        assert len(replayed) == 0.25 * 16 * 60
        assert {row.tobytes() for row in replayed} == {row.tobytes() for row in seated["a"].memory[0]}


def test_a_reader_of_pictures_learns_those_that_its_partner_knows_and_replays_whole_pictures():
    seated, places = parrots(), [Place(Path(), str(number), 0, -1, bytes([number])) for number in range(70)]
    seated["a"].pictures = Pictures(places[:60]), Pictures(places[60:])[np.arange(10).repeat(5)]
    match_of(seated, "mhcg_tuned", TunedGame(rounds=1, picture_examples=3, replay=0.25)).play()
    ((pictures, captions),) = seated["a"].captioner.lessons
    counts = Counter(int(place.file) for place in pictures.places)
    assert {number: count for number, count in counts.items() if number < 60} == dict.fromkeys(range(30, 60), 3)
    assert [count for number, count in counts.items() if number >= 60] == [15] * 10
    assert captions == seated["b"].captioner.captions[:1] * 90 + ["a knew"] * 150
    assert set(seated["b"].captioner.captions) < set(seated["b"].captioner.lessons[0][1])  # To itself, it samples.


def test_a_word_that_is_heard_often_becomes_one_token_and_changes_no_other():
    learner = agents(None)["a"].captioner
    decoder, heard = learner.agent.decoder, ["A zebra, a quiz.", "the Zebra"]
    z, tokens = learner.agent.perceive(vectors(CAPTIONS)), decoder.tokenize(CAPTIONS)
    before, spelt = decoder(z, tokens.to(z.device)), decoder.tokenize(["zebra"])[0, :-1]
    learner.add_words(words := learner.new_words(heard, 2))
    assert words == ["Ġzebra"] and len(spelt) > 1 and not learner.new_words(heard, 2)
    assert decoder.tokenize(["zebra"]).tolist() == [[before.shape[1], decoder.end]]
    assert decoder.tokenizer.decode(decoder.tokenizer.encode(heard[0]).ids).strip() == "a zebra, a quiz"
    after = decoder(z, decoder.tokenize(CAPTIONS).to(z.device))
    torch.testing.assert_close(after, torch.cat([before, before[:, spelt].mean(1, keepdim=True)], 1))


def test_fuse_returns_acceptance_and_losses_by_round():
    rounds = fuse(agents(), rounds=3, proposals=2, examples=4, stories=0, story_share=0, rehearsal=0)
    assert rounds[["round", "agent"]].to_numpy().tolist() == [[n, name] for n in (1, 2, 3) for name in "ab"]
    assert rounds["acceptance"].between(0, 1, "neither").all()
    losses = rounds.pivot(index="round", columns="agent", values="loss")
    assert (losses.loc[3] < losses.loc[1]).all()
    unjudged = fuse(parrots(), judge="none")
    assert (unjudged["acceptance"] == 1).all() and unjudged["loss"].isna().all()


def agents(lora_rank=None):
    seated = parrots()
    for seed, (name, participant) in enumerate(seated.items()):
        tiny_agent(seed=seed, layers=1 + seed, vocabulary=260 + 20 * seed)
        torch.manual_seed(seed)
        participant.captioner = AgentLearner(f"agent{seed}", 1e-2, lora_rank)
        participant.memory = participant.memory[0], [f"{name} knew {i}" for i in range(50)]
    return seated


@pytest.mark.parametrize(("lora_rank", "judge"), [(None, "clip"), (2, "probvlm")])
def test_unlike_agents_resume_to_the_unbroken_game_and_are_saved(lora_rank, judge):
    def played(rounds, checkpoint=None):
        seated, settings = (
            agents(lora_rank),
            TunedGame(rounds=rounds, proposals=2, examples=2, stories=0.5, judge=judge, new_words=1),
        )
        match_of(seated, "mhcg_tuned", settings).play(checkpoint)
        return seated["a"].captioner

    checkpoint = Checkpoint(Path("game"), 0)
    halfway = played(1, checkpoint)
    resumed, whole = played(2, checkpoint), played(2)
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), atol=0, rtol=0)
    assert any(not value.equal(halfway.state_dict()[name]) for name, value in whole.state_dict().items())
    sizes = [each.agent.decoder.tokenizer.get_vocab_size() for each in (whole, agents(lora_rank)["a"].captioner)]
    assert (sizes[0] > sizes[1]) == (lora_rank is None)
    whole.save("fused")
    z, tokens = whole.agent.perceive(vectors(CAPTIONS)), whole.agent.decoder.tokenize(CAPTIONS)
    logits = (each.agent.decoder(z, tokens.to(z.device)) for each in (whole, AgentLearner("fused")))
    torch.testing.assert_close(*logits, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("play", "message"),
    [
        (lambda p: fuse({"a": p["a"]}), "two participants or more"),
        (lambda p: fuse(p, round=1), "round: the game has no such setting"),
        (lambda p: fuse(p, lr=1), "belong to a study"),
        (lambda p: fuse(p, replay=0.6), "sum to less than 1"),
        (lambda p: fuse(p, judge="probvlm"), "captionlab's own agents"),
        (lambda p: Participant(None, vectors, p["a"].pool[:, :3], p["a"].memory), "does not go with"),
        (lambda p: Participant(None, vectors, p["a"].pool * np.nan, p["a"].memory), "not finite"),
    ],
)
def test_a_wrong_call_is_explained(play, message):
    with pytest.raises(CaptionlabError, match=message):
        play(parrots())


def test_the_manuals_own_captioner_learns_from_an_agent(monkeypatch):
    class Tower:
        texts = staticmethod(vectors)

    tiny_agent(seed=0).save(Path("results/small/models/pretrain-coco"))
    monkeypatch.setattr(captionlab, "Clip", lambda *_: Tower, raising=False)
    own = domains(50)
    given = {"pool": np.concatenate(list(domains(10).values()))}
    given |= {"my_pairs": (own["a"], ["mine"] * 50), "coco_pairs": (own["b"], ["theirs"] * 50)}
    exec(re.search(r"(?s)```python\n(.*?)```", (ROOT / "docs/fusion.md").read_text())[1], given)
    assert given["mine"].caption(own["a"], None) == ["mine"] * 50
    assert "mine" not in given["mine"].caption(given["pool"][10:], None)
    assert AgentLearner("fused-coco").agent.width == 8
