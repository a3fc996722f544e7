"""Passage times from least-action paths, against exact times and plain simulations."""

import json
import math
import pickle
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.stats import norm

import sgen_theory as sg
from sgen_theory.theory.noise.paths import integral, question
from sgen_theory.theory.noise.paths.separatrix import entries_per_switch
from sgen_theory.theory.noise.paths.stepping import driven

DATA = Path(__file__).parents[2] / "data" / "reference" / "passage_paths.json"
CASES = [case for case in json.loads(DATA.read_text())["cases"] if "circle" not in case["name"]]
# The first lag alone matters, so that the integral equation of one lag is the truth.
WELL, PADDED = sg.perceptron([2]), sg.delay_map("tanh(2*x1) + 1e-12*x2")
SKEWED = np.random.default_rng(0).gamma(4, 0.1, 200)


def counted(model, noise, history, beyond, steps):
    paths = sg.ensemble(model, steps, 1500, history, noise, seed=0, on_divergence="keep")
    return beyond(paths).any(axis=1).mean()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_reference_times_are_met(case, tmp_path):
    (tmp_path / "model.json").write_text(json.dumps(case["model"]))
    event = case["event"]
    options = event if isinstance(event, dict) else {"event": event, "target": case["target"]}
    model, noise = sg.load(tmp_path / "model.json"), sg.Gaussian(case["sigma"])
    try:
        found = sg.passage_time(model, noise, start=case["start"], **options)
    except sg.SgenError as error:
        refusal = str(error)
    else:
        allowed = 0.15 + 2 * case["simulated_error"] / case["simulated_steps"]
        assert float(found.steps) == pytest.approx(case["simulated_steps"], rel=allowed)
        assert found.barrier == pytest.approx(case["barrier"], rel=0.01)
        return
    assert not case["in_range"]
    assert "simulate_passage_time" in refusal


@pytest.mark.parametrize(
    "noise",
    [
        sg.Gaussian(0.2),
        sg.Gaussian(0.05),
        sg.Uniform(0.4),
        sg.Resampled(SKEWED - SKEWED.mean(), 0.08),
    ],
    ids=["normal", "weak", "uniform", "skewed"],
)
def test_the_noise_enters_by_its_own_density(noise):
    found, exact = sg.passage_time(PADDED, noise), sg.passage_time(WELL, noise)
    assert (found.method, exact.method) == ("least-action path", "exact integral equation")
    assert float(found.steps / exact.steps) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("level", [0.3, -0.5])
def test_levels_before_and_past_a_saddle(level):
    found, exact = (sg.passage_time(m, sg.Gaussian(0.12), level=level) for m in (PADDED, WELL))
    assert float(found.steps / exact.steps) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(("sigma", "level"), [(0.12, 1.45), (0.02, 1.04)])
def test_a_rare_but_long_stay_at_another_attractor_is_refused(sigma, level):
    # The wells are alike, so the mean spends half of its time in the other one.
    with pytest.raises(sg.SgenError, match=r"-0\.957.*stay there"):
        sg.passage_time(PADDED, sg.Gaussian(sigma), level=level)


def test_a_rare_and_short_stay_at_another_attractor_does_not_matter():
    models = sg.delay_map("tanh(2*x1 + 0.3) + 1e-12*x2"), sg.delay_map("tanh(2*x1 + 0.3)")
    found, exact = (
        sg.passage_time(m, sg.Gaussian(0.12), start=[1] * m.lags, level=1.45) for m in models
    )
    assert float(found.steps / exact.steps) == pytest.approx(1, abs=0.1)


def test_strong_noise_is_given_time_to_fill_the_well():
    # The noise moves the mean from -1.7 to -0.4, and slows the relaxation fivefold. A literal
    # loop took 4,380 steps on average over 1,500 passages.
    model = sg.load(DATA.with_name("slow_well.json"))
    assert float(sg.passage_time(model, sg.Gaussian(2.23812)).steps) == pytest.approx(
        4380, rel=0.15
    )


def test_linear_levels_are_exact():
    white = sg.passage_time(sg.linear([0, 0]), sg.Gaussian(2), level=-10)
    assert float(white.steps) == pytest.approx(1 / norm.sf(5), rel=1e-3)
    found, exact = (
        sg.passage_time(sg.linear(w), sg.Gaussian(1), level=10) for w in ([0.9, 0], [0.9])
    )
    assert float(found.steps / exact.steps) == pytest.approx(1, abs=0.02)
    assert found.path[-4:] == pytest.approx(10 * 0.9 ** np.arange(4)[::-1], rel=1e-3)


def test_a_linear_level_at_two_lags_is_that_of_the_interleaved_series():
    # x[t] = 0.8 x[t-2] + noise is two independent series of one lag, each at half of the pace.
    found, exact = (
        sg.passage_time(sg.linear(w), sg.Gaussian(1), level=8) for w in ([0, 0.8], [0.8])
    )
    assert float(found.steps / exact.steps) == pytest.approx(1, abs=0.015)


