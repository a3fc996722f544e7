import math

import numpy as np
import pytest
import sympy
from scipy.special import binom

import sgen_theory as sg
from sgen_theory.measure.ensembles import autocorrelation
from sgen_theory.theory.stationarity import fractional
from sgen_theory.theory.stationarity.fractional import fractional_difference
from sgen_theory.theory.stationarity.integration import difference, on_levels, t, x, z
from tests.support import literal_path

INNER = {
    "two layers": sg.two_layer(
        [[0.9, -0.5], [0.3, 0.1]], [0.7, -0.4], 0.7, bias=[0.2, -0.4], shortcut=[0.3, -1 / 7]
    ),
    "linear": sg.linear([0.5, 0.1], constant=0.3),
    "radial": sg.radial([[0, 1], [1, -1]], [0.5, -0.3], gain=0.5),
    "fourier": sg.perceptron(sg.fourier(5, 1, phi=0.1), gain=0.2),
    "listed lags": sg.network([sg.layer([[0.5, 0.3]], None, "relu")], lags=[1, 4]),
}


@pytest.mark.parametrize("inner", INNER.values(), ids=list(INNER))
@pytest.mark.parametrize("gaps", [[1], [1, 1], [4], [1, 4]], ids=str)
def test_the_level_form_reproduces_the_cumulated_path(inner, gaps):
    rng = np.random.default_rng(0)
    model = on_levels(inner, gaps.count(1), gaps.count(4), 4)
    starts, noise = [rng.normal(size=model.lags)], rng.normal(size=100)
    for gap in gaps:
        starts.append(starts[-1][gap:] - starts[-1][:-gap])
    path = literal_path(inner.evaluate, starts.pop(), 100, noise)
    for gap in reversed(gaps):
        path = literal_path(lambda lagged: lagged[-1], starts.pop()[-gap:], 100, path)
    levels = literal_path(
        model.evaluate, np.random.default_rng(0).normal(size=model.lags), 100, noise
    )
    assert np.abs(levels - path).max() < 1e-12 * np.abs(path).max()
    assert sg.stationarity(model).roots.on == sum(gaps)


def test_the_unit_root_survives_a_file(tmp_path):
    sg.save(on_levels(INNER["two layers"], 2), tmp_path / "levels.json")
    assert sg.stationarity(sg.load(tmp_path / "levels.json")).integration_order == 2


def test_the_difference_operator():
    assert difference(1, 1, 12) == x[t] - x[t - 1] - x[t - 12] + x[t - 13]


def test_the_derived_coefficients_are_the_taylor_series():
    d, n = fractional.d, fractional.n
    series = sympy.series((1 - z) ** d, z, 0, 5).removeO()
    for power in range(5):
        derived = sympy.gammasimp(fractional.coefficient().subs(n, power))
        assert sympy.expand(derived - series.coeff(z, power)) == 0


@pytest.mark.parametrize("order", [-0.9, -0.3, 0.2, 0.7])
def test_truncation_errors_are_the_dropped_terms(order):
    cut, lags = fractional_difference(order, 30), np.arange(10**6)
    terms = binom(order, lags) * (-1.0) ** lags
    assert cut.coefficients == pytest.approx(terms[:31], rel=1e-12)
    assert cut.truncation_error == (pytest.approx(terms[:31].sum()) if order > 0 else math.inf)
    tail = pytest.approx(np.linalg.norm(terms[31:]), rel=0.01)
    assert cut.rms_error == (tail if order > -0.5 else math.inf)
    assert sg.stationarity(cut.model()).verdict == "stationary"


def test_reference_values():
    assert math.exp(1 / fractional_difference(0.4, 10).memory) == pytest.approx(1.120, abs=5e-4)
    assert math.exp(1 / fractional_difference(0.9, 100).memory) == pytest.approx(1.0011, abs=5e-5)
    assert fractional_difference(0.7, 10).variance == pytest.approx(5.18, abs=0.005)
    uncut = fractional_difference(0.3, 5)
    assert uncut.uncut_variance == pytest.approx(math.gamma(0.4) / math.gamma(0.7) ** 2)
    assert uncut.uncut_autocorrelation(2) == pytest.approx([1, 3 / 7, 3 / 7 * 13 / 17])


def test_the_cut_autocorrelation_is_the_simulated_one():
    cut = fractional_difference(0.4, 8)
    path = sg.simulate(cut.model(), 10**6, noise=sg.Gaussian(1), seed=0)
    assert cut.autocorrelation(30) == pytest.approx(autocorrelation(path, 30), abs=0.012)


def test_whole_differences_are_factored_out():
    uncut_series = sg.linear(-binom(1.4, np.arange(1, 51)) * (-1.0) ** np.arange(1, 51))
    assert sg.stationarity(uncut_series).margin == pytest.approx(0.9947 - 1, abs=5e-5)
    for order, whole in ((0, 0), (1, 1), (1.4, 1), (2, 2), (2.5, 2)):
        model = fractional_difference(order, 50).model()
        assert (model.lags, sg.stationarity(model).integration_order) == (50, whole)
    assert sg.stationarity(fractional_difference(-1, 5).model()).roots.on == 5
    with_units = fractional_difference(1.4, 3).model(sg.perceptron([1, 2]))
    assert sg.stationarity(with_units).integration_order == 1


@pytest.mark.parametrize(
    "call",
    [
        lambda: on_levels(sg.linear([0.5]), -1),
        lambda: on_levels(sg.linear([0.5]), 0, 1),
        lambda: on_levels(sg.linear([0.5]), histroy=[1, 2]),
        lambda: on_levels(sg.linear([0.5], transform=sg.BoxCox(0))),
        lambda: fractional_difference(-1.5, 10),
        lambda: fractional_difference(2.5, 2),
        lambda: fractional_difference(math.nan, 2),
        lambda: fractional_difference(0.7, 5).uncut_autocorrelation(3),
    ],
)
def test_bad_input_is_refused(call):
    with pytest.raises(sg.SgenError):
        call()
