import json
import math
import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.optimize import brentq

import sgen_theory as sg
from sgen_theory import fourier, linear, perceptron
from sgen_theory.claims.network_runs import figure_6, figure_7
from sgen_theory.simulation.attractors import attractors, same_attractor
from tests.support import DATA, EXPECTED, literal_path, trained_model


def in_units(model, unit, offset):
    """The same network for the series unit * (x + offset)."""
    first, *upper = model.stack
    shift = model.gain_value * offset * first.matrix.sum(axis=1)
    layers = [sg.layer(first.matrix / unit, first.bias.values - shift, first.activation), *upper]
    top = sg.layer([[unit]], [unit * offset * (1 - model.shortcut_values.sum())])
    return model.replace(layers=(*layers, top), history=unit * (model.history + offset))


@pytest.mark.parametrize("name", EXPECTED)
def test_trained_models(name):
    expected, found = EXPECTED[name]["long_run"], sg.long_run(trained_model(name))
    assert found.kind == expected["kind"]
    assert pickle.loads(pickle.dumps(found)) == found
    assert json.loads(json.dumps(found.to_dict()))["kind"] == found.kind
    assert found.plot(Figure().subplots()).get_title()
    if found.kind == "diverges":
        assert found.growth_factor == pytest.approx(expected["growth_factor"], rel=1e-9)
        assert (found.value, found.period, found.dimension, found.lyapunov) == (None,) * 4
        return
    assert found.lyapunov == pytest.approx(expected["lyapunov"][0], abs=0.01)
    if found.kind == "fixed_point":
        assert (found.value, found.period) == (pytest.approx(expected["min"], rel=1e-12), None)
        return
    assert (found.value, found.period) == (None, expected["period"])
    slack = (0.05 if found.kind == "chaotic" else 1e-4) * (expected["max"] - expected["min"])
    assert (found.minimum, found.maximum) == pytest.approx(
        (expected["min"], expected["max"]), abs=slack
    )
    assert found.dominant_period == pytest.approx(expected["dominant_period"], rel=0.05)


@pytest.mark.parametrize(
    "model",
    [
        perceptron([0.8], history=[1.0]),
        perceptron([0.5, -1], 1.01, history=[0.1, 0]),
        perceptron([-1, 1], 1.748, "sin", history=[0.1, 0]),
        perceptron([-1, 1], 1.85, "sin", history=[0.1, 0]),
        perceptron([1.5], activation="relu", history=[1.0]),
        perceptron([0.001], bias=3, shortcut=[1], history=[0.0]),
        trained_model("nnet_logistic_output_ldeaths"),
    ],
)
def test_units_and_offset_change_no_verdict(model):
    scales = ((1, 0), (1e-6, 0), (1e6, 579), (1e-6, 579))
    found = [sg.long_run(in_units(model, *scale)) for scale in scales]
    assert len({(one.kind, one.period) for one in found}) == 1 and found[0].kind != "undecided"


def test_figures_6_and_7():
    assert sg.long_run(figure_6()).period == 1024
    found = [sg.long_run(figure_7(f"1/{n}")) for n in (40, 33, 25)]
    assert [(one.kind, one.dimension) for one in found] == [
        ("quasi_periodic", d) for d in (1, 2, 3)
    ]
    wave_numbers = found[2].frequencies * 100 / (2 * math.pi)
    assert wave_numbers == pytest.approx([11.157523, 17.407909, 23.572974], abs=1e-6)
    assert sg.long_run(figure_7("1/25", sign=-1)).dimension == 2


@pytest.mark.parametrize(
    ("model", "history", "value", "multiplier"),
    [
        (perceptron([0.8]), None, 0, 0.8),
        (perceptron([1.5], activation="relu"), [-1], 0, 0),
        (perceptron([0.9999]), None, 0, 0.9999),
        (perceptron([-1]), None, 0, 1),
        (perceptron([0.5, -1], 0.9999), None, 0, 0.9999**0.5),
        (perceptron([2]), [0], 0, 2),
        (linear([1]), [579], 579, 1),
        (linear([1 - 2**-30], 1), [0], 2**30, 1 - 2**-30),
        (linear([2 * 0.99999, -(0.99999**2)]), [0, 1], 0, 0.99999),
    ],
)
def test_fixed_points_however_slowly_they_are_reached(model, history, value, multiplier):
    found = sg.long_run(model, history)
    assert (found.kind, found.value) == ("fixed_point", pytest.approx(value, rel=1e-6))
    assert math.exp(found.lyapunov) == pytest.approx(multiplier, abs=1e-7)


