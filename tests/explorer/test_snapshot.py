import numpy as np
import pytest

import sgen_theory as sg
from sgen_theory.analysis.nearby_point import is_large, nearby_point
from sgen_theory.analysis.snapshot import snapshot
from sgen_theory.model.transform import BoxCox
from sgen_theory.plot.dashboard import Dashboard


def table(look):
    return {name: values for name, *values in look.comparison}


def drawn(look):
    dashboard = Dashboard()
    dashboard.png(look)
    return {
        line.get_label(): line.get_xydata() for ax in dashboard.figure.axes for line in ax.lines
    }


def test_noise_on_a_log_scale_sets_like_beside_like():
    # log x is normal with mean 6 and spread 3, so the mean of x is 90 times its median.
    model = sg.linear([0.6], 2.4).replace(transform=BoxCox(0), history=[400])
    rows = table(snapshot(model, sg.Gaussian(2.4)))
    assert rows["level (median)"] == pytest.approx([np.exp(6)] * 2, rel=0.15)
    assert rows["mean (log scale)"] == pytest.approx([6, 6], rel=0.03)
    assert rows["standard deviation (log scale)"] == pytest.approx([3, 3], rel=0.03)


def test_a_stable_point_is_not_set_beside_the_mean_of_another_attractor():
    look = snapshot(sg.delay_map("-2*tanh(x1**3)", history=[2]), None)
    assert table(look)["fixed point"] == [0, None]
    assert "another attractor" in look.notes[0]


def test_a_wandering_phase_does_not_shrink_the_measured_amplitude():
    model = sg.perceptron([0.5, -1], 1.45)
    quiet, noisy = (table(snapshot(model, noise)) for noise in (None, sg.Gaussian(0.15)))
    name = "amplitude A (one harmonic)"
    assert noisy[name][1] == pytest.approx(quiet[name][1], rel=0.1)


@pytest.mark.parametrize("lags", [3, 40, 150])
def test_unstable_multipliers_are_drawn_apart(lags):
    weights = np.random.default_rng(lags).normal(size=lags) * 3 / np.sqrt(lags)
    roots = np.roots(np.r_[1, -weights])
    lines = drawn(snapshot(sg.perceptron(weights, history=np.zeros(lags)), None))
    for name, side in (("outside", abs(roots) > 1), ("inside", abs(roots) < 1)):
        assert np.sort(np.hypot(*lines[name].T)) == pytest.approx(np.sort(abs(roots[side])))
    assert len(lines["outside"])


def test_the_spectrum_of_white_noise_is_drawn_flat():
    assert np.ptp(drawn(snapshot(sg.linear([0], 5), sg.Gaussian(1)))["spectrum"][:, 1]) < 1.5


@pytest.mark.parametrize("noise", [None, sg.Gaussian(0.01)])
def test_a_trend_and_a_season_on_a_log_scale_are_shown_from_their_start(noise):
    weights = np.zeros(13)
    weights[[0, 11, 12]] = 1, 1, -1  # (1 - B)(1 - B^12), whose end would overflow
    history = np.exp(0.05 * np.arange(13) + np.sin(np.pi * np.arange(13) / 6))
    model = sg.linear(weights).replace(transform=BoxCox(0), history=history)
    look = snapshot(model, noise)
    assert (look.course, len(look.point.on_circle), look.level) == ("drifts", 13, None)
    lines = drawn(look)
    assert lines["series"][:, 1] == pytest.approx(sg.simulate(model, 120, noise=noise, seed=0))


@pytest.mark.parametrize(
    ("weight", "course"), [(0.5, "rests"), (0.9999, "fades"), (1.0001, "diverges"), (3, "diverges")]
)
def test_a_run_that_does_not_keep_moving_is_shown_from_its_start(weight, course):
    look = snapshot(sg.linear([weight], history=[1]), None)
    assert (look.course, look.first_step) == (course, 1)
    assert look.series[:3] == pytest.approx(weight ** np.arange(1, 4))
    assert len(look.point.outside) == (weight > 1)


def test_a_large_networks_estimate_agrees_with_the_proven_fixed_point():
    rng = np.random.default_rng(0)
    hidden, output = rng.normal(size=(64, 100)) / 10, rng.normal(size=64) / 4
    model = sg.two_layer(hidden, output, bias=rng.normal(size=64) / 10)
    assert is_large(model)
    for proven in sg.fixed_points(model):
        point = nearby_point(model, proven.level + np.array([-0.01, 0.02]))
        assert (point.level, point.stable) == (pytest.approx(proven.level), proven.stable)
        assert abs(point.leading) == pytest.approx(abs(proven.leading_multiplier))


def test_no_multipliers_are_estimated_on_a_kink_and_no_fixed_point_on_a_jump():
    def nearby(function):
        model = sg.from_function(lambda x: function(x[:, 0]), 1, order="oldest_first")
        return nearby_point(model, np.array([-1.0, 0.7]))

    kinked = nearby(lambda x: np.where(x > 0, 0.5 * x, -2 * x))
    assert (kinked.level, kinked.leading) == (pytest.approx(0, abs=1e-9), None)
    assert nearby(lambda x: -np.sign(x) / 2).level is None
