"""Intervals over seeds and images. With `pytest -n 0 -s -m ''`, the simulations print their coverage."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from captionlab.metrics.bootstrap import Estimate, average, estimate, over_seeds, resampled_totals
from captionlab.report.categories import categories_table
from captionlab.report.gap import gap_closed, gap_closed_once
from captionlab.report.results import measure
from captionlab.report.rivals import comparison_table

IMAGES = 200
CELLS = list(product("xy", "xy"))


def estimates(scores):
    """Scores [studies, seeds, images] to each study's estimates by seed."""
    resampled = resampled_totals(scores.reshape(-1, IMAGES).T).T.reshape(*scores.shape[:2], -1) / IMAGES
    return [
        dict(enumerate(map(Estimate, *study, strict=True))) for study in zip(scores.mean(2), resampled, strict=True)
    ]


def covered(found, truth):
    return np.mean([own.low <= truth <= own.high for own in found])


@pytest.mark.parametrize(
    ("seeds", "seed_sd", "image_sd", "most"),
    [
        (3, 0, 0, 0.99),
        (3, 0.1, 0.5, 0.98),
        (3, 1, 0.5, 0.965),
        pytest.param(3, 0.03, 0.5, 0.99, marks=pytest.mark.slow),
        pytest.param(2, 0.1, 0.5, 0.99, marks=pytest.mark.slow),
        pytest.param(10, 0, 0, 0.975, marks=pytest.mark.slow),
    ],
)
def test_the_interval_covers_the_truth_whatever_the_seeds_share_of_the_noise(seeds, seed_sd, image_sd, most):
    """With no effect of the image, as in a paired difference, all noise is of the kind that could be counted twice."""
    rng, studies = np.random.default_rng(0), 1000
    of_seed, of_image = rng.normal(0, seed_sd, (studies, seeds, 1)), rng.exponential(image_sd, (studies, 1, IMAGES))
    runs = estimates(of_seed + of_image + rng.exponential(0.5, (studies, seeds, IMAGES)))
    coverage = covered(map(over_seeds, runs), image_sd + 0.5)
    images_only = covered((average(list(own.values())) for own in runs), image_sd + 0.5)
    print(f"{seeds=} {seed_sd=} {image_sd=}: {coverage:.1%}; over images only {images_only:.1%}")
    assert 0.935 <= coverage <= most


def test_the_interval_of_gap_closed_covers_the_truth():
    rng, studies = np.random.default_rng(0), 500
    difficulty = {dataset: rng.gamma(3, 1 / 3, (studies, 1, IMAGES)) for dataset in "xy"}
    luck = {agent: rng.normal(1, 0.04, (studies, 3, 1)) for agent in "xy"}  # Of pretraining, which a game inherits.

    def scores(home, away):
        found = {}
        for agent, dataset in CELLS:
            level = (home if agent == dataset else away) * luck[agent] * rng.normal(1, 0.04, (studies, 3, 1))
            found[agent, dataset] = estimates(level * difficulty[dataset] * rng.gamma(3, 1 / 3, (studies, 3, IMAGES)))
        return [[{cell: found[cell][study][seed] for cell in CELLS} for seed in range(3)] for study in range(studies)]

    pairs = zip(scores(0.9, 0.3), scores(0.8, 0.7), strict=True)
    closed = [over_seeds(dict(enumerate(map(gap_closed_once, before, after, strict=True)))) for before, after in pairs]
    print(f"gap closed: {(coverage := covered(closed, 0.5)):.1%}")
    assert 0.935 <= coverage <= 0.995
    assert max(own.high - own.low for own in closed) < 3


def frame(runs, **keys):
    return pd.concat(
        pd.DataFrame({"seed": seed, "image": range(len(own)), "cider": own, **keys}) for seed, own in runs.items()
    )


NOISE = np.random.default_rng(0).random(40)


def test_one_seed_keeps_the_image_bootstrap():
    ours, plain = measure(frame({7: NOISE}), "cider"), estimate(frame({7: NOISE}), "cider")
    assert (ours.value, ours.low, ours.high) == (plain.value, plain.low, plain.high)


