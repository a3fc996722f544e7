import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter
from threadpoolctl import threadpool_info

import sgen_theory as sg
from studies import forecast_accuracy as study


def autoregression(weights, count, seed=0):
    noise = np.random.default_rng(seed).standard_normal(count + 100)
    return lfilter([1], [1, *(-np.array(weights))], noise)[100:]


def seasonal(count, period=12, seed=0):
    rng = np.random.default_rng(seed)
    walk = np.cumsum(rng.normal(0.2, 0.5, count))
    return 50 + walk + np.resize(rng.normal(0, 5, period), count) + rng.normal(0, 0.3, count)


def test_real_series_beat_nnetar_and_the_linear_model():
    (nnetar, linear), coverage = study.real_series(study.SERIES, paths=400)
    assert nnetar[0] <= 0.70
    assert max(nnetar[1], *linear) < 1
    assert 0.92 <= coverage <= 0.98


@pytest.mark.parametrize("name", study.PROCESSES)
def test_non_linear_processes_are_learnt_to_their_noise(name):
    ratio, model = study.process_ratio(name, seed=0)
    assert ratio < 1.15
    assert model.noise.std == pytest.approx(study.PROCESSES[name][1], rel=0.15)
    assert sg.stationarity(model).verdict == "stationary"


def test_a_linear_process_gets_no_network_and_its_own_weights():
    model = sg.fit(autoregression([1.1, -0.5], 2000) + 3)
    assert dict(model.notes)["network"].startswith("none")
    assert model.shortcut_values[:2] == pytest.approx([1.1, -0.5], abs=0.06)
    assert model.noise.std == pytest.approx(1, rel=0.05)
    assert model.noise.mean == pytest.approx(0, abs=1e-12)


def test_long_run_interval_from_sixty_points():
    fits = (sg.fit(autoregression([0.6], 60, seed)) for seed in range(15))
    ahead = [sg.forecast(model, 40, paths=2000) for model in fits]
    assert np.median([(f.upper[-1] - f.lower[-1]) / 2 for f in ahead]) == pytest.approx(
        2.45, rel=0.2
    )


@pytest.mark.parametrize("order", [1, 2])
def test_unit_roots_are_exact(order):
    values = autoregression([0.3], 400)
    for _ in range(order):
        values = np.cumsum(values)
    model = sg.fit(values)
    assert sum(model.shortcut.fractions) == 1
    assert sg.stationarity(model).integration_order == order


SHAPES = {
    "explosive": 1.04 ** np.arange(150.0) - 3 + autoregression([0], 150),
    "exploding oscillation": autoregression([1.0, -1.05], 100),
    "ramp": np.arange(50.0),
    "parabola": np.arange(50.0) ** 2 - 9,
    "sine": np.sin(np.arange(200.0) / 3),
    "alternating": np.resize([1.0, -1.0], 40),
    "exact season": np.resize([3.0, 1, 4, 1, 5, 9, 2], 70),
    "one spike": np.eye(40)[20],
    "one step": np.repeat([0.0, 1.0], 30),
    "sparse counts": np.random.default_rng(0).poisson(0.3, 120).astype(float),
    "heavy tails": np.random.default_rng(0).standard_cauchy(200),
    "ten values": autoregression([0], 10),
    "seasonal": seasonal(120),
}


@pytest.mark.parametrize("values", SHAPES.values(), ids=SHAPES)
def test_a_default_fit_is_stationary_or_integrated(values):
    model = sg.fit(values)
    assert sg.stationarity(model).integration_order in (0, 1, 2)
    ahead = sg.forecast(model, 20, paths=200)
    assert np.isfinite([ahead.path, ahead.mean, ahead.lower, ahead.upper]).all()


@pytest.mark.parametrize("shape", ["ramp", "parabola", "sine", "alternating", "exact season"])
def test_exact_patterns_are_continued(shape):
    values = SHAPES[shape]
    ahead = sg.forecast(sg.fit(values[:-5]), 5, paths=200)
    assert ahead.mean == pytest.approx(values[-5:], abs=0.01 * values.std())