def test_a_level_is_in_the_units_of_the_data():
    plain, noise = sg.linear([0.5, 0.2]), sg.Gaussian(0.1)
    found = sg.passage_time(plain.replace(transform=sg.BoxCox(0)), noise, level=0.6)
    same = sg.passage_time(plain, noise, level=math.log(0.6))
    assert float(found.steps / same.steps) == pytest.approx(1)
    assert (found.target, found.path[-1]) == ("x < 0.6", pytest.approx(0.6))


@pytest.mark.parametrize(
    ("formula", "sigma", "options", "beyond"),
    [
        ("0.4*x1 + 0.2*x2 + x1*x2", 0.055, {}, lambda x: ~(abs(x) < 100)),
        ("-tanh(2*x1) + 0.1*x2", 0.12, {"level": 1.5}, lambda x: x > 1.5),
    ],
    ids=["to infinity", "a level from a cycle"],
)
def test_the_chance_within_a_span_is_that_of_an_ensemble(formula, sigma, options, beyond):
    model, noise, start = sg.delay_map(formula), sg.Gaussian(sigma), [0, 0.01]
    found = sg.passage_time(model, noise, start=start, **options)
    steps = int(found.steps / 2)
    assert found.chance(steps) == pytest.approx(
        counted(model, noise, start, beyond, steps), abs=0.05
    )


def test_entries_fall_from_two_for_a_flow():
    found = [entries_per_switch(math.log(mu)) for mu in (1, 1.1, 2, 10)]
    assert found == pytest.approx([2, 1.666, 1.334, 1.143], abs=0.02)


def test_every_method_has_a_path_and_a_figure():
    for model in (WELL, PADDED):
        found = sg.passage_time(model, sg.Gaussian(0.2))
        assert pickle.loads(pickle.dumps(found)) == found
        assert found.path[[0, -1]] == pytest.approx([0.9575, -0.9575], abs=0.05)
        assert found.plot(Figure().subplots()).lines
        with pytest.raises(sg.SgenError, match="itself takes"):
            found.chance(2)


@pytest.mark.parametrize(
    ("model", "noise", "options", "words"),
    [
        (PADDED, sg.StudentT(5, 0.2), {}, "heavy tails.*simulate_passage_time"),
        (PADDED, sg.Gaussian(1), {}, "drowns.*simulate_passage_time"),
        (PADDED, sg.Uniform(0.1), {}, "simulate_passage_time"),
        (PADDED, sg.Gaussian(0.2), {"level": 2.5}, "first carry.*simulate_passage_time"),
        (PADDED, sg.Gaussian(0.2), {"level": 2, "target": [-1, -1]}, "event of its own"),
        (sg.delay_map("2.1*x1*(1 - x2)"), sg.Gaussian(0.01), {"level": 1}, "aperiodic"),
        (sg.perceptron([-2, 0]), sg.Gaussian(0.1), {"level": 0}, "lies within"),
        (sg.linear([0.5, 0.2]), sg.Gaussian(0.1), {}, "only attractor"),
    ],
)
def test_refusals_name_their_cause(model, noise, options, words):
    with pytest.raises(sg.SgenError, match=words):
        sg.passage_time(model, noise, **options)


def test_a_large_bias_inside_the_network_does_not_drown_in_rounding():
    # The same well as before, but in float32 the hidden unit would move in steps of 1.
    model = sg.network([sg.layer([[1, 0]], [1e7]), sg.layer([[2]], [-2e7], "tanh")])
    found, exact = (sg.passage_time(m, sg.Gaussian(0.2)) for m in (model, WELL))
    assert float(found.steps / exact.steps) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("precision", [np.float64, np.float32])
def test_driven_paths_are_those_of_a_literal_loop(precision):
    model = sg.delay_map("tanh(x1 - x3/2) + x2*x1/9 + exp(-x3**2)/3 - 0.2")
    kicks = np.random.default_rng(0).normal(0, 0.2, (30, 4))
    literal = np.vstack([np.full((3, 4), 0.1), kicks])
    for t in range(3, 33):
        literal[t] += model.evaluate(literal[t - 3 : t][::-1].T)
    paths = driven(model, np.full(3, 0.1), kicks.astype(precision))
    assert paths.dtype == precision
    assert paths == pytest.approx(literal, abs=200 * float(np.finfo(precision).eps))


@pytest.mark.parametrize("formula", ["tanh(2*x1 - 0.1)", "tanh(1.2*x1 + 0.6*x2 - 0.1)"])
def test_theory_and_simulation_start_in_the_same_well(formula):
    model, noise = sg.delay_map(formula), sg.Gaussian(0.25)
    measured = sg.simulate_passage_time(model, noise, rtol=0.5, seed=0)
    assert sg.passage_time(model, noise).start == measured.start
    assert measured.start.startswith("the fixed point -0.9")


