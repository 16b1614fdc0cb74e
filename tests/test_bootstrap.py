import numpy as np
import pandas as pd
import pytest
from scipy import stats

from captionlab import score
from captionlab.metrics.bleu import bleu
from captionlab.metrics.bootstrap import estimate
from captionlab.metrics.meteor import meteor


def simulated(rng, count):
    """Images of varying length and difficulty, as counts and as a skewed per-image score."""
    length, skill = rng.integers(5, 16, count), rng.beta(4, 4, count)
    grams = length[:, None] - np.arange(4)
    matched = rng.binomial(grams, skill[:, None] ** np.arange(1, 5))
    reference = length + rng.integers(0, 3, count)
    counts = np.zeros((count, 23))
    counts[:, 0], counts[:, 1], counts[:, 20] = length, reference, np.maximum(matched[:, 0] - matched[:, 1], 0)
    counts[:, [4, 5, 21, 22]] = matched[:, :1]
    return pd.DataFrame(
        {
            "bleu_counts": list(np.column_stack([length, reference, matched, grams])),
            "meteor_counts": list(counts),
            "cider": rng.gamma(1.5, 0.6, count),
        }
    )


@pytest.mark.parametrize("metric", ["cider", "bleu4", "meteor"])
def test_the_interval_covers_the_truth_95_times_in_100(metric):
    rng = np.random.default_rng(0)
    world = simulated(rng, 500_000)
    totals = {column: np.sum(world[column].tolist(), 0) for column in ("bleu_counts", "meteor_counts")}
    truth = {"cider": 0.9, "bleu4": bleu(totals["bleu_counts"], 4), "meteor": meteor(totals["meteor_counts"])}[metric]
    estimates = (estimate(world[start : start + 250], metric) for start in range(0, len(world), 250))
    assert 0.93 <= np.mean([e.low <= truth <= e.high for e in estimates]) <= 0.97


def test_the_interval_is_scipys():
    images = simulated(np.random.default_rng(1), 400)
    ours, theirs = estimate(images, "cider"), stats.bootstrap([images["cider"]], np.mean, method="percentile", rng=0)
    assert (ours.low, ours.high) == pytest.approx(theirs.confidence_interval, abs=0.006)


def test_pairing_finds_a_gain_that_the_separate_intervals_hide():
    base = simulated(np.random.default_rng(2), 200)
    before, after = estimate(base, "cider"), estimate(base.assign(cider=base["cider"] * 1.02), "cider")
    assert after.low < before.value
    assert (after - before).p_value < 0.01


def test_a_system_never_differs_from_itself_in_any_order():
    ours = {i: f"a cat {'and a dog ' * (i % 4)}number {i}" for i in range(30)}
    theirs = {i: [f"a cat and a bird number {i}"] for i in ours}
    systems = {"one": ours, "again": dict(reversed(ours.items()))}
    found = score(systems, theirs, metrics=["bleu4", "cider", "rouge_l", "length"]).comparisons()
    assert found[["difference", "low", "high", "p"]].to_numpy().tolist() == [[0, 0, 0, 1]] * 4
