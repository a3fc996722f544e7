"""Tiles, fused rectifiers and pairs in vectors, against the model's own values."""

import numba
import numpy as np
import pytest

import sgen_theory as sg
from sgen_theory.simulation.engine import plan_for
from sgen_theory.simulation.engine.kernels import block
from sgen_theory.simulation.engine.kernels import layout as L
from sgen_theory.simulation.engine.products import Products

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


@pytest.fixture(scope="module", params=[4, 8], ids=["AVX2", "AVX-512"])
def any_tile(request):
    """Compile the strip in each processor's shape, which any processor can then run."""
    with pytest.MonkeyPatch.context() as patch:
        if block.register_lanes() != request.param:
            patch.setattr(block, "register_lanes", lambda: request.param)
            compiler = numba.cfunc(block.step_strip._signature, error_model="numpy")
            patch.setattr(block.step_strip, "_compiled", compiler(block.step_strip._function))
        yield


def check_a_random_stack(seed):
    """Compare each step with NumPy's. The last path starts so far out that it may overflow."""
    rng = np.random.default_rng(seed)
    functions = {
        "relu": lambda u: np.maximum(u, 0),
        "tanh": np.tanh,
        "logistic": lambda u: 1 / (1 + np.exp(-u)),
    }
    sizes = [*rng.choice([1, 2, 3, 4, 5, 7, 8, 9, 13, 17, 33, 67], rng.integers(2, 5)), 1]
    names = rng.choice(list(functions), len(sizes) - 2, p=[0.7, 0.15, 0.15]).tolist()
    tables = [
        (rng.normal(size=(m, n)) * 2 / n**0.5, rng.normal(size=m), name)
        for n, m, name in zip(sizes, sizes[1:], [*names, "identity"], strict=False)
    ]
    if positive := seed % 2:  # so that an overflow does not depend on the order of a sum
        tables = [(np.abs(weights), bias, name) for weights, bias, name in tables]
    lags, count, steps = sizes[0], rng.choice([5, 31, 32, 33, 70]), 4
    starts = rng.normal(size=(count, lags))
    starts[-1] = 1.7e308 * (positive or np.sign(starts[-1]))
    rows = count if positive else count - 1
    model = sg.Model([sg.layer(*table) for table in tables])
    paths = np.hstack([starts, sg.ensemble(model, steps, count, starts, on_divergence="keep")])
    for t in range(steps):
        h = window = paths[:, t : t + lags][:, ::-1]
        with np.errstate(all="ignore"):
            for weights, bias, name in tables:
                h = functions.get(name, np.positive)(h @ weights.T + bias)
        assert paths[:rows, lags + t] == pytest.approx(h[:rows, 0], rel=1e-11, abs=1e-11)
        assert np.isnan(paths[-1, lags + t]) or not np.isnan(window[-1]).any()


def test_random_stacks_follow_numpy(any_tile):
    for seed in range(40):
        check_a_random_stack(seed)


@pytest.mark.parametrize("units", [8, 16, 12])
def test_the_gates_of_a_recurrence_are_joined(units, any_tile):
    rng = np.random.default_rng(units)
    weights, biases = rng.normal(size=(4, units, units + 1)) / 2, rng.normal(size=(4, units))
    x, top = sg.filters(np.eye(LAGS)), rng.normal(size=(1, units))
    h = c = (rng.normal(size=(units, 1)) @ x[LAGS - 1]).through("tanh")
    for lag in reversed(range(LAGS - 1)):
        read = x[lag].join(h)
        sums = [weights[0] @ read, *(weights[k] @ read + biases[k] for k in (1, 2, 3))]
        c = sums[0].through("logistic") * c + sums[1].through("logistic") * sums[2].through("tanh")
        h = sums[3].through("logistic") * c.through("tanh")
    model, starts = sg.network(top @ h, shortcut=np.full(LAGS, 0.1)), rng.normal(size=(PATHS, LAGS))
    widest = max(step.part.units for step in Products(model)._steps)
    assert widest == (units if units % 8 else 3 * units)
    expected = model.evaluate(starts[:, ::-1])
    assert sg.ensemble(model, 1, PATHS, starts)[:, 0] == pytest.approx(expected, abs=1e-13)
    assert sg.simulate(model, 1, starts[0]) == pytest.approx(expected[0], abs=1e-13)
    slopes = Products(model).gradient(starts.T.copy())[::-1].T
    assert slopes == pytest.approx(model.gradient(starts[:, ::-1]), abs=1e-13)
