"""Passages over a level and to infinity, against exact times and literal loops."""

import math

import numpy as np
import pytest
from scipy import stats

import sgen_theory as sg


def measure(model, noise, level=None, **options):
    return sg.simulate_passage_time(
        model, noise, level=level, **{"seed": 0, "workers": 1, "rtol": 0.1} | options
    )


def agrees(found, steps, error=0.0):
    assert abs(found.steps - steps) < 3.5 * math.hypot(found.error, error), (found, steps)


def one_lag(g, sigma, start, low, high, reflect):
    """Solve T = 1 + K T on (low, high). Only the end other than ``reflect`` absorbs."""
    nodes, weights = np.polynomial.legendre.leggauss(500)
    x, w = low + (high - low) * (nodes + 1) / 2, weights * (high - low) / 2
    kernel = stats.norm.pdf(x, g(x)[:, None], sigma) * w
    leaves = stats.norm.sf(high, g(x), sigma) * (reflect != "high")
    leaves += stats.norm.cdf(low, g(x), sigma) * (reflect != "low")
    np.fill_diagonal(kernel, 0)
    times = np.linalg.solve(np.diag(kernel.sum(axis=1) + leaves) - kernel, np.ones(len(x)))
    return 1 + (stats.norm.pdf(x, g(start), sigma) * w) @ times


def literal(g, window, sigma, passed, trials=4000):
    rng, x, times = np.random.default_rng(1), np.tile(window, (trials, 1)), []
    step = 0
    while len(x):
        step += 1
        new = g(x) + sigma * rng.standard_normal(len(x))
        times += [step] * int(passed(new).sum())
        x = np.column_stack([new, x[:, :-1]])[~passed(new)]
    return np.mean(times), np.std(times) / math.sqrt(trials)


@pytest.mark.parametrize(
    ("noise", "level", "chance"),
    [
        (sg.Gaussian(2), 1, stats.norm.sf(0.5)),
        (sg.Gaussian(2), -13, stats.norm.sf(6.5)),
        (sg.Uniform(1), 0.99, 0.005),
        (sg.StudentT(3), 1000, stats.t.sf(1000, 3)),
        (sg.Resampled([-1, 0, 1, 2]), 1, 0.25),
        (sg.Resampled([-1, 0, 0, 1], 0.2), 2.2, stats.norm.sf(6) / 4),
    ],
)
def test_independent_values_wait_one_over_the_chance(noise, level, chance):
    agrees(measure(sg.linear([0]), noise, level), 1 / chance)


@pytest.mark.parametrize(("slope", "sds"), [(0.9, 2), (0.9, 6), (-0.8, 5.5)])
def test_a_linear_model_meets_its_integral_equation(slope, sds):
    sd = 1 / math.sqrt(1 - slope**2)
    found = measure(sg.linear([slope]), sg.Gaussian(1), sds * sd)
    agrees(found, one_lag(lambda x: slope * x, 1, 0, -9 * sd, sds * sd, "low"))
    assert found.method == ("direct" if sds == 2 else "splitting")


@pytest.mark.parametrize(
    ("sigma", "level"), [(0.2, 2.1), (0.14, 0.3), (0.14, -0.9), (0.14, -1.3), (0.14, -1.8)]
)
def test_time_at_a_second_attractor_is_counted(sigma, level):
    rest, up = 0.957504, level > 1
    ends = (-3, level, "low") if up else (level, 3, "high")
    found = measure(sg.perceptron([2]), sg.Gaussian(sigma), level, start=[1])
    agrees(found, one_lag(lambda x: np.tanh(2 * x), sigma, rest, *ends))


@pytest.mark.parametrize("method", ["direct", "splitting"])
def test_a_ringing_network_meets_a_literal_loop(method):
    model = sg.perceptron([1.2, -0.8, 0.1])
    steps = literal(model.evaluate, np.zeros(3), 0.1, lambda x: x < -0.55)
    agrees(measure(model, sg.Gaussian(0.1), -0.55, method=method, rtol=0.03), *steps)


def test_the_level_is_in_the_units_of_the_data():
    model = sg.linear([0.5], transform=sg.BoxCox(0))
    found = measure(model, sg.Gaussian(0.3), 0.5, escapes=5)
    agrees(found, one_lag(lambda x: x / 2, 0.3, 0, math.log(0.5), 3, "high"))
    assert (found.definition, found.start) == ("x < 0.5", "the fixed point 1")
    assert (found.escapes[:, -1] < 0.5).all() and np.nanmin(found.escapes[:, :-1]) >= 0.5