def test_a_slow_passage_is_no_attractor():
    found = sg.long_run(sg.two_layer([[2]], [1], output_bias=-0.26643), [1])
    assert found.value == pytest.approx(-1.25321, abs=1e-5) and 780 < found.transient < 900
    # The same passage, a hundred times as slow.
    tangent = math.sqrt(0.5) - math.atanh(math.sqrt(0.5)) / 2
    slower = sg.long_run(sg.two_layer([[2]], [1], output_bias=-tangent - 1e-9), [1])
    assert slower.value == pytest.approx(-1.2532, abs=1e-4) and slower.transient > 80_000


def test_a_long_chaotic_transient_that_ends_on_a_cycle():
    def orbit_of_zero(a):
        return literal_path(lambda x: 1 - a * x[0] ** 2, [0], 9)[-1]

    # The last window of period 9 of the quadratic map, whose cycle has a tiny basin.
    model = sg.two_layer(
        [[1]], [-brentq(orbit_of_zero, 1.9999, 2, xtol=1e-15)], 1, "square", output_bias=1
    )
    found = [sg.long_run(model, [start]) for start in np.linspace(0.1, 0.9, 7)]
    assert {one.period for one in found} == {9}
    assert max(one.transient for one in found) > 50_000


@pytest.mark.parametrize(
    ("model", "history", "factor", "drift"),
    [
        (perceptron([1.5], activation="relu"), [1], 1.5, None),
        (linear([1.0001]), [1], 1.0001, None),
        (linear([-1.00001]), [1], -1.00001, None),
        (linear([0.50005, -(1.0001**2)]), [1, 0], 1.0001, None),
        (perceptron([2], activation="square"), [1], math.inf, None),
        (linear([2, -1], 0.001), [0, 0], 1, None),
        (linear([1], 0.01), [579], None, 0.01),
        (linear([0] * 11 + [1], -0.12), range(12), None, -0.01),
    ],
)
def test_divergence_and_its_rate(model, history, factor, drift):
    found = sg.long_run(model, history)
    assert found.kind == "diverges"
    assert found.growth_factor == (factor and pytest.approx(factor, rel=1e-7))
    assert found.drift == (drift and pytest.approx(drift, rel=1e-6))


def test_a_drift_towards_a_distant_barrier_is_no_divergence():
    model = sg.two_layer([[1]], [-2], 1, "logistic", bias=[-1e8], output_bias=1, shortcut=[1])
    assert sg.long_run(model, [0], max_steps=1_500_000).kind == "undecided"
    assert sg.long_run(model, [1e8 - 100]).value == pytest.approx(1e8)


@pytest.mark.parametrize(
    ("model", "history", "period"),
    [
        (linear([0] * 11 + [1]), range(12), 12),
        (linear([1, -1]), [0, 1], 6),
        (perceptron([-1.0001]), None, 2),
        (perceptron([1, -2], activation="sign"), None, 4),
        (perceptron(fourier(24, 2), 1.05 / 12), None, 12),
        (perceptron(fourier(30, 7), 2 / 15), None, 30),
        (sg.two_layer([fourier(100, 11), fourier(100, 17)], [1, 1], 0.024), None, 100),
    ],
)
def test_cycles_however_slowly_they_lock(model, history, period):
    found = sg.long_run(model, history)
    assert (found.kind, found.period, found.dimension) == ("periodic", period, 0)


@pytest.mark.parametrize(
    ("model", "history", "frequency"),
    [
        (linear([0.5, -1]), [1, 0], math.acos(0.25)),
        (perceptron([0.5, -1], 1.0001), None, math.acos(0.25)),
        (perceptron(fourier(60, 7, phi=1e-6), 1.3 / 30), None, 2 * math.pi * 7 / 60),
        (perceptron(fourier(1000, 170, phi=0.3), 0.004), None, 2 * math.pi * 0.1697),
    ],
)
def test_circles(model, history, frequency):
    found = sg.long_run(model, history)
    assert (found.kind, found.dimension, found.period) == ("quasi_periodic", 1, None)
    assert found.frequencies == pytest.approx([frequency], abs=1e-4)


