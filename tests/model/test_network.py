import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy

import sgen_theory as sg
from sgen_theory.model.activations import ACTIVATIONS, u

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("row", ACTIVATIONS.values(), ids=str)
def test_each_activation_matches_its_formula_and_its_declared_properties(row):
    points = np.array([1e-9, 0.3, 0.76, 1.3, 2.5, 19.0, 800.0])
    points = points if row.radial else np.r_[-points[::-1], points]
    formula = sympy.lambdify(u, row.formula, "mpmath")
    with mpmath.workdps(60):
        values = [float(formula(mpmath.mpf(x))) for x in points]
        slopes = [float(mpmath.diff(formula, mpmath.mpf(x))) for x in points]
    assert row.function(points) == pytest.approx(values, rel=1e-13, abs=1e-50)
    assert row.derivative(points) == pytest.approx(slopes, rel=1e-13, abs=1e-40)
    assert row.bounds[0] <= min(values) <= max(values) <= row.bounds[1]
    assert row.odd == np.allclose(values, -np.array(values[::-1]))
    if row.limits:
        assert (values[0], values[-1]) == row.limits
    if row.slopes and not row.radial:
        assert (values[0] / -800, values[-1] / 800) == pytest.approx(row.slopes, abs=2e-3)
    assert np.isnan(row.function(np.array([np.nan]))).all()


def test_a_float_means_its_decimal():
    weights = sg.perceptron([0.7, np.float32(0.3), "1/3", Fraction(1, 8)]).layers[0].weights[0]
    assert weights.fractions == tuple(map(Fraction, ("7/10", "3/10", "1/3", "1/8")))
    assert sg.perceptron([0.5], "1/25") == sg.perceptron(["1/2"], 0.04)
    assert sg.perceptron([1 / 3]) != sg.perceptron(["1/3"])


def test_fourier_weights_stay_accurate_at_large_n():
    weights = sg.fourier(999_983, 499_001, 2, 0.123, "1/3") + sg.fourier(999_983, "7/2")
    assert list(sg.fourier(2, 1)) == [-1, 1]
    for j in (1, 777_777, 999_983):
        assert weights.values[j - 1] == pytest.approx(float(weights.term(j).evalf(30)), abs=5e-15)


@pytest.mark.parametrize(
    ("profile", "phi"),
    [("gaussian", lambda r: np.exp(-(r**2))), ("inverse_quadratic", lambda r: 1 / (1 + r**2))],
)
def test_a_radial_network_is_its_formula(profile, phi):
    centers, x = 579 + RNG.normal(size=(5, 3)), 579 + RNG.normal(size=(9, 3))
    widths, output = RNG.uniform(0.5, 2, 5), RNG.normal(size=5)
    distances = np.linalg.norm(x[:, None] - centers, axis=2) / widths
    model = sg.radial(centers, output, widths, profile, output_bias=0.25)
    assert model.evaluate(x) == pytest.approx(0.25 + phi(distances) @ output, abs=1e-11)


def test_two_gains_and_a_non_linear_output():
    model = sg.two_layer([[1, 2]], [3], 0.1, bias=[1], output_gain=0.5, output_activation="sin")
    assert model.evaluate([1, -2]) == pytest.approx(math.sin(1.5 * math.tanh(0.7)))


def test_the_gradient_is_the_difference_quotient():
    layers = [
        sg.layer(RNG.normal(size=(4, 3)), RNG.normal(size=4), "silu"),
        sg.radial_layer(RNG.normal(size=(2, 4)), [2, 3]),
        sg.layer([[1, -2]], [0.3], "tanh"),
    ]
    model, x = sg.network(layers, gain=0.7, shortcut=[1, 2, 3]), RNG.normal(size=3)
    quotient = (model.evaluate(x + 1e-6 * np.eye(3)) - model.evaluate(x - 1e-6 * np.eye(3))) / 2e-6
    assert model.gradient(x) == pytest.approx(quotient, abs=1e-8)


def test_lags_with_gaps():
    model = sg.network([sg.layer([["1/3", 2]])], lags=[12, 24], shortcut=[0, 1])
    assert model.lags == 24
    assert model.evaluate(np.arange(1.0, 25)) == pytest.approx(4 + 48 + 24)
    assert model.layers[0].weights[0].exact[11] == sympy.Rational(1, 3)


def test_a_model_cannot_be_changed():
    weights, history = np.ones(2), np.ones(2)
    model = sg.perceptron(weights, history=history)
    weights[0] = history[0] = 5
    assert model == sg.perceptron([1, 1], history=[1, 1])
    with pytest.raises(AttributeError):
        model.gain = 2
    for array in (model.history, model.layers[0].matrix, model.layers[0].weights[0].values):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: sg.perceptron([]), "empty"),
        (lambda: sg.perceptron([1, math.nan]), "nan at index 1"),
        (lambda: sg.perceptron(np.ones((2, 2))), "shape"),
        (lambda: sg.perceptron("12"), "sequence"),
        (lambda: sg.perceptron([1], gain=math.inf), "gain"),
        (lambda: sg.perceptron([1], activation="gaussian"), "radial"),
        (lambda: sg.perceptron([1], noise=0.1), "Gaussian"),
        (lambda: sg.perceptron([1], shortcuts=[1]), "shortcuts"),
        (lambda: sg.two_layer([[1, 2]], [1, 2]), "2 weights for 1 units"),
        (lambda: sg.fourier(10, 1) + sg.fourier(11, 1), "one N"),
        (lambda: sg.fourier(10.5, 1), "whole number"),
        (lambda: sg.fourier(10**9, 1), "limit"),
        (lambda: sg.Gaussian(math.nan), "sigma"),
        (lambda: sg.linear([1], history=[-1], transform=sg.BoxCox(0)), "positive data"),
        (lambda: sg.simulate(sg.perceptron([1], sympy.Symbol("beta")), 1), "beta"),
    ],
)
def test_bad_input_is_named(build, cause):
    with pytest.raises(sg.SgenError, match=cause):
        build()


@pytest.mark.parametrize(
    "noise", [sg.Gaussian(2), sg.Uniform(3), sg.StudentT(9, 2), sg.Resampled([0, 1, 5], 0.5)]
)
def test_noise_has_the_moments_that_it_declares(noise):
    draws = np.empty(200_000)
    noise.fill(np.random.default_rng(0), draws)
    assert draws.mean() == pytest.approx(noise.mean, abs=0.03)
    assert draws.std() == pytest.approx(noise.std, rel=0.01)
    assert noise.support[0] <= draws.min() < draws.max() <= noise.support[1]


@pytest.mark.parametrize("power", [-1, 0, 0.5, 2])
def test_box_cox_is_its_formula(power):
    data, transform = np.array([0.25, 1, 7]), sg.BoxCox(power)
    expected = (data**power - 1) / power if power else np.log(data)
    assert transform.forward(data) == pytest.approx(expected)
    assert transform.inverse(expected) == pytest.approx(data)
