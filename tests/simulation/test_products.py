"""Wide layers by BLAS, against the model's own values."""

import numpy as np
import pytest

import sgen_theory as sg
from sgen_theory.simulation.engine import block_plan_for
from sgen_theory.simulation.engine.products import Products
from sgen_theory.simulation.lyapunov.tangent import Tangents


def wide_models():
    rng = np.random.default_rng(0)
    first, second, top = (rng.normal(size=s) / s[1] ** 0.5 for s in ((90, 300), (90, 90), (1, 90)))
    layers = [sg.layer(first, top[0], "gelu"), sg.layer(second, None, "tanh"), sg.layer(top, [0.1])]
    hidden = (sg.filters(first) + 0.2).through("relu")
    mixed = hidden + (second @ hidden).through("logistic") * hidden[::-1] * hidden[3]
    return [
        sg.network(layers, gain=0.9, shortcut=first[0] / 9),
        sg.network((top @ mixed[:40].join(mixed[40:] - 1)).through("tanh")),
    ]


@pytest.mark.parametrize("model", wide_models())
def test_each_value_is_g_of_those_before(model):
    assert isinstance(block_plan_for(model), Products)
    starts = np.random.default_rng(1).normal(size=(261, 300))
    paths = np.hstack([starts, sg.ensemble(model, 70, 261, starts)])
    for t in (0, 1, 63, 64, 69):
        assert paths[:, 300 + t] == pytest.approx(
            model.evaluate(paths[:, t : t + 300][:, ::-1]), abs=1e-12
        )


def test_noise_thinning_and_workers():
    model, noise = wide_models()[0], sg.Gaussian(0.3)
    whole = sg.ensemble(model, 70, 600, np.zeros(300), noise, 0, workers=1)
    some = sg.ensemble(model, 23, 600, np.zeros(300), noise, 0, workers=2, burn_in=3, thin=3)
    assert np.array_equal(some, whole[:, 3::3])
    assert whole[:, 0].std() == pytest.approx(0.3, rel=0.1)
    assert len(np.unique(whole[:, 0])) == 600


def test_divergence_names_the_first_path():
    model = sg.two_layer(np.ones((1100, 64)), np.ones(1100), activation="relu")
    assert isinstance(block_plan_for(model), Products)
    starts = np.ones((300, 64))
    starts[270] = 1e100
    with pytest.raises(sg.Diverged) as caught:
        sg.ensemble(model, 500, 300, starts)
    assert caught.value.index == 270 and np.isfinite(caught.value.path).all()


def test_the_gradient_is_that_of_the_graph():
    rng = np.random.default_rng(2)
    x = (sg.filters(rng.normal(size=(6, 9))) * 0.4 + rng.normal(size=6)).through("tanh")
    twice = (rng.normal(size=(6, 4)) @ x[[0, 0, 5, 2]]).through("relu")
    gated = (twice * x[1] + x * x).through("logistic").join(x[[3, 3]])
    models = [sg.network(rng.normal(size=(1, 8)) @ gated), sg.network(x[0] + x[0]), *wide_models()]
    for model in models:
        rows = rng.normal(size=(7, model.lags))
        found = Products(model).gradient(rows[:, ::-1].T.copy())
        assert pytest.approx(model.gradient(rows), abs=1e-13) == found[::-1].T


def test_exponents_of_an_intricate_graph_are_those_of_its_stack():
    weights = np.random.default_rng(3).normal(size=(12, 5)) * [1, 1, 1, 1, 0]
    top = np.resize([0.9, -0.7, 0.4], 12)
    h = sg.filters(weights).through("tanh")
    graph = sg.network(sum(h[k] * top[k] for k in range(1, 12)) + h[0] * top[0])
    run = np.r_[np.ones(5), sg.simulate(graph, 500, np.ones(5))]
    growths = []
    for model in (graph, sg.two_layer(weights, top)):
        tangents = Tangents(model, 3, np.random.default_rng(0))
        assert (tangents._products is not None) == (model is graph)
        tangents.follow(run, growth := np.zeros((1, 3)), 500)
        growths.append(growth)
    assert growths[0] == pytest.approx(growths[1], rel=1e-8)