def test_where_only_seeds_differ_the_interval_is_students():
    values = [2.0, 2.5, 2.7]
    found = measure(frame({seed: [value] * 40 for seed, value in enumerate(values)}), "cider")
    test = stats.ttest_1samp(values, 0)
    assert (found.low, found.high) == pytest.approx(test.confidence_interval(), abs=0.001)
    assert found.p_value == pytest.approx(test.pvalue, abs=0.002)


def test_noise_that_the_image_bootstrap_holds_is_not_added_again():
    shuffled = {seed: np.random.default_rng(seed).permutation(NOISE) + 0.01 * seed for seed in range(3)}
    found = measure(frame(shuffled), "cider")
    plain = average(list(found.runs.values()))
    assert (found.low, found.high) == pytest.approx((plain.low, plain.high))


def test_a_difference_is_paired_by_seed_and_keeps_to_the_seeds_that_both_have():
    before = measure(frame({seed: NOISE + seed for seed in range(3)}), "cider")
    after = measure(frame({seed: NOISE + seed + 0.1 for seed in range(3)}), "cider")
    assert after.low < before.value
    for other, seeds in ((after, [0, 1, 2]), (measure(frame({2: NOISE + 2.1}), "cider"), [2])):
        gain = other - before
        assert (gain.low, gain.high, *gain.runs) == pytest.approx((0.1, 0.1, *seeds))


def test_an_interval_stays_within_what_the_score_can_be():
    shares = frame({0: NOISE * 0.1, 1: NOISE * 0.1 + 0.9}).rename(columns={"cider": "dist1"})
    assert (measure(shares, "dist1").low, measure(shares, "dist1").high) == (0, 1)
    keys = {"agent": "a", "method": "m", "dataset": "d", "image": [0, 1] * 2, "seed": [0, 0, 1, 1]}
    table = categories_table(pd.DataFrame(keys | {"present": [["cat"]] * 4, "named": [["cat"]] * 3 + [[]]}))
    recall = table.query("metric == 'recall'")
    assert recall[["value", "low", "high", "seeds"]].to_numpy().tolist() == [[0.75, 0, 1, 2]] * 3


def fusion(**methods):
    """Each method's scores at home and away, by seed."""
    return pd.concat(
        frame({seed: NOISE * own[agent != dataset] for seed, own in runs.items()}, method=method, agent=agent).assign(
            dataset=dataset
        )
        for method, runs in methods.items()
        for agent, dataset in CELLS
    )


COSTS = pd.DataFrame({"method": ["mhcg_tuned", "rival"], "decoders": 1, "weights": 1e6})


def test_each_seed_is_measured_against_its_own_pretrained_agents():
    scores = fusion(
        pretrain={0: (1, 0), 1: (2, 1), 2: (4, 1)},
        mhcg_tuned={0: (1, 0.9), 1: (2, 1.6), 2: (4, 1.9)},
        rival={0: (0.8, 0.6)},
    )
    assert [run.value for run in gap_closed(scores, "mhcg_tuned", "cider").runs.values()] == pytest.approx(
        [0.9, 0.6, 0.3]
    )
    table = comparison_table(scores, COSTS)[["value", "lead", "kept", "seeds", "lead_seeds"]]
    assert table.to_numpy(float) == pytest.approx(np.array([[0.6, 0, 1, 3, 3], [0.4, 0.5, 0.8, 1, 1]]))


def test_a_games_further_seeds_are_measured_against_the_first_agents():
    scores = fusion(
        pretrain={5: (1, 0), 1: (2, 1)}, mhcg_tuned={5: (1, 0.9), 1: (2, 1.1), 2: (1, 0.5)}, rival={5: (1, 0.4)}
    )
    table = comparison_table(scores, COSTS)
    assert table[["value", "lead", "lead_seeds"]].to_numpy(float) == pytest.approx(
        np.array([[0.5, 0, 3], [0.4, 0.3, 2]])
    )
    assert table["lead_low"][1] < 0 < table["lead_high"][1]
