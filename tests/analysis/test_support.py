import numpy as np
import pytest

import sgen_theory as sg
from sgen_theory.analysis.support import fit_support
from sgen_theory.model.uncertainty import Draws, Uncertainty
from sgen_theory.simulation.outcomes.glance import glance
from studies import verdict_support as study


def linear_draws(shortcuts, constants=0.0, roots=0):
    ones = np.ones(len(shortcuts))
    return Draws(None, sg.Gaussian(1), np.array(shortcuts), constants * ones, ones, roots * ones)


def perceptrons(weights):
    hidden, ones = np.array(weights, float)[:, None], np.ones((len(weights), 1))
    return linear_draws(0 * hidden[:, 0]).replace(hidden=hidden, biases=0 * ones, outputs=ones)


def support_of(*groups):
    return fit_support(sg.linear([0], history=[0.3, 0.1, 0.2], uncertainty=Uncertainty(groups)))


def some(shares):
    return {name: share for name, share in shares.items() if share}


def test_linear_draws_have_their_known_fates():
    found = support_of(
        linear_draws([[0.5]] * 3),
        linear_draws([[1.1]]),
        linear_draws([[1.0]] * 2, [0, 0.3], roots=1),
        linear_draws([[2.0, -1.0]], roots=2),
        linear_draws([[2.5, -1.5]], roots=1),
    )
    assert some(found.shares) == {"fixed_point": 4 / 8, "diverges": 4 / 8}
    assert some(found.behaviours) == {"settles": 3 / 8, "trend": 3 / 8, "explodes": 2 / 8}
    assert found.exponent == pytest.approx(np.log([0.5, 1.5]))
    assert found.fits == 8


def test_the_exponent_has_the_draws_central_ninety_percent():
    weights = np.linspace(0.1, 0.9, 200)
    found = support_of(linear_draws(weights[:, None]))
    assert np.exp(found.exponent) == pytest.approx([0.14, 0.86], abs=0.01)


def test_cycles_and_circles_do_not_split_their_vote():
    found = support_of(perceptrons([[0, -2]] * 3 + [[1.2, -1.15]] * 2 + [[0.5, 0]] * 4))
    assert some(found.shares) == {"periodic": 5 / 9, "fixed_point": 4 / 9}
    assert found.behaviours["oscillates"] == 5 / 9


@pytest.mark.parametrize(
    ("radius", "turn", "behaviour"),
    [(0.999, 0.5, "oscillates"), (0.98, 0.5, "settles"), (0.9999, 0, "settles")],
)
def test_only_a_swing_that_outlasts_the_history_counts_as_a_cycle(radius, turn, behaviour):
    draws = linear_draws([[2 * radius * np.cos(turn), -(radius**2)]])
    model = sg.linear([0], history=np.sin(np.arange(300) / 2), uncertainty=Uncertainty((draws,)))
    assert some(fit_support(model).behaviours) == {behaviour: 1}


def test_a_model_without_draws_has_no_support():
    assert fit_support(sg.linear([0.5], history=[1])) is None
    assert support_of(linear_draws([[0.1] * 4])) is None


def test_a_glance_agrees_with_the_patient_classifier():
    rng, pairs = np.random.default_rng(0), []
    for _ in range(20):
        weights, output, history = rng.normal(0, 2, (4, 3)), rng.normal(size=4), rng.normal(size=3)
        model = sg.two_layer(weights, output, bias=rng.normal(size=4))
        runs = glance(model, history), sg.long_run(model, history)
        pairs.append({run.kind.removeprefix("quasi_") for run in runs})
    assert set.union(*pairs) == {"fixed_point", "periodic", "chaotic"}
    assert all(len(pair) == 1 for pair in pairs)


@pytest.mark.parametrize("name", ["limit-cycle", "observed-henon", "resonant-ar2"])
def test_the_best_supported_kind_is_the_process_and_the_model(name):
    model = sg.fit(study.series(name, 0))
    shares, right = fit_support(model).shares, study.PROCESSES[name][3]
    assert max(shares, key=shares.get) in right
    assert glance(model, model.window(model.history)).kind in right


@pytest.mark.parametrize("period", [12, 8.6])
def test_a_sine_under_noise_oscillates_and_is_continued(period):
    sine = np.sin(2 * np.pi * np.arange(550) / period)
    model = sg.fit(sine[:500] + np.random.default_rng(0).normal(0, 0.3, 500))
    assert fit_support(model).behaviours["oscillates"] > 0.5
    assert np.std(sg.forecast(model, 50, paths=10).path - sine[500:]) < 0.15


def test_sunspots_get_one_answer_and_it_is_in_doubt():
    first, second = (sg.fit(sg.dataset("sunspots"), seed=seed) for seed in (0, 1))
    assert sg.long_run(first).kind == sg.long_run(second).kind
    behaviours = fit_support(first).behaviours
    assert behaviours == fit_support(second).behaviours
    assert max(behaviours.values()) < 0.9


@pytest.mark.parametrize(
    ("rate", "noise", "kind"), [(3.9, 0.04, "chaotic"), (3.835, 0, "periodic")]
)
def test_a_window_of_cycles_counts_as_chaos_only_if_the_data_do_not_keep_to_it(rate, noise, kind):
    series = sg.simulate(sg.delay_map(f"{rate} * x1 * (1 - x1)", history=[0.3]), 300, burn_in=500)
    series = series + noise * np.random.default_rng(0).normal(size=300)
    # Two units make the parabola 3.835 x (1 - x), which has a stable cycle of 3 steps.
    bend, slope = np.arctanh(3**-0.5), 0.01
    size = 3.835 / slope**2 / (4 / 3**1.5)
    hidden, biases = np.array([[[slope], [-slope]]]), bend + np.array([[-slope, slope]]) / 2
    parabola = linear_draws([[0.0]], 3.835 / 4 - 2 * size * 3**-0.5).replace(
        hidden=hidden, biases=biases, outputs=np.full((1, 2), size)
    )
    model = sg.linear([0], history=series, uncertainty=Uncertainty((parabola,)))
    assert sg.long_run(model.plausible_fits(1)[0]).period == 3
    assert some(fit_support(model).shares) == {kind: 1}


def test_a_week_of_hours_that_hardly_fades_is_not_undecided():
    hours, noise = np.arange(700), np.random.default_rng(1).normal(size=700)
    series = 50 + 3 * np.sin(2 * np.pi * hours / 24) + 12 * (hours // 24 % 7 > 4) + noise
    assert fit_support(sg.fit(series, period=24, hidden=0)).behaviours["oscillates"] > 0.9
