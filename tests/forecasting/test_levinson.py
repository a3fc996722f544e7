"""The recursions and the likelihood, each against dense linear algebra."""

import numpy as np
import pytest
from scipy.linalg import solve_toeplitz, toeplitz
from scipy.stats import multivariate_t

from sgen_theory.forecasting import evidence, levinson
from sgen_theory.forecasting.differencing import Differencing
from sgen_theory.forecasting.scales import rescaled
from sgen_theory.forecasting.structural import _autocovariances
from sgen_theory.model.transform import BoxCox

NONE, FIRST = np.ones(1), np.array([1.0, -1])


def drawn_autocovariances(rng, size):
    average = rng.normal(size=2 * size)
    return np.correlate(average, average, "full")[2 * size - 1 :][:size]


@pytest.mark.parametrize("seed", range(5))
def test_reflections_solve_the_yule_walker_equations(seed):
    covariances = drawn_autocovariances(np.random.default_rng(seed), 12)
    (reflections,) = levinson.from_autocovariances(covariances[None])
    polynomial = levinson.to_polynomial(reflections)
    order = len(polynomial) - 1
    expected = solve_toeplitz(covariances[:order], covariances[1 : order + 1])
    assert order > 8
    assert -polynomial[1:] == pytest.approx(expected)
    assert levinson.from_polynomial(polynomial, 1.0) == pytest.approx(reflections[:order])


def test_innovations_are_the_cholesky_factors_errors():
    rng = np.random.default_rng(0)
    covariances, values = drawn_autocovariances(rng, 10), rng.normal(size=11)
    (reflections,) = levinson.from_autocovariances(covariances[None])
    (errors,), variances = levinson.innovations(reflections, values[None], FIRST)
    factor = np.linalg.cholesky(toeplitz(covariances))
    assert errors[1:] == pytest.approx(factor.diagonal() * np.linalg.solve(factor, np.diff(values)))
    assert variances[1:] == pytest.approx((factor.diagonal() / factor[-1, -1]) ** 2)


def test_a_gap_is_filled_by_its_prediction():
    values = np.array([[1.0, 2, np.nan, 5]])
    (errors,), _ = levinson.innovations(np.array([0.5]), values, FIRST)
    assert errors.tolist() == [0, 1, 0, 5 - 2.5 - 0.25]


@pytest.mark.parametrize("transform", [None, BoxCox(0)], ids=str)
def test_the_likelihood_is_a_density_of_the_data(transform, monkeypatch):
    """With the noise's size integrated out, the law is Student's with no degree of freedom."""
    monkeypatch.setattr(evidence, "TEMPER", 1.0)
    data = 20 + np.random.default_rng(0).normal(0.5, 1, 15).cumsum()
    scale = rescaled(data, transform)
    likelihood = evidence.Likelihood([scale], Differencing(1, None), 1, 1, 15)
    found = likelihood(np.array([[0.6]])).log_weights[0, 0, :-1] - scale.log_prior
    changes = np.diff(data if transform is None else np.log(data))
    slopes = 0 if transform is None else -np.log(data[1:]).sum()
    covariance, freedom = toeplitz(0.6 ** np.arange(14)) / 0.64, 1e-9
    expected = [
        multivariate_t(shape=covariance + size**2, df=freedom).logpdf(changes) + slopes
        for size in evidence.DRIFT_SIZES[:-1]
    ]
    shared = 14 * np.log(data.max()) - np.log(freedom / 2)
    assert found - np.log(evidence.DRIFT_PRIOR[:-1]) == pytest.approx(np.add(expected, shared))


def test_a_walk_plus_noise_is_exponential_smoothing():
    likelihood = evidence.Likelihood(
        [rescaled(np.arange(50.0), None)], Differencing(1, None), 1, 1, 50
    )
    # Half of the variance is the walk's, the noise is white, and there is no slope.
    point = np.array([[-1.5 / 2.5, -0.2 / 0.5, -3, 0]])
    (reflections,) = levinson.from_autocovariances(_autocovariances(point, likelihood, (), 40))
    weights = -np.convolve(levinson.to_polynomial(reflections), FIRST)[1:4]
    gain = (5**0.5 - 1) / 2  # Muth's, for equal variances
    assert weights == pytest.approx(gain * (1 - gain) ** np.arange(3), abs=0.01)
