import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy.special import j1

import sgen_theory as sg
from sgen_theory.measure.oscillation import amplitude, frequency, phasor
from sgen_theory.measure.period import exact_period
from sgen_theory.measure.spectrum import power_spectrum

TIME = np.arange(5000)


@given(st.floats(0.05, 3.1), st.floats(-3, 3), st.sampled_from([1e-200, 1e-6, 1, 1e200]))
def test_a_sinusoid_in_any_units(turn, phase, unit):
    series = unit * (7 + 2 * np.cos(turn * TIME + phase))
    assert frequency(series) == pytest.approx(turn, abs=1e-13)
    assert phasor(series, turn) / unit == pytest.approx(2 * np.exp(1j * phase), abs=1e-10)
    assert phasor(series, 0) / unit == pytest.approx(7, abs=1e-12)


def test_harmonics_do_not_disturb_the_fundamental():
    series = np.sin(1.5 * np.cos(0.41 * TIME))
    assert frequency(series) == pytest.approx(0.41, abs=1e-13)
    assert amplitude(series) == pytest.approx(2 * j1(1.5), abs=1e-12)


def test_the_stronger_of_two_nearly_equal_lines_wins_wherever_the_grid_falls():
    for turn in np.linspace(1, 1.002, 9):
        series = np.cos(turn * TIME[:4096]) + 0.999 * np.cos(math.pi / 2 * TIME[:4096])
        assert frequency(series) == pytest.approx(turn, abs=1e-12)


def test_a_flip_has_frequency_pi():
    series = 1 + 0.3 * (-1.0) ** TIME
    assert frequency(series) == math.pi
    assert amplitude(series) == pytest.approx(0.3, abs=1e-13)
    assert frequency(series + 0.4 * np.cos(TIME)) == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize(
    ("series", "message"),
    [
        (np.cos(TIME[:20]), "at least 64"),
        (np.full(100, 7.5), "constant"),
        (np.cos(0.002 * TIME), "too few to tell"),
        (np.cos((math.pi - 1e-4) * TIME + 1), "too few to tell"),
        (np.cos((math.pi - 3e-3) * TIME), "too few to tell"),
        (TIME, "too few to tell"),
        ([1.0, math.nan] * 50, "nan at index 1"),
    ],
)
def test_what_cannot_be_measured_gets_no_number(series, message):
    with pytest.raises(sg.SgenError, match=message):
        frequency(series)


@given(st.lists(st.integers(0, 2), min_size=1, max_size=12), st.integers(2, 40))
def test_the_period_is_that_of_a_literal_search(motif, length):
    series = (motif * 40)[:length]
    found = [p for p in range(1, length // 2 + 1) if series[p:] == series[:-p]]
    assert exact_period(series) == (found[0] if found else None)


def test_periods_ignore_units_and_sparse_series_stay_quick():
    assert exact_period(579 + 1e-6 * np.cos(2 * np.pi * 3 * TIME / 1024)) == 1024
    assert exact_period(np.arange(300_000) % 100_003 == 5) == 100_003


@pytest.mark.parametrize("window", ["smooth", "hann"])
def test_the_spectrum_integrates_to_the_variance(window):
    spectrum = power_spectrum(5 + 3 * np.cos(0.9 * TIME), segments=3, window=window)
    assert np.trapezoid(spectrum.power, spectrum.frequencies) == pytest.approx(4.5, rel=1e-6)
    assert spectrum.peak == pytest.approx(0.9, abs=2e-3)
    assert spectrum.plot(Figure().subplots()).get_ylabel() == "power"


def test_the_empty_bin_at_zero_does_not_stretch_the_spectrum_figure():
    spectrum = power_spectrum(np.random.default_rng(0).normal(size=4096), segments=16)
    low, high = spectrum.plot(Figure().subplots()).get_ylim()
    assert high / low < 100
