import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import gennorm, kstest

from captionlab.captioners.clipcap.probvlm import GeneralisedGaussian

dimension = st.tuples(
    st.floats(-5, 5), st.floats(-3, 2), st.floats(0.5, 3), st.floats(0.01, 4), st.sampled_from([-1, 1])
)


@given(st.lists(dimension, min_size=1, max_size=6))
def test_density_is_scipys_gennorm(dimensions):
    mean, log_scale, shape, distance, sign = torch.tensor(dimensions, dtype=torch.float64).T
    z = mean + sign * distance
    expected = gennorm.logpdf(z, shape, mean, log_scale.exp()).sum()
    assert GeneralisedGaussian(mean, log_scale, shape).log_prob(z).item() == pytest.approx(expected, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("shape", [0.5, 1.3, 3.0])
def test_samples_follow_the_density(shape):
    torch.manual_seed(0)
    samples = GeneralisedGaussian(*(torch.full((20_000,), v) for v in (1.0, math.log(2), shape))).sample()
    assert kstest(samples, gennorm(shape, 1, 2).cdf).pvalue > 0.01


def test_gradient_is_finite_at_the_mean():
    parameters = [torch.tensor([v], requires_grad=True) for v in (0.0, 0.0, 0.5)]
    GeneralisedGaussian(*parameters).log_prob(torch.zeros(1)).backward()
    assert all(p.grad.isfinite().all() for p in parameters)
