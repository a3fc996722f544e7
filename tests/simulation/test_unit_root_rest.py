"""A model of differences rests where its path takes it, on a continuum of fixed points."""

import numpy as np
import pytest

import sgen_theory as sg


@pytest.mark.parametrize("seed", range(20))
def test_a_slowly_fading_swing_ends_where_its_steps_add_up_to(seed):
    rng = np.random.default_rng(seed)
    radius, turn = 1 - 10 ** rng.uniform(-3.5, -2), rng.uniform(0.05, 3)
    echoes = np.r_[1, rng.normal(0, 0.03, rng.integers(15, 30))]
    polynomial = np.convolve([1, -2 * radius * np.cos(turn), radius**2], echoes)
    history = 50 + rng.normal(size=len(polynomial))
    found = sg.long_run(sg.theory.on_levels(sg.linear(-polynomial[1:])), history)
    # The polynomial annuls the differences, so its sum over the levels never changes.
    assert found.value == pytest.approx(polynomial @ history[::-1] / polynomial.sum(), rel=1e-6)
    assert abs(found.exponents[0]) < 3 * found.errors[0] + 1e-12


def test_a_seasonal_fit_rests_where_its_path_does():
    model = sg.fit(sg.dataset("lynx"), period=10)
    assert sg.long_run(model).value == pytest.approx(sg.simulate(model, 20_000)[-1], rel=1e-6)


@pytest.mark.parametrize("ratio", [0.995, 0.999, 0.99999, -0.99999])
def test_slowly_shrinking_steps_add_up_to_their_geometric_series(ratio):
    found = sg.long_run(sg.theory.on_levels(sg.linear([ratio])), [1, 2])
    assert found.value == pytest.approx(1 + 1 / (1 - ratio), rel=1e-9)
    assert found.transient == pytest.approx(np.log(0.01) / np.log(abs(ratio)), rel=0.01)


@pytest.mark.parametrize("weights", [[0.999], [-0.999], [1.2, -0.998]])
def test_a_network_of_differences_ends_where_a_literal_loop_does(weights):
    level, steps = float(len(weights)), np.ones(len(weights))
    for _ in range(50_000):
        steps = np.r_[np.tanh(steps @ weights), steps[:-1]]
        level += steps[0]
    found = sg.long_run(sg.theory.on_levels(sg.perceptron(weights)), np.arange(len(weights) + 1))
    assert found.value == pytest.approx(level, rel=1e-9)


@pytest.mark.parametrize(("ratio", "drift"), [(1, 0), (1.00001, 0), (0.9, 1e-3), (0.9, 1e-12)])
def test_steps_that_do_not_die_out_diverge(ratio, drift):
    assert sg.long_run(sg.theory.on_levels(sg.linear([ratio], drift)), [1, 2]).kind == "diverges"


@pytest.mark.parametrize(
    ("weights", "start"), [([2, -1], [1, 1]), ([0, 1], [1, -1]), ([1, -1, 1], [1, 0, -1])]
)
def test_a_lone_point_of_slope_one_is_no_continuum(weights, start):
    assert sg.long_run(sg.perceptron(weights), start).value == 0


@pytest.mark.parametrize(("ratio", "drift", "start"), [(0.9999, 1e-7, 1e9), (0.9999, 1e-12, 1)])
def test_a_drift_below_one_steps_rounding_is_no_rest(ratio, drift, start):
    model = sg.theory.on_levels(sg.linear([ratio], drift))
    assert sg.long_run(model, [start, start + 1]).kind == "diverges"


@pytest.mark.parametrize(
    "formula", ["x1 + 0.999*(x1 - x2) - 0.5*max(x1 - 1010, 0)", "x1 + 0.999*max(x1 - x2, 0)"]
)
def test_a_kink_that_the_path_never_crosses_leaves_its_level_alone(formula):
    model = sg.delay_map(formula)
    assert sg.long_run(model, [0, 1]).value == pytest.approx(1000, rel=1e-9)
    assert sg.long_run(model, [0, 1], max_steps=5000).kind == "undecided"


