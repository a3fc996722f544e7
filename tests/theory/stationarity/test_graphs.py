"""Verdicts on graphs built by hand, and on activations that are not built in."""

import math

import numpy as np
import pytest
import sympy

import sgen_theory as sg
from sgen_theory.model.activations import Activation, u
from sgen_theory.model.expression import Expression
from sgen_theory.model.nodes import Apply
from sgen_theory.theory.stationarity.drift_function import drift_function
from sgen_theory.theory.stationarity.integration import on_levels
from sgen_theory.theory.stationarity.skeleton import skeleton_of
from sgen_theory.theory.stationarity.transfer import stationary_density
from studies.stationarity_draws import FAMILIES, draw
from tests.graphs import drawn_graph

YES, NO, OPEN = "stationary", "non_stationary", "undecided"

SHIFTED = Activation(
    "shifted", sympy.Max(u - 2, 0), (2,), turns=(2.0,), slopes=(0, 1), offsets=(0, -2),
    saturates=True,
)  # fmt: skip
LEAKY = Activation("leaky", sympy.Max(u, u / 10), (0,), turns=(0.0,), slopes=(0.1, 1))
ATAN = Activation(
    "atan", sympy.atan(u), (), (-1.6, 1.6), (0.0,), slopes=(0, 0),
    offsets=(-sympy.pi / 2, sympy.pi / 2),
)  # fmt: skip
SMALL = Activation(
    "small", 2 * sympy.tanh(u) / 5, (), (-0.4, 0.4), (0.0,), slopes=(0, 0), offsets=(-0.4, 0.4),
    saturates=True,
)  # fmt: skip
EXP = Activation("exp", sympy.exp(u), (), (0.0, math.inf), turns=())
FALSE_RELU = Activation("relu", sympy.sinh(u), ())
FALSE_SQUARE = Activation("square", sympy.atan(u), ())

x = sg.filters([[1]])
x1, x2 = sg.filters(np.eye(2))


def tanh(signal):
    return signal.through("tanh")


def relu(signal):
    return signal.through("relu")


def lstm(lags, units, rng):
    hidden = cell = None
    for value in list(sg.filters(np.eye(lags)))[::-1]:
        seen = value if hidden is None else value.join(hidden)
        sums = [rng.normal(size=(units, seen.units)) @ seen for _ in range(4)]
        enter, keep, show = (gate.through("logistic") for gate in sums[:3])
        cell = enter * tanh(sums[3]) + (0 if cell is None else keep * cell)
        hidden = show * tanh(cell)
    return rng.normal(size=(1, units)) @ hidden


CASES = {
    "residual": (0.5 * x1 + tanh(x2), YES, 0),
    "explosive residual": (1.2 * x1 - tanh(x2), NO, None),
    "parameter": (sg.parameter("a", 0.9) * x1 + tanh(x2) * x1.through("sin"), YES, 0),
    "linear": (0.7 * x1 + 0.3 * x2, NO, 1),
    "float thirds": (x * (1 / 3) * 3 + tanh(x), OPEN, None),
    "exact thirds": (x * "1/3" * 3 - tanh(x), YES, 0),
    "pulled back": (x1 - 0.5 * tanh(x1) + 0.1 * x2.through("sin"), YES, 0),
    "differences": (x1 + tanh(x1 - x2) * (x2 - x1).through("cos"), NO, 1),
    "rotation damped": (0.75 * x1 - x2 + 0.3 * tanh(x2) + 0.2 * x2.through("sign"), YES, 0),
    "ramp beside a bounded unit": (0.4 * relu(x1 + x2) + 5 * tanh(x2), YES, 0),
    "ramp grows": (1.1 * relu(x) - 5 * tanh(x), NO, None),
    "kinks cancel": (1.5 * x1 - relu(x1) + relu(-x1) + tanh(x2), YES, 0),
    "logistic map": (3.7 * x * (1 - x), NO, None),
    "bilinear": (0.1 * x1 * x2, OPEN, None),
    "gate times a lag": (2 * x1 * tanh(x2), OPEN, None),
    "a square outgrows the lag": (x - tanh(x - x.through("square")), OPEN, None),
    "bump": (0.5 * x1 + (-x2.through("square")).through(EXP), YES, 0),
    "exp": (0.5 * x + x.through(EXP), OPEN, None),
    "exp of a bounded unit": (0.5 * x + tanh(x).through(EXP), YES, 0),
    "shifted kink pulls back": (x.through(SHIFTED) + 1.9, YES, 0),
    "shifted kink wanders": (x.through(SHIFTED) + 2, NO, 1),
    "leaky decays": ((-3 * x).through(LEAKY), YES, 0),
    "leaky alternates outward": ((-3.2 * x).through(LEAKY), NO, None),
    "leaky without offsets": (x.through(LEAKY) - 1, OPEN, None),
    "limit above the bias": (x - x.through(ATAN) + 1.55, YES, 0),
    "limit below the bias": (x - x.through(ATAN) + 1.58, NO, None),
    "limit reached too slowly": (x - x.through(ATAN) + sympy.pi / 2, OPEN, None),
    "limit of two fifths": (x - x.through(SMALL) + 0.4, NO, 1),
    "not a relu": (0.5 * x.through(FALSE_RELU), OPEN, None),
    "not a square": (x.through(FALSE_SQUARE), "stationary", 0),  # its formula is bounded
}