def test_the_start_is_the_given_one_or_that_of_the_history():
    model, noise = sg.perceptron([2], history=[-0.2]), sg.Gaussian(0.5)
    assert measure(model, noise, 0).definition == "x > 0"
    assert measure(model, noise, 0, start=[3]).definition == "x < 0"


def test_a_slow_decay_to_zero_is_a_stable_start():
    found = measure(sg.linear([1, -0.99], history=[1, 2]), sg.Gaussian(1), 10)
    agrees(found, *literal(lambda x: x @ [1, -0.99], np.zeros(2), 1, lambda x: x > 10))


def test_a_level_above_a_cycle():
    found = measure(sg.perceptron([-3]), sg.Gaussian(0.1), 1.55, start=[1])
    agrees(found, one_lag(lambda x: np.tanh(-3 * x), 0.1, 0.9949, -2, 1.55, "low"))


@pytest.mark.parametrize("sigma", [0.08, 0.035])
def test_a_model_with_one_attractor_escapes_to_infinity(sigma):
    found = measure(sg.delay_map("x1/2 + x1**2"), sg.Gaussian(sigma))
    assert found.target == "infinity"
    agrees(found, one_lag(lambda x: x / 2 + x**2, sigma, 0, -1.0, 1.0, None))


def test_a_level_that_paths_blow_up_before_has_no_mean_time():
    with pytest.raises(sg.SgenError, match="diverge before"):
        measure(sg.delay_map("x1/2 + x1**2"), sg.Gaussian(0.035), -0.3)


def test_bounded_noise_never_passes_a_far_level():
    assert measure(sg.linear([0.5]), sg.Uniform(1), 2.01).steps == math.inf


def test_rare_escapes_of_a_linear_model_follow_its_autocorrelation():
    found = measure(sg.linear([0.8]), sg.Gaussian(0.6), 6, rtol=0.3, escapes=64)
    assert found.escapes[:, -6:].mean(axis=0) == pytest.approx(
        6.1 * 0.8 ** np.arange(5, -1, -1), abs=0.5
    )


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (sg.perceptron([-3]), {"level": 0.5, "start": [1]}, "within"),
        (sg.linear([1]), {"level": 5}, "unit root"),
        (sg.linear([1.1]), {"level": 5}, "no attractor"),
        (sg.linear([0.5]), {"level": 5, "target": [1]}, "leave those"),
        (sg.linear([0.5]), {"level": 5, "update": "parallel"}, "one series"),
        (sg.linear([0.5]), {"target": "infinity"}, "no noise-free run diverged"),
        (sg.linear([0.5], transform=sg.BoxCox(0)), {"level": -1}, "level: .* positive"),
    ],
)
def test_refusals(model, options, message):
    with pytest.raises(sg.SgenError, match=message):
        measure(model, sg.Gaussian(0.1), **options)


def test_a_level_is_named_in_full():
    model = sg.delay_map("x1/2 + 500000")
    found = sg.simulate_passage_time(model, sg.Gaussian(1), level=1000002.5, seed=0, rtol=0.3)
    assert found.definition == "x > 1000002.5"


def test_a_rare_but_long_stay_at_another_attractor_is_counted():
    # One path in 100,000 or so falls into the other well first, and those make up half of the mean.
    model, noise = sg.perceptron([2]), sg.Gaussian(0.14)
    exact = one_lag(lambda x: np.tanh(2 * x), 0.14, 0.957504, -3, 1.35, "low")
    found = measure(model, noise, 1.35, rtol=0.15)
    agrees(found, exact)
    assert "rare stays" in found.note
    waited = measure(model, noise, 1.35, method="direct")
    assert waited.steps is None and "-0.9575" in waited.note
    assert waited.at_least < waited.times.mean() < 0.7 * exact


def test_a_stay_that_is_out_of_reach_leaves_a_lower_bound():
    found = measure(sg.perceptron([2]), sg.Gaussian(0.02), 1.0)
    assert found.steps is None and found.at_least > 20 and "long stay" in found.note


def test_a_well_that_bounded_noise_cannot_reach_holds_no_path():
    model, noise = sg.perceptron([2]), sg.Uniform(0.1)
    agrees(measure(model, noise, 1.05), float(sg.passage_time(model, noise, level=1.05).steps))
