"""The numerical parts of a fit, each against a slow literal computation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sgen_theory.forecasting.filters import MAX_RADIUS, is_stable, stabilised
from sgen_theory.forecasting.ridge import ridge
from sgen_theory.forecasting.training import Problem, initial


def test_leave_one_out_errors_are_those_of_leaving_one_out():
    rng = np.random.default_rng(0)
    design, target, penalties = rng.normal(size=(15, 4)), rng.normal(size=15), rng.random(4)
    expected = []
    for row in range(15):
        x, y = np.delete(design, row, 0), np.delete(target, row)
        weights = np.linalg.solve(x.T @ x + np.diag(penalties), x.T @ y)
        expected.append(target[row] - design[row] @ weights)
    assert ridge(design, target, penalties[None]).held_out[0] == pytest.approx(expected)


def test_the_jacobian_is_the_derivative():
    rng = np.random.default_rng(0)
    problem = Problem(rng.normal(size=(9, 3)), rng.normal(size=(9, 2)), rng.normal(size=9))
    network = initial(problem, 2, 1.0, rng)
    steps = 1e-6 * np.eye(len(network.parameters))
    below, above = (
        np.array(
            [network.with_parameters(network.parameters + s * h).errors(problem) for h in steps]
        )
        for s in (-1, 1)
    )
    assert network.jacobian(problem) == pytest.approx((below - above).T / 2e-6, abs=1e-7)


@given(st.integers(1, 12), st.integers(0, 10**6))
def test_stability_agrees_with_the_roots(order, seed):
    polynomial = np.array([1, *np.random.default_rng(seed).normal(0, 0.5, order)])
    radius = np.abs(np.roots(polynomial)).max()
    assert is_stable(polynomial) == (radius < MAX_RADIUS)
    assert np.abs(np.roots(stabilised(polynomial))).max() == pytest.approx(min(radius, MAX_RADIUS))
