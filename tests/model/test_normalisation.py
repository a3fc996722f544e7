"""A signal over a root of its own squares is bounded, and nothing that only looks like one is."""

import numpy as np
import pytest

import sgen_theory as sg
from sgen_theory.model.structure import output_range


def normalised(signal, weights=None, power="-1/2", padding=1e-3, source=None):
    weights = np.full((1, 3), 1 / 3) if weights is None else weights
    squares = (signal if source is None else source).through("square")
    return signal * (weights @ squares + padding).through(f"u^({power})")


@pytest.mark.parametrize("seed", range(10))
def test_the_bound_holds_and_is_reached(seed):
    rng = np.random.default_rng(seed)
    weights, unit = rng.uniform(0.1, 3, (rng.choice([1, 3]), 3)), int(rng.integers(3))
    model = sg.network(normalised(sg.filters(np.eye(3)), weights)[unit])
    windows = rng.normal(size=(2000, 3)) * 10 ** rng.uniform(-3, 8, (2000, 3))
    values = model.evaluate(windows)
    low, high = output_range(model.body)
    assert low <= values.min() and values.max() <= high
    assert (low, high) == pytest.approx((values.min(), values.max()), rel=1e-6)


@pytest.mark.parametrize(("residual", "verdict"), [(0.9, "stationary"), (1.1, "non_stationary")])
def test_a_residual_block_after_a_normalisation_is_linear_plus_bounded(residual, verdict):
    x = sg.filters(np.eye(3))
    block = np.array([[2, -1, 3]]) @ (normalised(x) + 0.3).through("relu")
    assert sg.stationarity(sg.network(residual * x[0] + block)).verdict == verdict


@pytest.mark.parametrize(
    "flaw",
    [
        {"power": "-1/4"},
        {"weights": [[0, 1, 1]]},
        {"weights": [[1, -1, 1]]},
        {"padding": -1},
        {"source": sg.filters([[0, 1, 0], [0, 0, 1], [0, 1, 1]])},
    ],
    ids=lambda flaw: next(iter(flaw)),
)
def test_a_lookalike_is_not_taken_as_bounded(flaw):
    model = sg.network(normalised(sg.filters(np.eye(3)), **flaw)[0])
    with np.errstate(all="ignore"):
        values = model.evaluate([[1e8, 0, 0], [1e4, 1e4, 0], [1 + 1e-9, 1, 1]])
    assert np.nanmax(values) > 1e3
    assert output_range(model.body)[1] == np.inf
    assert sg.stationarity(model).verdict != "stationary"


@pytest.mark.parametrize(
    "flaw",
    [{"weights": [sg.fourier(3, "1/4")]}, {"power": "-0.49999999999999999999"}],
    ids=["a weight of 0 that rounds up", "a power that rounds to -1/2"],
)
def test_rounding_does_not_make_a_bound(flaw):
    model = sg.network(normalised(sg.filters(np.eye(3)), **flaw)[2])
    assert output_range(model.body) == (-np.inf, np.inf)
