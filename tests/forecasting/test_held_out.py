"""Errors that are called held-out come from rows that no weight was fitted on."""

import numpy as np
import pytest

import sgen_theory as sg
from sgen_theory.forecasting.ridge import ridge
from sgen_theory.forecasting.training import Problem, initial, train
from sgen_theory.forecasting.validation import cross_validated
from studies import forecast_coverage as study

WHITE = np.random.default_rng(0).normal(size=100)


def test_a_large_network_on_white_noise_forecasts_white_noise():
    ahead = sg.forecast(sg.fit(WHITE, lags=12, hidden=7), 1)
    assert [ahead.lower[0], ahead.upper[0]] == pytest.approx([-2, 2], abs=0.5)


@pytest.mark.parametrize(
    "options",
    [
        {"lags": 12, "hidden": 7, "penalty": 0.001},
        {"lags": 6, "hidden": 3, "differences": 1},
        {"hidden": 20},
        {"lags": 45, "hidden": 0},
    ],
    ids=str,
)
def test_no_option_claims_to_predict_white_noise(options):
    assert sg.fit(WHITE, **options).noise.std > 0.85


def test_a_network_that_knows_its_rows_by_heart_gets_no_credit():
    rng = np.random.default_rng(0)
    inputs = np.c_[rng.normal(size=(40, 8)), np.ones(40)]
    problem = Problem(inputs, inputs, rng.normal(size=40))
    network = train(initial(problem, 6, 0.03, rng), problem, 200)
    assert network.variance(problem) < 1e-6
    assert cross_validated(network, problem, rng).std() > problem.target.std()


def test_leave_one_out_holds_for_a_row_that_decides_a_weight_alone():
    design, target = WHITE[:40].reshape(20, 2).copy(), WHITE[40:60]
    design[0, 0] = 1000
    expected = target[0] - design[0] @ np.linalg.lstsq(design[1:], target[1:])[0]
    found = ridge(design, target, np.zeros((1, 2))).held_out[0, 0]
    assert found == pytest.approx(expected, rel=1e-4)


def test_a_bias_in_the_errors_widens_the_interval():
    trend = np.arange(100.0) + 0.05 * WHITE
    ahead = sg.forecast(sg.fit(trend, lags=[7], differences=1, drift=False, hidden=0), 1)
    assert ahead.lower[0] < 100 < ahead.upper[0]


def test_intervals_cover_with_hidden_units_set_by_hand():
    assert study.on_white_noise(hidden=7, lags=12) >= 0.88
    real = study.on_real_series(hidden=7, lags=12)
    assert np.concatenate(list(real.values())).mean() >= 0.88


def test_a_high_level_gets_the_paths_that_it_needs():
    ahead = sg.forecast(sg.linear([0], noise=sg.Gaussian(1)), 1, [0], level=0.99999)
    assert ahead.upper[0] == pytest.approx(4.417, abs=0.15)


def test_a_mean_that_does_not_exist_is_not_recommended():
    model = sg.linear([0.5], noise=sg.StudentT(5, 0.1), transform=sg.BoxCox(0), history=[1])
    assert "mean infinite" in sg.forecast(model, 1).notes[-1]


def test_units_set_by_hand_do_not_cost_a_growing_series_its_trend():
    series = sg.dataset("airpassengers")
    ahead = sg.forecast(sg.fit(series[:132], hidden=1), 12, paths=500)
    truth, last_year = series.to_numpy()[132:], series.to_numpy()[120:132]
    assert np.abs(ahead.mean - truth).mean() < np.abs(last_year - truth).mean()