@pytest.mark.parametrize("factor", [1e-12, 1e3, 3e40])
@pytest.mark.parametrize("name", ["lynx", "airpassengers", "network"])
def test_units_do_not_matter(name, factor):
    is_network = name == "network"
    values = (
        study.draw("tanh", 150, np.random.default_rng(0))[0] if is_network else sg.dataset(name)
    )
    model, scaled = sg.fit(values), sg.fit(factor * values)
    assert (len(model.layers) == 2) == is_network
    expected, found = (sg.forecast(m, 5, paths=100) for m in (model, scaled))
    assert found.upper / factor == pytest.approx(expected.upper, rel=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {"lags": [1, 3], "hidden": 2, "transform": "log"},
        {"lags": 2, "hidden": 1, "differences": 2, "transform": 0.5},
        {"lags": 2, "hidden": 2, "differences": 1, "seasonal_differences": 1},
        {"hidden": 2, "differences": 1, "penalty": 1},
        {"hidden": 0},
    ],
    ids=str,
)
def test_the_model_makes_the_errors_that_its_noise_claims(options):
    values = 1000 * seasonal(400)
    model = sg.fit(values, 12, **options)
    scaled = model.transform.forward(values) if model.transform else values
    windows = np.lib.stride_tricks.sliding_window_view(scaled[:-1], model.lags)[:, ::-1]
    errors = scaled[model.lags :] - model.evaluate(windows)
    # Held-out errors are the larger, most of all where a trend takes them beyond the other rows.
    held_out = model.noise.residuals
    assert np.sqrt(np.mean(errors**2)) < 1.05 * held_out.std()
    assert np.corrcoef(errors[-300:], held_out[-300:])[0, 1] > 0.9
    assert (model.layers[0].units if len(model.layers) == 2 else 0) == options["hidden"]


def test_a_fit_is_saved_and_repeated_exactly(tmp_path):
    model = sg.fit(sg.dataset("airpassengers"), hidden=1)
    sg.save(model, tmp_path / "model.json")
    assert sg.load(tmp_path / "model.json") == model == pickle.loads(pickle.dumps(model))
    assert sg.fit(sg.dataset("airpassengers"), hidden=1) == model


def test_the_season_comes_from_the_dates_or_from_the_series():
    values = seasonal(140, period=7)
    dated = pd.Series(values, pd.date_range("2024-01-01", periods=140))
    assert dict(sg.fit(dated).notes)["season"] == "7 steps (from the dates)"
    assert dict(sg.fit(list(values)).notes)["season"] == "7 steps (found in the series)"
    assert dict(sg.fit(autoregression([0.5], 140)).notes)["season"] == "none"


def test_a_gap_drops_three_rows_and_keeps_the_alignment():
    values = np.sin(np.arange(30.0))
    values[10] = np.nan
    model = sg.fit(values, lags=2)
    assert "index 10; 3 rows dropped" in dict(model.notes)["gaps"]
    assert len(model.noise.residuals) == 30 - 2 - 3
    assert model.shortcut_values == pytest.approx([2 * np.cos(1), -1], abs=1e-3)


def test_skipped_dates_are_gaps_and_the_index_sets_the_order():
    series = pd.Series(seasonal(100), pd.date_range("2020-01-01", periods=100, freq="MS"))
    model = sg.fit(series.drop(series.index[30])[::-1].astype("Float64"))
    np.testing.assert_array_equal(model.history, np.where(np.arange(100) == 30, np.nan, series))


def test_many_gaps():
    values = autoregression([0.8], 600)
    values[:-5][np.random.default_rng(1).random(595) < 0.3] = np.nan
    model = sg.fit(values)
    assert model.shortcut_values.sum() == pytest.approx(0.8, abs=0.1)


@pytest.mark.parametrize("value", [7.5, 0.0])
def test_a_constant_series(value):
    ahead = sg.forecast(sg.fit([value] * 40), 3)
    assert [*ahead.mean, *ahead.lower, *ahead.upper] == [value] * 9


def test_chosen_lags_are_the_only_inputs():
    model = sg.fit(seasonal(150), lags=[12, 24], hidden=2)
    used = np.abs(model.layers[0].matrix).sum(axis=0) + np.abs(model.shortcut_values)
    assert (model.lags, np.flatnonzero(used).tolist()) == (24, [11, 23])


NOISE = autoregression([0], 40)