@pytest.mark.parametrize(("expression", "verdict", "order"), CASES.values(), ids=list(CASES))
def test_verdict_and_order(expression, verdict, order):
    found = sg.stationarity(sg.network(expression))
    assert (found.verdict, found.integration_order) == (verdict, order)


def test_the_drifts_are_the_declared_limits():
    found = sg.stationarity(sg.network(x - x.through(ATAN)))
    assert np.ravel(found.drifts) == pytest.approx(np.array([-1, -1, 1, 1]) * math.pi / 2)


def test_an_lstm_is_bounded_and_so_stationary():
    rng = np.random.default_rng(0)
    model = sg.network(lstm(4, 3, rng))
    assert sg.stationarity(model).rule.startswith("Theorem 1")
    assert sg.stationarity(model, sg.Uniform(50)).verdict == YES
    assert sg.stationarity(on_levels(model)).integration_order == 1
    v, states = drift_function(model, sg.Gaussian(0)), 3 * rng.normal(size=(200, 4))
    following = np.column_stack([model.evaluate(states), states[:, :-1]])
    assert (v(following) <= v.contraction * v(states) + v.offset).all()


def test_a_graph_on_levels_is_the_graph_of_the_differences():
    model = sg.network(0.5 * x1 + x1 * tanh(x2))
    windows = np.random.default_rng(0).normal(size=(5, 3))
    expected = windows[:, 0] + model.evaluate(-np.diff(windows))
    assert on_levels(model).evaluate(windows) == pytest.approx(expected)


def test_a_graph_has_a_stationary_density():
    assert stationary_density(sg.network(0.6 * x)).variance == pytest.approx(1 / (1 - 0.6**2))


@pytest.mark.parametrize("index", range(42))
def test_a_stack_written_as_a_graph_keeps_its_verdict(index):
    model = draw(np.random.default_rng([3, index]), FAMILIES[index % len(FAMILIES)])
    first, *rest = model.stack
    signal = (sg.filters(first.weights) + first.bias).through(first.activation)
    for layer in rest:
        signal = Expression(layer.units, Apply(layer.activation), layer.table @ signal + layer.bias)
    graph = sg.network(signal + sg.filters([model.shortcut]) if model.shortcut else signal)
    ours, theirs = sg.stationarity(graph), sg.stationarity(model)
    assert (ours.verdict, ours.rule, ours.drifts) == (theirs.verdict, theirs.rule, theirs.drifts)
    assert ours.margin == pytest.approx(theirs.margin)


def test_a_radial_profile_is_refused_where_its_input_may_be_negative():
    with pytest.raises(sg.SgenError, match="radial"):
        x.through("gaussian")  # exp(-x), which would pass for bounded


@pytest.mark.parametrize("seed", range(40))
def test_the_normal_form_of_a_drawn_graph_is_its_function(seed):
    rng = np.random.default_rng(seed)
    model, g = drawn_graph(rng)
    skeleton, window = skeleton_of(model), rng.normal(size=model.lags)
    seen = window[: skeleton.lags]
    ends = np.ravel(skeleton.network_range(seen[:, None], seen[:, None]))
    assert ends + skeleton.linear_values @ seen == pytest.approx(g(window), abs=1e-9)
    assert sg.stationarity(model).verdict != OPEN


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("tanh(sqrt(u^2 + u^4))", "stationary"),
        ("tanh(log(2 + cos(u)))", "stationary"),
        ("1/(1 + u^2)", "stationary"),
        ("tanh(sqrt((u - 17)^2 - 1e-6))", "undecided"),  # a gap that no probe finds
        ("tanh(log(u^2))", "undecided"),
        ("tanh(1/u)", "undecided"),
    ],
)
def test_a_formula_must_be_proved_to_have_a_value_everywhere(text, verdict):
    for model in sg.delay_map(text.replace("u", "x1")), sg.perceptron([1, 2], activation=text):
        found = sg.stationarity(model)
        assert found.verdict == verdict
        assert (found.rule == "outside the domain") == (verdict == "undecided")