def test_too_few_steps_leave_it_undecided():
    found = sg.long_run(perceptron([0.5, -1], 1.00001), max_steps=5000)
    assert (found.kind, found.dimension, found.lyapunov) == ("undecided", None, None)


def test_values_are_in_the_units_of_the_data():
    found = sg.long_run(linear([0.5], 1, transform=sg.BoxCox(0)), [3])
    assert found.value == found.tail[-1] == pytest.approx(math.e**2)


def test_mirror_images_differ_and_shifts_of_phase_do_not():
    model = perceptron(fourier(100, 17, offset=0.45), 0.04)
    time = np.arange(100)
    starts = [np.cos(2 * math.pi * 0.17 * time + phase) for phase in range(4)]
    found = attractors(model, [*starts, np.ones(100), -np.ones(100), 0.9 * np.ones(100)])
    assert [one.starts for one in found] == [(0, 1, 2, 3), (4, 6), (5,)]
    assert [one.share for one in found] == pytest.approx([4 / 7, 2 / 7, 1 / 7])
    assert same_attractor(model, found[0].long_run, sg.long_run(model, starts[2]))
    assert not same_attractor(model, found[1].long_run, found[2].long_run)


@pytest.mark.parametrize(
    ("gain", "kind"), [(1.5, "fixed_point"), (2.4, "periodic"), (2.8, "chaotic")]
)
def test_a_mirrored_pair_of_any_kind(gain, kind):
    starts = np.random.default_rng(0).uniform(-1, 1, (12, 1))
    found = attractors(perceptron([gain], activation="sin"), starts)
    assert [one.long_run.kind for one in found] == [kind, kind]
    assert {one.starts for one in found} == {
        tuple(np.flatnonzero(side * starts[:, 0] > 0)) for side in (1, -1)
    }


def test_neutral_orbits_and_divergence_are_grouped_rightly():
    assert len(attractors(linear([1]), [[1], [2], [1]])) == 2
    assert len(attractors(linear([0.5, -1]), [[1, 0], [2, 0], [0, 1]])) == 2
    found = attractors(perceptron([1.5], activation="relu"), [[1], [2], [-1]])
    assert [(one.long_run.kind, one.starts) for one in found] == [
        ("diverges", (0, 1)), ("fixed_point", (2,)),
    ]  # fmt: skip


def test_bad_input():
    with pytest.raises(sg.SgenError, match="expected a model"):
        sg.long_run([1, 2])
    with pytest.raises(sg.SgenError, match="history exceeds"):
        sg.long_run(perceptron([1]), [1e300])
    with pytest.raises(sg.SgenError, match="max_steps must be at least"):
        sg.long_run(perceptron([1]), max_steps=10)
    with pytest.raises(sg.SgenError, match="number of histories"):
        attractors(perceptron([1]), [])


@pytest.mark.parametrize("start", [0.01, 5])
def test_the_range_of_a_circle_holds_nothing_of_its_transient(start):
    model = perceptron([0.5, -1], 1.01)
    found, late = sg.long_run(model, [0, start]), sg.simulate(model, 50_000, [0, 1], burn_in=10**5)
    assert (found.minimum, found.maximum) == pytest.approx((late.min(), late.max()), abs=1e-7)


def test_several_loose_phases_are_followed_until_they_lock():
    model = sg.two_layer([fourier(35, k) for k in (2, 5, 13)], [1, 1, 1], 1.39 * 2 / 35)
    found = sg.long_run(model)
    assert (found.kind, found.period) == ("periodic", 35) and found.transient > 10**7
    # The cycle is exact and attracts: a plain run from it repeats to round-off.
    again = sg.simulate(model, 35 * 10_000, found.tail)
    assert again[-35:] == pytest.approx(found.tail[-35:], abs=1e-7) and found.lyapunov < 0


def test_round_off_along_a_unit_root_is_not_a_drift():
    model = sg.fit(sg.read_series(DATA / "series" / "WWWusage.csv"))
    run = sg.long_run(model)
    assert run.kind == "fixed_point"
    assert run.value == pytest.approx(
        literal_path(model.evaluate, model.window(model.history), 2000)[-1]
    )
