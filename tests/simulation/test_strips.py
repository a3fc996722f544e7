"""Tiles, fused rectifiers and pairs in vectors, against the model's own values."""

import numpy as np
import pytest

import sgen_theory as sg
from sgen_theory.simulation.engine import plan_for
from sgen_theory.simulation.engine.kernels import layout as L

LAGS, PATHS = 5, 37


def wirings(units):
    """Return ways to read a rectified layer, and whether its read-out can be fused."""
    rng = np.random.default_rng(units)
    top, square = rng.normal(size=(1, units)) / units, rng.normal(size=(units, units)) / units
    h = (sg.filters(rng.normal(size=(units, LAGS))) * 0.7 + rng.normal(size=units)).through("relu")
    return [
        (top @ h, True),
        (((top @ h) * 0.3 + 0.1).through("relu"), True),
        (top @ (square @ h + 0.01).through("relu"), True),
        (top @ h + h[0], False),
        (top @ h + top[:, ::-1] @ h, False),
        (top @ h[::-1], False),
        ((top * (np.arange(units) != 1)) @ h, False),
        (top @ (h * (square @ h).through("tanh") + h), False),
        (top @ (h * h[0] + h[::-1]).through("tanh"), False),
    ]


def is_fused(model):
    program = plan_for(model).program
    records = program[program[L.STRIP_OPERATIONS] :][
        : program[L.OPERATION_COUNT] * L.OPERATION_SIZE
    ]
    return records[L.READ_OUT :: L.OPERATION_SIZE].any()


@pytest.mark.parametrize("units", [3, 4, 7, 16, 25, 50])
def test_paths_and_strips_follow_the_model(units):
    starts = np.random.default_rng(0).normal(size=(PATHS, LAGS))
    for output, can_be_fused in wirings(units):
        model = sg.network(output, shortcut=np.full(LAGS, 0.1))
        assert is_fused(model) == (can_be_fused and units >= L.TILE)
        paths = np.hstack([starts, sg.ensemble(model, 6, PATHS, starts)])
        paths[0, LAGS:] = sg.simulate(model, 6, starts[0])
        for t in range(6):
            expected = model.evaluate(paths[:, t : t + LAGS][:, ::-1])
            assert paths[:, LAGS + t] == pytest.approx(expected, rel=1e-12, abs=1e-13)


def test_a_fused_rectifier_passes_nan_on():
    model = sg.two_layer(np.full((8, 1), 1e200), np.resize([1.0, -0.5], 8), activation="relu")
    assert is_fused(model)
    paths = sg.ensemble(model, 4, PATHS, np.ones((PATHS, 1)), on_divergence="keep")
    assert np.isfinite(paths[:, 0]).all() and np.isnan(paths[:, 1:]).all()
