import numpy as np
import pytest

import sgen_theory as sg
from sgen_theory.measure.width import measured_width
from tests.support import noise_cases

T = np.arange(40_000)


@pytest.mark.parametrize(
    ("clean", "factor"),
    [
        (np.cos(0.7 * T), 1),
        (np.cos(2 * np.pi * 17 / 50 * T), 1),
        (np.full(len(T), 3.0), 2**0.5),
        (np.resize([0.0, 1.0, 3.0], len(T)), 2**0.5),
        (np.cos(0.7 * T) + np.cos(1.4 * T), 1),
    ],
    ids=["circle", "circle seen at 50 phases", "fixed point", "3-cycle", "curve with a loop"],
)
def test_white_noise_adds_its_own_size_in_each_direction_across(clean, factor):
    found = measured_width(clean + np.random.default_rng(0).normal(0, 0.005, len(T)), clean)
    assert abs(found.value - 0.005 * factor) < 4 * found.error < 0.0003


@pytest.mark.parametrize("frequency", [0.01, np.pi - 0.03])
def test_the_tips_of_a_thin_curve_add_no_width(frequency):
    clean = np.tanh(np.cos(frequency * T))
    found = measured_width(clean + np.random.default_rng(0).normal(0, 1e-6, len(T)), clean)
    assert found.value == pytest.approx(1e-6, rel=0.02)


def test_the_network_of_figure_8_matches_the_reference_simulation():
    case = noise_cases("width")[0]
    model = sg.perceptron(sg.fourier(50, 17, phi=0.123), "1/17")
    noisy = sg.simulate(model, 150_000, noise=sg.Uniform(0.1), seed=1, burn_in=5000)
    clean = sg.simulate(model, 5000, seed=1, burn_in=5000)
    fields = [np.convolve(x, model.stack[0].matrix[0] / 17, "valid") for x in (noisy, clean)]
    for expected, found in [
        (case, measured_width(*map(np.tanh, fields))),
        (case["local_field"], measured_width(*fields)),
        (case["noisy_series"], measured_width(noisy, clean)),
    ]:
        error = np.hypot(found.error, expected["standard_error"])
        assert abs(found.value - expected["simulated"]) < 3.5 * error < 0.1 * found.value


def test_a_sparse_outline_is_refused_rather_than_taken_for_width():
    clean = np.cos(0.7 * T) + np.cos(1.4 * T)
    with pytest.raises(sg.SgenError, match="longer noise-free run"):
        measured_width(clean + np.random.default_rng(0).normal(0, 1e-4, len(T)), clean[:300])


def test_a_short_series_is_refused():
    with pytest.raises(sg.SgenError, match="at least 257"):
        measured_width(np.ones(20), np.ones(20))
