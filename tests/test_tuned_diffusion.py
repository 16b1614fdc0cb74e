"""The systems beyond the paper."""

from functools import cache
from itertools import product

import numpy as np
import pytest
import torch
from helpers import CAPTIONS, ENCODER, pairs, vectors
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import norm
from test_diffusion import TINY, trained

from captionlab import CaptionlabError
from captionlab.captioners.diffusion.consensus import by_consensus
from captionlab.captioners.diffusion.continuous import Classifier, Continuous
from captionlab.captioners.diffusion.denoiser import Network
from captionlab.captioners.diffusion.sampling import caption
from captionlab.captioners.diffusion.settings import TunedDenoiser
from captionlab.captioners.diffusion.training import train_system
from captionlab.captioners.diffusion.vocabulary import Vocabulary
from captionlab.encoders.store import Features
from captionlab.study.sections import TUNED, Comparison

SETTINGS = TunedDenoiser(
    **TINY.model_dump(exclude={"noise", "rounding", "checks"}) | {"epochs": 150, "embedding": 16}, feature_dropout=0
)
WORDS, WIDTH = Vocabulary.learn(CAPTIONS, 50), 128


@cache
def model(system):
    return trained(system, SETTINGS, WIDTH)


def said(system, template=None, **changes):
    torch.manual_seed(0)
    settings = getattr(Comparison(), system).changed(**{"samples": 1} | changes)
    return [own[0] for own in caption(model(system), vectors(CAPTIONS, WIDTH), settings, template)]


@pytest.mark.parametrize("system", TUNED[1:])
def test_each_system_learns_its_images_captions(system):
    assert said(system) == CAPTIONS


def test_a_beam_search_finds_the_captions_where_hot_sampling_does_not():
    hot = {"candidates": None, "temperature": 50}
    assert said("autoregressive", beams=3, **hot) == CAPTIONS != said("autoregressive", **hot)
    with pytest.raises(ValueError, match="candidates: null"):
        said("autoregressive", beams=3)


def test_only_the_classifiers_gradient_ties_classifier_tuned_to_its_image():
    def words(images, guidance):
        guided, features = model("classifier_tuned"), vectors(images, WIDTH)
        torch.manual_seed(0)
        settings = Comparison().classifier_tuned.changed(guidance=guidance, candidates=None)
        return caption(guided, features, settings)

    assert words(CAPTIONS, 0) == words("wxyz", 0)
    steered = [said("classifier_tuned", "_ " * len(text.split()))[i] for i, text in enumerate(CAPTIONS)]
    assert steered == CAPTIONS
    assert words(CAPTIONS, 1) != words("wxyz", 1)


@pytest.mark.parametrize("system", TUNED[:3])
@pytest.mark.parametrize("steps", [1, 16])
def test_a_template_keeps_its_words_and_its_length(system, steps):
    for words in map(str.split, said(system, "a _ dog _ _", steps=steps)):
        assert (len(words), words[0], words[2]) == (5, "a", "dog")
        assert "UNK" not in words


@pytest.mark.parametrize(
    ("system", "template", "message"),
    [
        ("masked", "a _ zebra", "'zebra'"),
        ("masked", "_ " * 7, "1 to 6 words"),
        ("autoregressive", "_", "left to right"),
    ],
)
def test_a_template_that_cannot_be_filled_is_refused(system, template, message):
    with pytest.raises(CaptionlabError, match=message):
        said(system, template)


def test_patches_tell_apart_images_whose_pooled_vectors_are_equal():
    features = np.stack([vectors("aaaa"), vectors(CAPTIONS)], 1)
    np.save("patches.npy", features)
    data = Features(["patches.npy"], patches=True), pairs(repeats=16), pairs()
    patched, _ = train_system("autoregressive", SETTINGS.changed(patches=True), ENCODER.changed(grid=1), *data, seed=0)
    assert [own[0] for own in caption(patched, features, Comparison().autoregressive)] == CAPTIONS


@given(st.integers(1, 100), st.integers(0, 99))
def test_evidence_is_the_gaussian_likelihood_of_each_word(t, seed):
    torch.manual_seed(seed)
    untrained, xt = Continuous("classifier_free_tuned", SETTINGS, ENCODER, 8, WORDS), torch.randn(1, 1, 16)
    kept = untrained.process.alpha_bar[t].item()
    expected = norm.logpdf(xt[0].numpy(), kept**0.5 * untrained.embeddings.numpy(), (1 - kept) ** 0.5).sum(1)
    found = untrained.evidence(xt, torch.tensor([[t]]))[0, 0].softmax(0).numpy()
    assert found == pytest.approx(softmax(expected), abs=1e-4)


def test_the_classifiers_gradient_is_that_of_its_expectation_over_every_caption():
    torch.manual_seed(0)
    support, words = torch.randn(1, 4), torch.randn(1, 3, 4).softmax(2).requires_grad_()
    captions = map(list, product(range(4), repeat=3))
    expectation = sum(words[0, range(3), c].prod() * support[0, list(set(c))].sum() for c in captions)
    (expected,), found = torch.autograd.grad(expectation, words), Classifier.gradient(support, words.detach())
    # Probabilities sum to 1, so a gradient is defined up to a constant at each place.
    torch.testing.assert_close(*(g - g.mean(2, keepdim=True) for g in (found, expected)))


def test_the_autoregressive_network_never_sees_a_later_word():
    network, x = Network(SETTINGS, attends=False, prenorm=True, convolution=True, causal=True), torch.randn(1, 6, 32)
    torch.testing.assert_close(network(x)[:, :3], network(x[:, :3]))


def test_consensus_ranks_the_odd_sample_last_and_does_not_reward_repeats():
    samples = ["two birds", "dog dog dog dog", "a blue dog", "a blue dog on grass", "a red dog on grass"]
    ranked = WORDS.decode(by_consensus(WORDS.encode(samples, 6)))
    assert (ranked[0], *ranked[-2:]) == ("a blue dog on grass", "dog dog dog dog", "two birds")
