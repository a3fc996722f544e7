"""Models known only by their values, against the same function fed back by a literal loop."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.ensemble import GradientBoostingRegressor

import sgen_theory as sg

LYNX = np.log(np.asarray(sg.dataset("lynx")))


def fed_back(predict, history, lags, steps):
    values = list(history)
    for _ in range(steps):
        values.append(float(predict(np.array([values[-lags:]]))[0]))
    return np.array(values[len(history) :])


def henon(x):
    return 1 - 1.4 * x[:, 1] ** 2 + 0.3 * x[:, 0]


def boosted(series, lags, seed=0):
    trees = GradientBoostingRegressor(n_estimators=30, random_state=seed, subsample=0.8)
    return trees.fit(sliding_window_view(series[:-1], lags), series[lags:])


def test_a_path_is_the_function_fed_back():
    model = sg.from_function(henon, 2, "oldest_first", [0.1, 0.2])
    assert np.array_equal(sg.simulate(model, 300), fed_back(henon, [0.1, 0.2], 2, 300))


def test_lags_scaling_differences_and_logs():
    options = {"center": 0.1, "scale": 2, "differences": 1, "transform": "log", "insist": True}
    data = np.exp(LYNX)
    model = sg.from_function(
        lambda x: np.sin(x[:, 0]) / 4 - x[:, 1] / 3, [1, 3], "newest_first", data, **options
    )
    logs = list(LYNX)
    for _ in range(9):
        steps = (np.diff(logs) - 0.1) / 2
        logs.append(logs[-1] + 0.1 + 2 * (np.sin(steps[-1]) / 4 - steps[-3] / 3))
    assert sg.simulate(model, 9) == pytest.approx(np.exp(logs[-9:]), rel=1e-12)


def test_an_ensemble_makes_one_call_a_step():
    shapes = []

    def predict(x):
        shapes.append(x.shape)
        return 0.6 * x[:, 0]

    model = sg.from_function(predict, 1, history=[0])
    shapes.clear()
    paths = sg.ensemble(model, 35, 5000, noise=sg.Gaussian(1), seed=0, burn_in=2, thin=2)
    assert shapes == [(5000, 1)] * 71
    assert paths[:, -1].var() == pytest.approx(1 / (1 - 0.36), rel=0.08)
    assert np.corrcoef(paths[:, -1], paths[:, -2])[0, 1] == pytest.approx(0.36, abs=0.05)


@pytest.mark.parametrize("seed", range(4))
def test_boosted_trees_end_where_their_own_forecasts_do(seed):
    trees = boosted(LYNX, 4, seed)
    model = sg.from_function(trees.predict, 4, "oldest_first", LYNX, "residuals")
    run, own = sg.long_run(model), fed_back(trees.predict, LYNX, 4, 600)[300:]
    period = next(p for p in range(1, 150) if np.array_equal(own[p:], own[:-p]))
    assert (run.period or 1, run.minimum, run.maximum) == (period, own.min(), own.max())
    assert run.lyapunov == -np.inf and "piecewise constant" in dict(model.notes)["function"]


def test_trees_of_differences_drift():
    series = LYNX + 0.5 * np.arange(len(LYNX))
    trees = boosted(np.diff(series), 2)
    model = sg.from_function(trees.predict, 2, "oldest_first", series, differences=1)
    run = sg.long_run(model, max_steps=4096)
    own = fed_back(trees.predict, np.diff(series), 2, 1500)[100:]
    assert run.kind == "diverges" and run.drift == pytest.approx(own.mean(), abs=0.01)


@pytest.mark.parametrize("precision", [np.float64, np.float32])
def test_exponents_by_differences(precision):
    model = sg.from_function(lambda x: henon(x.astype(precision)), 2, "oldest_first", [0.1, 0.1])
    found = sg.lyapunov(model, 2, steps=8000, seed=0)
    assert found.exponents[0] == pytest.approx(0.419, abs=4 * found.errors[0])
    assert found.exponents.sum() == pytest.approx(np.log(0.3), abs=2e-3)

    def resting(x):
        return np.tanh(x.astype(precision) @ np.array([0.5, 0.2], precision) + precision(0.1))

    run = sg.long_run(sg.from_function(resting, 2, "newest_first", [0.1, 0.2]))
    exact = sg.long_run(sg.perceptron([0.5, 0.2], bias=0.1, history=[0.1, 0.2]))
    assert abs(run.lyapunov - exact.lyapunov) < 3 * run.errors[0] < 0.01


def test_a_unit_root_is_not_taken_for_an_attractor():
    model = sg.from_function(lambda x: x.mean(axis=1), 3, "oldest_first", [1, 5, 2])
    assert "Nothing pulls them back" in sg.analyze(model, starts=2).verdict


def test_chaos_in_float32_is_no_cycle():
    def logistic(x):
        return np.float32(3.9) * x[:, 0].astype("f") * (1 - x[:, 0].astype("f"))

    model = sg.from_function(logistic, 1, history=[0.3])
    assert sg.long_run(model, max_steps=20_480).kind == "chaotic"


@pytest.mark.parametrize("precision", [np.float64, np.float32])
def test_divergence(precision):
    model = sg.from_function(lambda x: 1.5 * x[:, 0].astype(precision), 1, history=[1])
    assert sg.long_run(model).growth_factor == pytest.approx(1.5, rel=1e-6)
    with pytest.raises(sg.Diverged):
        sg.ensemble(model, 2000, 3, noise=sg.Gaussian(0.01), seed=0)


def test_the_report_says_what_needs_more(tmp_path):
    model = sg.from_function(boosted(LYNX, 4).predict, 4, "oldest_first", LYNX, "residuals")
    analysis = sg.analyze(model, starts=4)
    assert analysis.starts == 4 and analysis.stationarity is None
    assert "only by its values" in dict(analysis.undecided)["fixed_points"]
    assert "What needs more than values" in repr(analysis) and "There is none" not in repr(analysis)
    analysis.to_html(tmp_path / "report.html")
    assert analysis.to_dict()["long_run"]["steps"] >= 4096


@pytest.mark.parametrize(
    "call",
    [
        *(sg.fixed_points, sg.onset, sg.orbit, sg.stationarity, sg.normal_form, sg.stabilize),
        *(sg.bifurcation_diagram, sg.characteristic_equation, sg.derive),
        lambda model: sg.passage_time(model, sg.Gaussian(1)),
        lambda model: sg.simulate_passage_time(model, sg.Gaussian(1)),
        lambda model: sg.save(model, "never.json"),
    ],
)
def test_what_needs_more_than_values_says_so(call):
    with pytest.raises(sg.SgenError, match="only by its values"):
        call(sg.from_function(henon, 2, "oldest_first"))


@pytest.mark.parametrize(
    ("predict", "cause"),
    [
        (lambda x: x, r"shape \(64, 2\)"),
        (lambda x: x.mean(), r"shape \(\)"),
        (lambda x: x.mean(axis=0), r"shape \(2,\)"),
        (lambda x: None, "real numbers, not None"),
        (lambda x: x[:, 0] * np.nan, "returned nan"),
        (lambda x: x[:, 5], "IndexError"),
        (lambda x: x[:, 0] - x[:, 0].mean(), "that row alone"),
        (lambda x: np.random.default_rng().normal(size=len(x)), "that row alone"),
        (GradientBoostingRegressor(), r"estimator\.predict"),
    ],
)
def test_a_faulty_function_is_refused(predict, cause):
    with pytest.raises(sg.SgenError, match=cause):
        sg.from_function(predict, 2, "oldest_first")


def test_a_value_that_is_missing_later_names_its_inputs():
    model = sg.from_function(lambda x: np.sqrt(x[:, 0]) - 2, 1, history=[9])
    with pytest.raises(sg.SgenError, match=r"returned nan for the inputs \[-1\.0\]"):
        sg.simulate(model, 5)


def test_the_order_is_required_and_checked():
    trees = boosted(LYNX, 4)
    with pytest.raises(sg.SgenError, match="order"):
        sg.from_function(trees.predict, 4)
    with pytest.raises(sg.SgenError, match="other order"):
        sg.from_function(trees.predict, 4, "newest_first", LYNX)


def test_a_slow_decay_in_float32_is_not_called_marginal():
    def damped(x):  # its multipliers have the modulus sqrt(0.999)
        x = x.astype(np.float32)
        return np.float32(1.9) * x[:, 0] - np.float32(0.999) * x[:, 1] + 5

    run = sg.long_run(sg.from_function(damped, 2, "newest_first", [50, 51]), max_steps=30_000)
    assert run.kind == "fixed_point"
    assert "marginal" not in run.reason
    assert abs(run.exponents[0] - np.log(0.999) / 2) < 3 * run.errors[0]


def test_trees_of_differences_on_a_cycle_of_steps_drift():
    def steps(x):  # small steps alternate between 1 and -2; a large one stops the path
        return np.select([np.abs(x[:, 0]) > 3, x[:, 0] > 0], [0.0, -2.0], 1.0 * (x[:, 0] < -1))

    model = sg.from_function(steps, 1, history=[0.3, 1.3], differences=1)
    run = sg.long_run(model, max_steps=20_480)
    assert (run.kind, run.drift) == ("diverges", pytest.approx(-0.5))


def far_from_zero(level, widened=False):
    """Return a float32 function that rests at a level, and a history with a spread near 1."""

    def predict(x):
        step = np.tanh((x.astype("f") - np.float32(level)) @ np.array([0.2, 0.5], "f"))
        return step.astype(float) + level if widened else step + np.float32(level)

    return (
        predict,
        2,
        "oldest_first",
        level + 3 * sg.simulate(sg.linear([0.5]), 200, noise=sg.Gaussian(0.3), seed=0),
    )


@pytest.mark.parametrize("widened", [False, True])
def test_float32_far_from_zero_has_slopes_or_is_refused(widened):
    found = sg.lyapunov(sg.from_function(*far_from_zero(1e4, widened)), steps=500, seed=0)
    assert found.exponents[0] == pytest.approx(np.log(max(np.roots([1, -0.5, -0.2]))), abs=0.02)
    with pytest.raises(sg.SgenError, match="float32, which is too coarse"):
        sg.from_function(*far_from_zero(1e6, widened))
    assert sg.from_function(*far_from_zero(1e6, widened), insist=True).lags == 2


def test_a_short_cycle_of_float32_widens_the_error():
    def logistic(x):
        u = x[:, 0].astype("f") - np.float32(900)
        return np.float32(3.9) * u * (1 - u) + np.float32(900)

    exact = sg.delay_map("3.9*x1*(1 - x1)", history=[0.3])
    model = sg.from_function(logistic, 1, history=900 + sg.simulate(exact, 100))
    found = sg.lyapunov(model, steps=2000, seed=0)
    assert abs(found.exponents[0] - sg.lyapunov(exact).exponents[0]) < 2 * found.errors[0] < 0.5
