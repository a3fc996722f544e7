"""Forecasts from a fit allow for what the data leave open, and for what real series are like."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.stats import norm

import sgen_theory as sg
from sgen_theory.model.uncertainty import Draws, Uncertainty
from studies.simulated_coverage import coverage


def test_a_short_walk_with_drift_is_covered_a_year_ahead():
    rng = np.random.default_rng(0)
    # One draw's coverage has a standard deviation of 0.14, so it takes this many to know the mean.
    shares = [coverage("walk with drift 0.3", 25, rng, hidden=0) for _ in range(600)]
    assert np.mean(shares, axis=0).min() > 0.92


@pytest.mark.parametrize("name", ["0.9 x1", "random walk"])
def test_a_long_series_is_not_covered_too_well(name):
    rng = np.random.default_rng(0)
    shares = np.mean([coverage(name, 1000, rng, hidden=0) for _ in range(5)], axis=0)
    assert shares == pytest.approx([0.95] * 3, abs=0.02)


def test_noise_that_has_plainly_grown_is_covered():
    series = np.random.default_rng(0).normal(size=(12, 230)) * np.repeat([0.1, 1], [200, 30])
    forecasts = [sg.forecast(sg.fit(values, hidden=0), 1) for values in series]
    # Short of 95%: the weights are fitted as if the noise were steady, and overfit the last values.
    assert np.mean([norm.cdf(each.upper) - norm.cdf(each.lower) for each in forecasts]) > 0.85


def test_daily_data_have_a_week_and_a_year():
    days, rng = pd.date_range("2020-01-01", periods=1826), np.random.default_rng(0)
    year = 30 * np.sin(2 * np.pi * np.arange(1826) / 365.25)
    series = pd.Series(100 + year + 10 * (days.day_of_week > 4) + rng.normal(0, 3, 1826), days)
    model = sg.fit(series[:1461], hidden=0)
    ahead, truth = sg.forecast(model, 365, paths=1000), series.to_numpy()[1461:]
    assert np.sqrt(np.mean((ahead.mean - truth) ** 2)) < 4
    assert np.sqrt(np.mean((ahead.path - truth) ** 2)) < 4
    assert "365.25 steps" in dict(model.notes)["season"]


@pytest.mark.parametrize("period", [None, (5, 61.5)], ids=str)
def test_two_seasons_without_dates(period):
    times, rng = np.arange(460), np.random.default_rng(0)
    clean = np.resize([4, -3, 0, 2, -3], 460) + 6 * np.sin(2 * np.pi * times / 61.5)
    model = sg.fit((clean + rng.normal(size=460))[:400], period, hidden=0)
    assert np.abs(sg.forecast(model, 60, paths=1000).mean - clean[400:]).max() < 1.5


def test_counts_are_not_forecast_below_zero():
    counts = np.random.default_rng(0).poisson(2, 100)
    model = sg.fit(counts, transform="none")
    ahead = sg.forecast(model, 5)
    assert ahead.lower.min() == 0 > sg.forecast(model, 5, nonnegative=False).lower.max()
    assert "never negative" in repr(ahead)
    assert sg.forecast(sg.fit(counts - 1), 5).lower.max() < 0


@pytest.mark.parametrize("seed", range(4))
def test_a_walk_of_logarithms_does_not_run_away(seed):
    values = np.exp(np.random.default_rng(seed).normal(0, 0.2, 80).cumsum())
    ahead = sg.forecast(sg.fit(values, hidden=0), 1000, paths=400)
    assert max(ahead.mean.max(), ahead.path.max()) < 30 * values.max()


def test_sure_growth_goes_on_as_far_as_the_history_has_shown_it():
    growth = 1.05 ** np.arange(1040)
    model = sg.fit(growth[:40] * np.exp(np.random.default_rng(0).normal(0, 0.01, 40)))
    ahead = sg.forecast(model, 1000, paths=400)
    assert ahead.mean[:30] == pytest.approx(growth[40:70], rel=0.08)
    assert max(ahead.upper[-1], ahead.path[-1]) < 1000 * growth[40]
    assert ahead.lower[99] < growth[139] < ahead.upper[99]
    assert "growth is damped" in repr(ahead)


def test_a_later_history_need_not_show_every_level():
    logs = lfilter([1], [1, -0.6], np.random.default_rng(0).normal(0, 0.7, 300))
    model = sg.fit(np.exp(logs), lags=1, hidden=0)
    whole = sg.forecast(model, 12)
    for history in (model.history[-1:], np.r_[0, -1, model.history]):
        ahead = sg.forecast(model, 12, history)
        assert ahead.upper == pytest.approx(whole.upper)
        assert "left out" not in repr(ahead)


def test_a_series_that_heads_below_zero_stops_there_unless_allowed():
    values = 50 - np.arange(60) + np.random.default_rng(0).normal(0, 0.5, 60)
    model = sg.fit(values[:48], hidden=0)
    ahead = sg.forecast(model, 12)
    assert ahead.lower[-1] == ahead.mean[-1] == ahead.path[-1] == 0
    assert "nonnegative=False" in repr(ahead)
    free = sg.forecast(model, 12, nonnegative=False)
    assert free.lower[-1] < values[-1] < free.upper[-1] < 0


def with_draws(history, **fields):
    shared = {"transform": None, "noise": sg.Gaussian(1), "unit_roots": [0, 0]}
    uncertainty = Uncertainty((Draws(**shared | fields),))
    return sg.linear([0], noise=sg.Gaussian(1), history=history).replace(uncertainty=uncertainty)


def test_runs_follow_each_draw_as_a_literal_loop_would():
    rng = np.random.default_rng(0)
    shapes = {"shortcuts": (3,), "constants": (), "hidden": (2, 3), "biases": (2,), "outputs": (2,)}
    draws = {name: rng.normal(size=(2, *shape)) for name, shape in shapes.items()}
    history = [0.3, -1, 2, 0.5, np.nan, 1]
    ends = []
    for shortcut, constant, hidden, bias, output in zip(*draws.values(), strict=True):
        values = history[:4]
        for given in [np.nan, 1, *[np.nan] * 5]:
            lags = values[:-4:-1]
            step = shortcut @ lags + constant + output @ np.tanh(hidden @ lags + bias)
            values = [*values, step if np.isnan(given) else given]
        ends.append(values[-5:])
    ahead = sg.forecast(with_draws(history, noise_sizes=[0, 0], **draws), 5, paths=100)
    assert [ahead.lower, ahead.upper] == pytest.approx(np.sort(ends, axis=0))


def test_the_interval_is_that_of_the_mixture():
    model = with_draws([-1.0], shortcuts=[[0], [0]], constants=[0, 1], noise_sizes=[1, 3])
    (upper,) = sg.forecast(model, 1, paths=100_000).upper
    assert (norm.cdf(upper) + norm.cdf(upper, 1, 3)) / 2 == pytest.approx(0.975, abs=0.002)
    alone = sg.forecast(model.replace(uncertainty=None), 1, paths=100_000)
    assert alone.upper[0] == pytest.approx(1.96, abs=0.03)


def test_fits_that_need_a_longer_history_are_named():
    model = with_draws([1.0, -1], shortcuts=np.ones((2, 2)), constants=[0, 0], noise_sizes=[1, 1])
    assert "2 of the 2 plausible fits" in repr(sg.forecast(model, 1, [0.5]))


@pytest.mark.parametrize("period", [1.5, (2, 3, 4), (), "weekly", (7, 5000)], ids=str)
def test_a_wrong_period(period):
    with pytest.raises(sg.SgenError, match="period"):
        sg.fit(np.arange(50.0), period)