def test_a_level_that_rounding_decides_is_not_given():
    ratio = 0.9999
    model = sg.theory.on_levels(sg.linear([3 * ratio, -3 * ratio**2, ratio**3]))
    assert sg.long_run(model, [0, 0, 0, 1]).value is None


def seasonal(period, fading):
    return sg.linear(-np.convolve(np.r_[1, np.zeros(period - 1), -1], fading)[1:])


@pytest.mark.parametrize("seed", range(20))
def test_a_season_repeats_once_a_slow_swing_has_faded(seed):
    rng = np.random.default_rng(seed)
    period, radius = int(rng.choice([3, 4, 7, 12, 24])), 1 - 10 ** rng.uniform(-4, -1.5)
    model = seasonal(period, [1, -2 * radius * np.cos(rng.uniform(0.1, 3)), radius**2])
    found = sg.long_run(model, 10 + rng.normal(size=model.lags))
    assert (found.kind, found.period) == ("periodic", period)


@pytest.mark.parametrize(("period", "ratio"), [(12, 0.9999), (365, 0.99998)])
def test_a_season_under_a_slow_alternation_is_no_rest_and_no_torus(period, ratio):
    history = 10 + np.random.default_rng(0).normal(size=period + 1)
    assert sg.long_run(seasonal(period, [1, ratio]), history).kind in ("periodic", "undecided")


@pytest.mark.parametrize("miss", [1e-3, 1e-5, 1e-7])
def test_a_rotation_that_just_misses_a_cycle_never_repeats(miss):
    turn = np.pi / 3 + miss
    found = sg.long_run(sg.linear([2 * np.cos(turn), -1]), [1, 2])
    assert found.frequencies == pytest.approx([turn], abs=miss / 10)


@pytest.mark.parametrize("roots", [(1 + 1e-7, 0.9999, 0.9999), (1 - 1e-6, 0.99997, 0.99997)])
def test_a_root_beside_one_is_no_unit_root(roots):
    found = sg.long_run(sg.linear(-np.poly(roots)[1:]), [0, 0, 1])
    assert found.kind == "diverges" if roots[0] > 1 else found.value in (None, 0)


@pytest.mark.parametrize("width", [1e-5, 1e-7])
def test_steps_that_fade_only_while_they_are_large_reach_no_level(width):
    formula = f"x1 + (x1 - x2)*(0.9996 + 0.001*exp(-((x1 - x2)/{width})**2))"
    found = sg.long_run(sg.delay_map(formula), [0, 1])
    # The step settles where its factor is 1.
    assert found.drift == pytest.approx(width * np.sqrt(np.log(2.5)), rel=0.01)


@pytest.mark.parametrize("period", [100, 168, 365])
@pytest.mark.parametrize("fading", [[1, -0.999], [1, -2 * 0.999 * np.cos(1), 0.999**2]])
def test_a_long_cycle_of_few_lags_repeats_once_the_rest_has_faded(period, fading):
    model = sg.linear(-np.convolve([1, -2 * np.cos(2 * np.pi / period), 1], fading)[1:])
    found = sg.long_run(model, [1, 2, 0, 1][: model.lags])
    # Rounded weights move a slow pair of roots by 1e-13, which a long run can see.
    unsure = period > 100 and len(fading) == 2 and found.kind == "undecided"
    assert unsure or (found.kind, found.period) == ("periodic", period)


@pytest.mark.parametrize("size", [1e-3, 1e-5])
def test_a_faint_rotation_on_a_season_has_no_period(size):
    history = np.resize([1, 3, 2, 0], 6) + size * np.cos(np.arange(6))
    assert sg.long_run(seasonal(4, [1, -2 * np.cos(1), 1]), history).period is None


@pytest.mark.parametrize("place", [2498.9, 2499.5])
def test_a_brake_just_before_the_level_is_felt(place):
    before, level = 0.0, 1.0
    for _ in range(100_000):
        brake = 0.5 * max(0, 1 - 20 * abs(level - place))
        before, level = level, level + (0.9996 - brake) * (level - before)
    model = sg.delay_map(f"x1 + (x1 - x2)*(0.9996 - 0.5*max(0, 1 - 20*abs(x1 - {place})))")
    assert sg.long_run(model, [0, 1]).value == pytest.approx(level, rel=1e-8)
