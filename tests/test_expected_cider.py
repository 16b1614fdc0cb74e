from itertools import chain
from pathlib import Path

import numpy as np
import pytest
from helpers import CAPTIONS, tiny_agent, vectors
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocoevalcap.cider.cider import Cider
from scipy.interpolate import RBFInterpolator

from captionlab.captioners.expected_cider import ExpectedCider, ExpectedCiderSettings
from captionlab.captioners.regression import Regression
from captionlab.overlap import Grams

sentences = st.lists(st.sampled_from("abcd"), min_size=1, max_size=9).map(" ".join)
groups = st.lists(sentences, min_size=1, max_size=3)


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def stock_cider(candidates, references):
    return Cider().compute_score(dict(enumerate(references)), {i: [own] for i, own in enumerate(candidates)})[1]


@settings(max_examples=40)
@given(st.lists(groups, min_size=1, max_size=2), st.lists(groups, min_size=2, max_size=5))
def test_weighted_cider_is_pycocoevalcaps_on_each_image_times_its_weight(candidates, references):
    weights = np.random.default_rng(0).normal(size=(len(candidates), len(references)))
    found = Grams(chain(*candidates, *references)).weighted_cider(candidates, references, weights)
    for own, values, weight in zip(candidates, found, weights, strict=True):
        expected = [stock_cider([caption] * len(references), references) @ weight for caption in own]
        assert values == pytest.approx(expected, abs=1e-9)


def test_the_regression_is_scipys_gaussian_smoothing_of_centred_targets():
    rng = np.random.default_rng(0)
    known, asked, targets = rng.normal(size=(40, 6)) + 2, rng.normal(size=(5, 6)) + 2, rng.normal(size=40) + 3
    centre = known.mean(0)
    smooth = RBFInterpolator(
        unit(known - centre), targets - targets.mean(), smoothing=0.3, kernel="gaussian", epsilon=1.5**0.5, degree=-1
    )
    expected = smooth(unit(asked - centre)) + targets.mean()
    assert Regression(known, 3, 0.3).weights(asked) @ targets == pytest.approx(expected, abs=1e-4)


def two_scenes(count, wrong, seed):
    """Of the captions, a share is the other scene's."""
    rng, scene = np.random.default_rng(seed), np.arange(count) % 2
    images = unit(np.eye(16)[scene] + 0.15 * rng.normal(size=(count, 16)))
    return images, [[("a red cat sits", "the dog runs home")[k]] for k in scene ^ (rng.random(count) < wrong)]


def test_validation_chooses_a_ridge_that_outvotes_wrong_captions():
    model = ExpectedCider(*two_scenes(200, 0.3, 0), ExpectedCiderSettings(sharpness=4))
    model.choose_ridge(*two_scenes(100, 0, 1))
    images, truth = two_scenes(100, 0, 2)
    assert model.settings.ridge > 1
    assert np.mean(np.array(model.caption(images, model.sampling)) == np.ravel(truth)) > 0.95


def test_it_learns_keeps_to_its_limit_and_is_stored():
    model = ExpectedCider(unit(vectors("ab")), [["first"], ["second"]], ExpectedCiderSettings(ridge=0.1, pictures=3))
    assert model.caption(unit(vectors("a")), model.sampling) == ["first"]
    model.learn(5 * vectors("ccb"), ["third", "third", "second"])
    model.save(Path())
    stored = ExpectedCider.load(Path())
    assert stored.captions == [["first"], ["second"], ["third"]] and stored.learnt == 1
    assert stored.caption(unit(vectors("cbac")), model.sampling) == ["third", "second", "first", "third"]
    stored.learn(vectors("de"), ["fourth", "fifth"])
    assert len(stored.vectors) == len(stored.captions) == 3


def test_a_writers_draft_wins_where_it_fits_better_than_any_known_caption(monkeypatch):
    known = [["a red cat sits", "red cat sits here now"], ["the dog"], ["some grass"]]
    model = ExpectedCider(unit(vectors("abc")), known, ExpectedCiderSettings(ridge=0.1, drafts=1), tiny_agent())
    model.save(Path())
    stored = ExpectedCider.load(Path())
    assert stored.writer.caption(vectors(CAPTIONS), model.sampling) == model.writer.caption(
        vectors(CAPTIONS), model.sampling
    )
    monkeypatch.setattr(stored.writer, "caption", lambda images, _: ["A red cat sits here now."] * len(images))
    assert stored.caption(unit(vectors("ab")), model.sampling) == ["A red cat sits here now.", "the dog"]


def test_each_of_an_images_vectors_counts_alike_whatever_its_spread():
    images = np.random.default_rng(0).normal(size=(30, 2, 6))
    squeezed = images * [[1], [0.01]] + 5
    found, expected = (Regression(own[:25], 1, 0.1).weights(own[25:]) for own in (squeezed, images))
    assert found == pytest.approx(expected, abs=1e-3)


def test_what_a_game_teaches_and_what_it_knew_do_not_blur_each_other():
    model = ExpectedCider(*two_scenes(200, 0.3, 0), ExpectedCiderSettings(ridge=30))
    far, said = unit(np.eye(16)[[5] * 4] + np.eye(16)[[6, 6, 6, 7]] + 0.01 * vectors("abcd", 16)), ["a port"] * 3
    near = two_scenes(40, 0, 1)[0]
    before = model.caption(near, model.sampling)
    model.learn(far, [*said, "green fields"])
    assert model.caption(near, model.sampling) == before
    assert model.caption(far, model.sampling) == [*said, "green fields"]
