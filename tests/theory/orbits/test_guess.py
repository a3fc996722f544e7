import numpy as np
import pytest

import sgen_theory as sg
from sgen_theory.theory.orbits.stable_range import stability_range
from tests.support import EXPECTED, trained_model
from tests.theory.orbits.support import disagreement, reference_model


def refined(name, digits=15):
    model = trained_model(name)
    return sg.orbit(model, digits, guess=sg.simulate(model, 4000))


@pytest.mark.parametrize(
    "name",
    ["nnet_logistic_output_ldeaths", "nnetar_sunspot", "nnetar_lynx_boxcox", "torch_tanh2_nottem"],
)
def test_trained_networks(name):
    found, expected = refined(name), EXPECTED[name]["long_run"]
    assert (found.period, found.stable) == (expected["period"], True)
    assert (found.minimum, found.maximum) == pytest.approx((expected["min"], expected["max"]), 1e-7)
    assert found.exponent == pytest.approx(expected["lyapunov"][found.dimension], abs=3e-5)
    assert disagreement(found, sg.simulate(found.model, 100_000)[5000:]) < 1e-10


def test_a_chaotic_series_has_no_orbit():
    with pytest.raises(sg.SgenError, match="chaotic"):
        refined("nnetar_lynx")


def test_a_short_noisy_stretch_is_enough():
    model = trained_model("nnet_logistic_output_ldeaths")
    rough = sg.orbit(model, guess=sg.simulate(model, 60, noise=sg.Gaussian(30), seed=1))
    exact = refined("nnet_logistic_output_ldeaths")
    assert abs(rough.frequencies[0] / exact.frequencies[0] - 1) < 1e-15


def test_a_multiple_of_the_period_gives_the_least_period():
    model = trained_model("torch_tanh2_nottem")
    assert sg.orbit(model, guess=sg.simulate(model, 2000), period=24).period == 12


@pytest.mark.parametrize("frequencies", [None, [0.700968, 1.093702]])
def test_a_torus(frequencies):
    model = reference_model("fig7_1_33")
    series = sg.simulate(model, 40_000, seed=0)
    torus = sg.orbit(model, guess=series, frequencies=frequencies)
    assert torus.dimension == 2
    assert disagreement(torus, series[20_000:]) < 1e-10


def test_guess_and_result_are_in_the_units_of_the_data():
    plain = sg.orbit(sg.perceptron([0.5, -1], 1.5))
    model = plain.model.replace(transform=sg.BoxCox(0))
    logged = sg.orbit(model, guess=np.exp(plain.sample(200)))
    assert abs(logged.amplitudes[0] - plain.amplitudes[0]) < 1e-15
    assert logged.maximum == pytest.approx(np.exp(plain.maximum))
    assert logged.sample(100).min() >= logged.minimum > 0


def test_an_unstable_cycle_is_refined_when_its_period_is_given():
    model = sg.perceptron(sg.fourier(8, 2), 0.5)
    saddle = sg.orbit(model, guess=[0.95, 0, -0.95, 0], period=4)
    assert (saddle.period, saddle.stable) == (4, False)
    assert float(saddle.amplitudes[0]) == pytest.approx(1.915008048154537)


def period_after_moving(orbit, gain):
    window = orbit.sample(orbit.model.lags) * (1 + 1e-7 * np.arange(orbit.model.lags))
    series = sg.simulate(orbit.model.with_gain(gain), 30_000, history=window)[-500:]
    return next((p for p in range(1, 99) if np.allclose(series[p:], series[:-p], 1e-7)), None)


def test_stability_range_of_a_cycle():
    cycle = refined("nnetar_lynx_boxcox", 6)
    found = stability_range(cycle)
    assert (found.lower_event, found.upper_event) == ("torus", "flip")
    gains = np.outer([found.lower, found.upper], [0.999, 1.001]).ravel()
    assert [period_after_moving(cycle, gain) for gain in gains] == [None, 10, 10, 20]


def test_stability_range_of_a_circle():
    circle = refined("nnet_logistic_output_ldeaths", 6)
    found = stability_range(circle, factor=1.05)
    assert (found.lower_event, found.upper, found.upper_event) == ("fold", 1.05, None)
    assert [period_after_moving(circle, found.lower * f) for f in (0.999, 1.001)] == [1, None]
