import numpy as np
import pytest
from scipy import stats

import sgen_theory as sg
from sgen_theory.theory.stationarity.transfer import stationary_density

PULLED_BACK = sg.two_layer([[1]], [-0.5], shortcut=[1])


def test_a_linear_model_far_from_the_origin_is_normal():
    law = stationary_density(sg.linear([0.8], constant=2e4), sg.Gaussian(3))
    assert (law.mean, law.variance) == pytest.approx((1e5, 25))
    assert np.abs(law.cdf(law.edges) - stats.norm.cdf(law.edges, 1e5, 5)).max() < law.error < 1e-3


def test_cauchy_noise_gives_a_cauchy_law_and_no_variance():
    law = stationary_density(sg.linear([0.5]), sg.StudentT(1))
    assert np.abs(law.cdf(law.edges) - stats.cauchy.cdf(law.edges, scale=2)).max() < 2e-3
    assert law.variance is None


def test_the_reference_variance_at_a_unit_root():
    assert stationary_density(PULLED_BACK).variance == pytest.approx(2.9024, abs=1e-4)


def test_wells_keep_equal_shares_across_a_high_barrier():
    assert stationary_density(sg.perceptron([3]), sg.Gaussian(0.06)).cdf(0) == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("model", "noise"),
    [
        (sg.perceptron([3], bias=0.2), sg.Uniform(0.8)),
        (sg.perceptron([-2], activation="relu", bias=1), sg.StudentT(4, 0.5)),
        (sg.radial([[1]], [2], shortcut=[-0.5]), sg.Resampled([-1, 0, 0.2, 2], 0.2)),
        (sg.perceptron([1], transform=sg.BoxCox(0)), sg.Gaussian(0.5)),
    ],
)
def test_the_law_is_the_simulated_one(model, noise):
    path = sg.simulate(model, 10**5, [1], noise, seed=0, thin=10)
    assert stats.kstest(path, stationary_density(model, noise).cdf).statistic < 0.01


@pytest.mark.parametrize(
    ("model", "noise", "message"),
    [
        (sg.linear([1.1]), None, "no one stationary density"),
        (sg.perceptron([3]), sg.Uniform(0.4), "closed classes"),
        (sg.linear([0.5, 0.1]), None, "one lag"),
        (sg.linear([0.5]), sg.Gaussian(0), "no density"),
        (sg.perceptron([3]), sg.Gaussian(1e-4), "noise"),
    ],
)
def test_no_number_is_given_where_there_is_none(model, noise, message):
    with pytest.raises(sg.SgenError, match=message):
        stationary_density(model, noise)
