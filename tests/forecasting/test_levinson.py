"""The recursions and the likelihood, each against dense linear algebra."""

import numpy as np
import pytest
from scipy.linalg import solve_toeplitz, toeplitz
from scipy.stats import multivariate_t

from sgen_theory.forecasting import evidence, levinson, structural
from sgen_theory.forecasting.differencing import Differencing
from sgen_theory.forecasting.scales import rescaled
from sgen_theory.forecasting.structural import _autocovariances
from sgen_theory.model.transform import BoxCox

NO_GAPS, FIRST = np.zeros(0, int), np.array([1.0, -1])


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
    (errors,), variances = levinson.innovations(reflections, values[None], NO_GAPS, FIRST)
    factor = np.linalg.cholesky(toeplitz(covariances))
    assert errors[1:] == pytest.approx(factor.diagonal() * np.linalg.solve(factor, np.diff(values)))
    assert variances[1:] == pytest.approx((factor.diagonal() / factor[-1, -1]) ** 2)


@pytest.mark.parametrize("difference", [[1], [1, -1], [1, -2, 1], [1, -1, 0, -1, 1]], ids=str)
@pytest.mark.parametrize("seed", range(3))
def test_innovations_with_gaps_are_those_of_the_known_values(seed, difference):
    rng, degree = np.random.default_rng(seed), len(difference) - 1
    covariances = 0.8 ** np.arange(150 - degree) / 0.36
    known = (rng.random(150) < 0.6) | (np.arange(150) < degree)
    undo = np.linalg.inv(toeplitz(np.r_[difference, np.zeros(149 - degree)], np.eye(150)[0]))
    undo = undo[degree:, degree:][known[degree:]]
    factor, normals = (
        np.linalg.cholesky(undo @ toeplitz(covariances) @ undo.T),
        rng.normal(size=150),
    )
    counted = np.flatnonzero(known)[degree:]
    values = np.where(known, 0.0, np.nan)
    values[counted] = factor @ normals[counted]
    (errors,), variances = levinson.innovations(
        np.array([0.8]), values[None], np.flatnonzero(~known), np.array(difference, float)
    )
    assert variances[counted] == pytest.approx(factor.diagonal() ** 2, rel=1e-5)
    assert errors[counted] == pytest.approx(factor.diagonal() * normals[counted], abs=1e-4)


def test_a_second_difference_starts_across_a_gap():
    values = np.array([[1.0, np.nan, 7, 10, 14]])
    (errors,), variances = levinson.innovations(
        np.zeros(0), values, np.array([1]), np.array([1.0, -2, 1])
    )
    assert errors[3:] == pytest.approx([0, 1], abs=1e-6)
    assert variances[3] == pytest.approx(1.25)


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
    priors = structural.LOGIT_WALK_SHARE[0], structural.ATANH_NOISE_CORRELATION
    point = np.array([[*(-mean / sd for mean, sd in priors), -3, 0]])
    (reflections,) = levinson.from_autocovariances(_autocovariances(point, likelihood, (), 40))
    weights = -np.convolve(levinson.to_polynomial(reflections), FIRST)[1:4]
    gain = (5**0.5 - 1) / 2  # Muth's, for equal variances
    assert weights == pytest.approx(gain * (1 - gain) ** np.arange(3), abs=0.01)
