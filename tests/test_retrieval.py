from pathlib import Path

import numpy as np
from helpers import vectors
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from captionlab.captioners.retrieval import Retrieval


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@given(st.integers(1, 200), st.integers(1, 100))
def test_one_neighbour_is_the_nearest_by_scipys_cosine_distance(examples, images):
    known, asked = (unit(np.random.default_rng([n, k]).normal(size=(n, 6))) for k, n in enumerate((examples, images)))
    said = Retrieval(known, [[str(row)] for row in range(examples)], 1).caption(asked, None)
    assert said == list(map(str, cdist(asked, known, "cosine").argmin(1)))


def test_several_neighbours_give_the_caption_that_they_agree_on():
    known, captions = unit(vectors("abcd")), [["a bird"], ["a red cat"], ["a red cat sits", "the cat sits"], ["grass"]]
    assert Retrieval(known, captions, 9).caption(known[:1], None) == ["a red cat sits"]


def test_it_learns_and_is_stored():
    model = Retrieval(unit(vectors("ab")), [["first"], ["second"]], 1)
    model.learn(5 * vectors("c"), ["third"])
    model.save(Path())
    assert Retrieval.load(Path()).caption(unit(vectors("cba")), None) == ["third", "second", "first"]
