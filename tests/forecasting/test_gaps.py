"""A gap in the last window is filled by the model's own prediction, with its uncertainty."""

import numpy as np
import pytest
from scipy.linalg import toeplitz
from scipy.signal import lfilter

import sgen_theory as sg
from sgen_theory.model.uncertainty import Draws, Uncertainty
from tests.support import literal_path

NAN = np.nan


def test_a_gap_adds_its_variance_to_the_forecast():
    model = sg.linear([0.2, 0.7], noise=sg.Gaussian(1))
    ahead = sg.forecast(model, 1, [1, 2, NAN, 3], paths=200_000)
    expected = 0.2 * 3 + 0.7 * (0.2 * 2 + 0.7 * 1)
    assert ahead.path[0] == pytest.approx(expected)
    half_width = 1.96 * np.hypot(1, 0.7)
    ends = [expected - half_width, expected + half_width]
    assert [ahead.lower[0], ahead.upper[0]] == pytest.approx(ends, abs=0.03)
    assert "gap at index 2" in ahead.notes[-1]


def test_gaps_at_the_end_are_steps_of_the_forecast():
    model = sg.perceptron([0.9, -0.4], noise=sg.Gaussian(0.2), transform=sg.BoxCox(0))
    late = sg.forecast(model, 2, [2, 3, NAN, NAN, NAN], paths=100_000)
    early = sg.forecast(model, 5, [2, 3], paths=100_000)
    assert late.path == pytest.approx(early.path[3:])
    assert late.upper == pytest.approx(early.upper[3:], rel=0.01)


@pytest.mark.parametrize("seed", range(10))
def test_any_pattern_of_gaps_is_filled_as_a_literal_loop_would(seed):
    rng = np.random.default_rng(seed)
    weights, history = rng.normal(size=4), rng.normal(size=30)
    history[4:][rng.random(26) < 0.4] = NAN

    def step(lagged):
        return np.tanh(weights @ lagged)

    filled = list(history[:4])
    for value in history[4:]:
        filled.append(step(filled[:-5:-1]) if np.isnan(value) else value)
    found = sg.simulate(sg.perceptron(weights), 3, history)
    assert found == pytest.approx(literal_path(step, filled[-4:], 3))


def test_a_random_walk_after_a_holiday():
    values = 100 + np.cumsum(np.random.default_rng(0).normal(size=300))
    values[-2] = NAN
    model = sg.fit(values, lags=2, hidden=0)
    ahead = sg.forecast(model, 1)
    assert "index 298 is in the last window, and filled" in dict(model.notes)["gaps"]
    assert [ahead.lower[0], ahead.upper[0]] == pytest.approx(values[-1] + np.r_[-2, 2], abs=0.5)


def test_a_late_gap_costs_no_season_and_the_model_is_an_ordinary_one(tmp_path):
    series = sg.dataset("airpassengers")
    whole, model = sg.fit(series), sg.fit(series.drop(series.index[-3]))
    assert sg.forecast(model, 12).mean == pytest.approx(sg.forecast(whole, 12).mean, rel=0.03)
    assert "1960-10-01" in sg.forecast(model, 1).notes[-1]
    sg.save(model, tmp_path / "model.json")
    assert sg.load(tmp_path / "model.json") == model
    assert np.isnan(model.history[-3])
    filled = model.replace(uncertainty=None)
    assert sg.simulate(model, 3) == pytest.approx(sg.forecast(filled, 3).path)


def test_a_fit_draws_its_gaps_given_the_later_values_too():
    weights, history = np.array([1.2, -0.9, 0.4, 0.2]), np.array([1, 2, 0, 1, NAN, NAN, 5, NAN, 2])
    draws = Draws(None, sg.Gaussian(1), [weights], [0], [1], [0])
    model = sg.linear(weights, noise=sg.Gaussian(1)).replace(uncertainty=Uncertainty((draws,)))
    ahead = sg.forecast(model, 1, history, paths=200_000, nonnegative=False)
    errors = toeplitz(np.r_[1, -weights, np.zeros(5)], np.eye(10)[0])[4:]
    values = np.r_[history, NAN]
    unknown = errors[:, np.isnan(values)]
    covariance = np.linalg.inv(unknown.T @ unknown)
    mean = -(covariance @ unknown.T @ errors @ np.nan_to_num(values))[-1]
    assert ahead.path[0] == pytest.approx(mean)
    ends = mean + 1.96 * covariance[-1, -1] ** 0.5 * np.array([-1, 1])
    assert [ahead.lower[0], ahead.upper[0]] == pytest.approx(ends, abs=0.03)


@pytest.mark.parametrize("missing", [np.s_[:80:2], np.s_[40::2], np.s_[::2]], ids=str)
@pytest.mark.parametrize("seed", range(3))
def test_every_other_value_may_be_missing(seed, missing):
    values = lfilter([1], [1, -1.6, 0.9], np.random.default_rng(seed).normal(size=120))
    expected, values[missing] = 1.6 * values[-1] - 0.9 * values[-2], NAN
    ahead = sg.forecast(sg.fit(values, hidden=0), 1, paths=400)
    assert -25 < ahead.lower[0] < expected < ahead.upper[0] < 25
    assert ahead.lower[0] < ahead.path[0] < ahead.upper[0]


def test_a_walk_needs_no_two_values_in_a_row():
    values = 5 * np.arange(200) + np.random.default_rng(0).normal(size=200).cumsum()
    values[::2] = NAN
    ahead = sg.forecast(sg.fit(values), 1)
    assert [ahead.lower[0], ahead.upper[0]] == pytest.approx(values[-1] + np.r_[3, 7], abs=0.5)


def test_the_analysis_starts_from_the_filled_window():
    model = sg.perceptron([0, 2], history=[-1, -1, NAN, -1])
    assert sg.analyze(model, starts=2).long_run.value == pytest.approx(-0.957504, abs=1e-5)


def test_a_constant_series_may_end_in_a_gap():
    assert sg.forecast(sg.fit([7.0] * 20 + [NAN]), 2).mean.tolist() == [7, 7]


def test_without_a_complete_window_nothing_can_be_predicted():
    with pytest.raises(sg.SgenError, match="no 2 values in a row"):
        sg.forecast(sg.linear([0.5, 0.2]), 1, [1, NAN, 2, NAN, 3])
    values = np.where(np.arange(200) % 5, np.random.default_rng(0).normal(size=200), NAN)
    with pytest.raises(sg.SgenError, match="at most 4 values in a row"):
        sg.fit(values, lags=[1, 6])


def test_scattered_gaps_do_not_cost_a_long_season():
    times, rng = np.arange(560), np.random.default_rng(0)
    clean = 10 * np.sin(2 * np.pi * times / 120) + np.resize([2, -1, 0, -1], 560)
    values = np.where(rng.random(560) < 0.1, NAN, clean + rng.normal(size=560))[:500]
    model = sg.fit(values, (4, 120), hidden=0)
    ahead = sg.forecast(model, 60, paths=1000)
    assert np.abs(np.array([ahead.mean, sg.simulate(model, 60)]) - clean[500:]).max() < 2
    assert "by interpolation before" in repr(ahead)