@pytest.mark.parametrize(
    ("formula", "sigma", "options"),
    [
        ("tanh(1.2*x1 + 0.6*x2)", 0.2, {}),
        ("1.2*x1 - 0.7*x2", 1, {"level": 8}),
        ("0.5*x1 + x1*x2", 0.06, {"target": "infinity"}),
    ],
)
def test_the_figure_lays_simulated_escapes_along_the_path(formula, sigma, options):
    model, noise = sg.delay_map(formula), sg.Gaussian(sigma)
    path = sg.passage_time(model, noise, **options).path
    measured = sg.simulate_passage_time(model, noise, rtol=0.5, seed=0, escapes=40, **options)
    ax = measured.plot(Figure().subplots(), path=path)
    (median,) = (line for line in ax.lines if line.get_label() == "their median")
    low, high = ax.get_ylim()
    shown = (low < path) & (path < high)
    gaps = np.interp(np.arange(1 - len(path), 1), *median.get_data()) - path
    assert np.abs(gaps[shown]).mean() < 0.06 * (high - low)


def test_passages_that_linger_at_a_high_saddle_are_counted():
    models = sg.delay_map("tanh(1.02*x1) + 1e-12*x2"), sg.perceptron([1.02])
    found, exact = (sg.passage_time(model, sg.Gaussian(0.1 / 46)) for model in models)
    assert found.barrier > 100
    assert float(found.steps / exact.steps) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(
    "model",
    [
        sg.linear([1]),
        sg.linear([1.7, -0.4, -0.3]),
        sg.delay_map("x1 + x4 - x5 + 0.1"),
        sg.delay_map("x1 + tanh(0.3*x1 - 0.1*x2 - 0.2*x3 + 1)/2"),
    ],
    ids=["a walk", "twice integrated", "seasonal, with drift", "units on differences"],
)
def test_a_unit_root_is_refused_by_name(model):
    for call in (sg.passage_time, sg.simulate_passage_time):
        with pytest.raises(sg.SgenError, match="unit root"):
            call(model, sg.Gaussian(0.1), level=5)
    with pytest.raises(sg.SgenError, match="unit root"):
        sg.fluctuations(model, sg.Gaussian(0.1))


def test_a_unit_root_that_a_saturated_unit_holds_is_not_refused():
    model = sg.delay_map("x1 - tanh(1e6*x1 - 5e7)/2e6")
    assert sg.fluctuations(model, sg.Gaussian(1e-9)).variance == pytest.approx(4e-18 / 3, rel=0.01)


@pytest.mark.parametrize("precision", [np.float64, np.float32])
@pytest.mark.parametrize("activation", ["logistic", "silu", "softplus"])
def test_quick_forms_of_activations_are_the_same_far_out(activation, precision):
    model = sg.network([sg.layer([[1]], activation=activation)])
    values = np.array([[-800, -100, -3, 0, 0.5, 100, 800]], float)
    found = driven(model, values, np.zeros(values.shape, precision))[1]
    slack = 4 * float(np.finfo(precision).eps)
    assert found == pytest.approx(model.evaluate(values.T), rel=slack, abs=slack)


@pytest.mark.parametrize(
    ("sigma", "options"), [(0.04, {}), (0.03, {}), (0.0144, {"level": -0.5})], ids=str
)
def test_a_fast_map_under_weak_noise_also_leaves_between_whole_steps(sigma, options):
    found, exact = (sg.passage_time(m, sg.Gaussian(sigma), **options) for m in (PADDED, WELL))
    assert float(found.steps / exact.steps) == pytest.approx(1, abs=0.15)


def test_nodes_that_share_a_long_rest_keep_the_time_and_its_stated_error(monkeypatch):
    formula, noise, misses, errors = "0.9*x1 + 0.08*tanh(x1)", sg.Gaussian(0.2), [], []
    exact = sg.passage_time(sg.delay_map(formula), noise, level=2.5).steps
    for seed in range(16):
        monkeypatch.setattr(integral, "generator", lambda n, s=seed: np.random.default_rng([s, n]))
        found = sg.passage_time(sg.delay_map(f"{formula} + 1e-12*x2"), noise, level=2.5)
        misses.append(math.log(found.steps / exact))
        errors.append(found.relative_error)
    assert abs(np.mean(misses)) < 0.04
    assert np.std(misses, ddof=1) == pytest.approx(np.mean(errors), rel=0.5)


def test_a_slow_well_is_not_found_twice():
    gain = 1 + 0.75 / 1600
    asked = question(sg.perceptron([0.5, 0.5], gain), None, None, None)
    (start,), ((other,),) = asked.start.values, (one.values for one in asked.others)
    assert other == pytest.approx(-start, rel=1e-5)
    assert math.tanh(gain * start) == pytest.approx(start, rel=1e-8)