@pytest.mark.parametrize(
    ("series", "options", "message"),
    [
        ([], {}, "too short"),
        ([1, 2, 3], {}, "too short"),
        ([np.nan] * 40, {}, "0 values and 40 gaps"),
        ([1.0, np.nan] * 20 + [2.0], {"lags": 1}, "too few rows"),
        ([*NOISE, np.inf], {}, "inf at index 40"),
        (["a"] * 40, {}, "real numbers"),
        ("lynx.csv", {}, "read_series"),
        (np.ones((40, 2)), {}, "one sequence"),
        (pd.DataFrame({"a": NOISE, "b": NOISE}), {}, "pass one of them"),
        (pd.Series(NOISE, pd.to_datetime(["2020-01-01"] * 40)), {}, "both the values"),
        (pd.date_range("2020", periods=40), {}, "holds times"),
        (1e200 * NOISE, {}, "rescale"),
        (NOISE, {"lags": [0, 1]}, "at least 1"),
        (NOISE, {"lags": []}, "empty"),
        (NOISE, {"lags": [2, 2]}, "repeated"),
        (NOISE, {"lags": 30}, "too few rows"),
        (NOISE, {"lags": 50}, "too short"),
        (NOISE, {"period": 0}, "period"),
        (NOISE, {"transform": "log"}, "positive"),
        (NOISE, {"transform": "cube"}, "none, log, sqrt"),
        (NOISE, {"seasonal_differences": 1}, "give period"),
        (NOISE, {"hidden": 1e9}, "limit"),
        (NOISE, {"penalty": -1}, "penalty"),
        (NOISE, {"drift": True, "differences": 0}, "drift"),
        (NOISE, {"drift": np.ones(2)}, "drift"),
    ],
)
def test_bad_input(series, options, message):
    with pytest.raises(sg.SgenError, match=message):
        sg.fit(series, **options)


@settings(max_examples=25)
@given(
    st.lists(st.sampled_from([0, 1, 1, 2, -5, 1e9, 1e-9, np.nan]), min_size=10, max_size=45),
    st.sampled_from([None, 2, 12]),
)
def test_any_series_ends_in_a_forecast_or_a_message(values, period):
    try:
        ahead = sg.forecast(sg.fit(values, period), 3, paths=20)
    except sg.SgenError:
        return
    assert (ahead.lower <= ahead.upper).all()


def test_concurrent_fits_agree_and_leave_blas_as_it_was():
    values = study.draw("tanh", 100, np.random.default_rng(0))[0]
    alone, before = sg.fit(values), threadpool_info()
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(sg.fit, [values] * 3)) == [alone] * 3
    assert threadpool_info() == before


def test_a_quick_return_to_the_mean_is_seldom_taken_for_a_unit_root():
    """Of seeds 0 to 499, these are the draws that held-out errors alone take as integrated."""
    seeds = [7, 12, 35, 72, 99, 145, 312, 342, 360, 386, 405, 445, 452, 455, 476]
    draws = (np.random.default_rng(seed).standard_normal(60) for seed in seeds)
    fits = (sg.fit(lfilter([1], [1, -0.6], noise), 1, hidden=0) for noise in draws)
    assert sum(sg.stationarity(model).integration_order for model in fits) <= 3


def test_a_wild_value_is_named_and_the_mean_is_not_recommended():
    series = 20 + autoregression([0.6], 200)
    assert "outlier" not in dict(sg.fit(series).notes)
    series[100] = 9999
    model = sg.fit(series)
    assert "9999 at index 100" in dict(model.notes)["outlier"]
    assert "the median is more typical" in sg.forecast(model, 3).notes[1]


def test_a_transform_that_loses_the_data_is_refused():
    with pytest.raises(sg.SgenError, match="cannot tell values"):
        sg.fit(1e9 * (20 + autoregression([0.6], 50)), transform=-2)


def test_no_drift_is_kept_or_the_notes_say_why_not():
    rng, steps = np.random.default_rng(0), [0.3]
    for _ in range(400):
        steps.append(3.9 * steps[-1] * (1 - steps[-1]))
    series = np.cumsum(steps + rng.normal(0, 0.005, len(steps)))
    options = {"differences": 1, "transform": "none", "period": 1}
    assert not sg.fit(series, **options).is_linear
    level = sg.fit(series, drift=False, **options)
    assert sg.long_run(level).kind == "fixed_point"
    assert "would bring a drift" in dict(level.notes)["network"]
    notes = dict(sg.fit(series, drift=False, hidden=2, **options).notes)
    assert "drift of their own" in notes["differencing"]


def test_a_season_of_one_beside_another_changes_nothing():
    series = np.tile([1, 5, 2, 8, 3, 4], 10) + np.random.default_rng(0).normal(0, 0.1, 60)
    both, one = (sg.backtest(series, period=period, hidden=0) for period in ((1, 6), 6))
    assert str(both) == str(one)
