"""Fixed points of typed formulas, against closed forms."""

import math

import mpmath
import pytest
import sympy
from scipy.optimize import brentq

import sgen_theory as sg
from sgen_theory.model.activations import Activation, u

PHI = (1 + 5**0.5) / 2


@pytest.mark.parametrize(
    ("formula", "values", "stable"),
    [
        ("x1*exp(0.3*(1 - x3))", [0, 1], [False, True]),
        ("1.5*x1/(1 + x3)", [0, 0.5], [False, True]),
        ("0.9*x1 + 0.11*x8/(1 + x8**10)", [-(0.1**0.1), 0, 0.1**0.1], [True, False, True]),
        ("1 + 1/x1", [1 - PHI, PHI], [False, True]),
        ("2*sqrt(x1)", [0, 4], [False, True]),
        ("2*x1**0.3", [0, 2 ** (1 / 0.7)], [False, True]),
        ("x1 - x1*log(x1)/2", [1], [True]),
        ("sqrt(x1 + 2)", [2], [True]),
        ("exp(x1)", [], []),
        ("exp(x1) - 1", [0], [False]),
        ("1 - 1.5*abs(x1)", [-2, 0.4], [False, False]),
        ("2*min(x1, 1 - x1)", [0, 2 / 3], [False, False]),
        ("1e9*x1/(1 + x1)", [0, 1e9 - 1], [False, True]),
        ("sin(x1)/x1", [brentq(lambda x: math.sin(x) - x * x, 0.5, 1)], [True]),
        ("x1**2*exp(-x1)", [0], [True]),
    ],
)
def test_all_are_found(formula, values, stable):
    points = sg.fixed_points(sg.delay_map(formula))
    assert [point.value for point in points] == pytest.approx(values, rel=1e-11)
    assert [point.stable for point in points] == stable


def test_digits_with_a_parameter_in_the_exponent():
    model = sg.delay_map("2*x1**a", a="1/3")
    with mpmath.workdps(50):
        assert abs(sg.fixed_points(model, 40)[-1].value - mpmath.sqrt(8)) < 1e-39


def test_a_formula_activation_is_enclosed():
    points = sg.fixed_points(sg.perceptron([2], activation="u/sqrt(1 + u**2)"))
    assert [point.value for point in points] == pytest.approx([-(0.75**0.5), 0, 0.75**0.5])


@pytest.mark.parametrize("formula", ["x1 + sin(x1)", "tan(x1)", "2*x1*sin(x1)"])
def test_infinitely_many_need_a_range(formula):
    with pytest.raises(sg.SgenError, match="within="):
        sg.fixed_points(sg.delay_map(formula))


def test_a_range_holds_its_ends():
    points = sg.fixed_points(sg.delay_map("x1 + sin(x1)"), within=(0, 7))
    assert [point.value for point in points] == pytest.approx([0, math.pi, 2 * math.pi])
    (_, first) = sg.fixed_points(sg.delay_map("tan(x1)"), within=(-1, 5))
    assert first.value == pytest.approx(4.493409457909064)


@pytest.mark.parametrize("text", ["sqrt(x1 - pi) + pi", "x1*sqrt(2 - x1^2) + x1", "log(x1) + 200"])
def test_a_fixed_point_on_an_edge_is_not_dropped(text):
    with pytest.raises(sg.SgenError, match="too close to the edge"):
        sg.fixed_points(sg.delay_map(text))


@pytest.mark.parametrize("text", ["x1*log(x1) + x1", "1 + x1*log(1/x1)/2", "x1^x1", "(1 + 1/x1)/2"])
def test_an_edge_without_a_fixed_point_is_passed(text):
    assert sg.fixed_points(sg.delay_map(text))[-1].value == 1


@pytest.mark.parametrize("capacity", [1e-30, 1e-12, 1e-4, 1, 1e9, 1e20])
def test_a_ricker_map_may_have_any_carrying_capacity(capacity):
    points = sg.fixed_points(sg.delay_map("x1*exp(r*(1 - x2/K))", r=0.95, K=capacity))
    assert [(p.value, p.stable) for p in points] == [(0, False), (capacity, True)]


@pytest.mark.parametrize(
    "text", ["(1 - h)*x1 + 1.1*h*x30/(1 + x30^n)", "x1 + h*(1.1*x30/(1 + x30^n) - x1)"]
)
@pytest.mark.parametrize(("h", "n"), [(1e-3, 10), (1e-6, 40)])
def test_a_delay_equation_may_take_short_steps(text, h, n):
    points = sg.fixed_points(sg.delay_map(text, h=h, n=n))
    assert [p.value for p in points] == pytest.approx([-(0.1 ** (1 / n)), 0, 0.1 ** (1 / n)])


@pytest.mark.parametrize("within", [None, (900, 1100)])
def test_an_overflow_does_not_hide_a_fixed_point(within):
    # It is at 1000, where exp overflows although its logarithm is small.
    with pytest.raises(sg.SgenError, match="overflows on the way"):
        sg.fixed_points(sg.delay_map("log(2 + exp(x1))/2 + 500"), within=within)


def test_a_threshold_may_be_in_the_thousands():
    points = sg.fixed_points(sg.delay_map("5000*logistic(x1 - 2500)"))
    assert [point.value for point in points] == pytest.approx([0, 2500, 5000])


def test_an_activation_may_declare_floats():
    floor = sympy.Max(u, sympy.S.Half)
    declared = Activation(
        "floor", floor, [0.5], turns=(0.5,), slopes=(0.0, 1.0), offsets=(0.5, 0.0)
    )
    (point,) = sg.fixed_points(sg.perceptron([0.5], activation=declared))
    assert (point.value, point.stable) == (0.5, True)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("x1 + r*(1 - exp(x2))", [0]),
        ("x1 + r - log(x2)", [math.exp(0.5)]),
        ("x1 + r*(1/(1 + x2^2) - 0.5)", [-1, 1]),
        ("(1 + r)*x1 - r*x3 + 1/x2 - 2", [0.5]),
        ("sqrt(r)*x1 + 1/x2", [-((1 - 0.5**0.5) ** -0.5), (1 - 0.5**0.5) ** -0.5]),
        ("x1*(1 - r/1000 + r/500/(1 + x2^10))", [-1, 0, 1]),
        ("x1 + r/x1", []),
    ],
)
def test_linear_terms_cancel_exactly(text, values):
    points = sg.fixed_points(sg.delay_map(text, r=0.5))
    assert [point.value for point in points] == pytest.approx(values)


def test_a_fading_tail_is_not_called_a_continuum():
    model = sg.delay_map("x1 - x2*exp(-x2^2)/2")
    with pytest.raises(sg.SgenError, match="too close to x"):
        sg.fixed_points(model)
    assert [point.value for point in sg.fixed_points(model, within=(-9, 9))] == [0]
    with pytest.raises(sg.SgenError, match="continuum"):
        sg.fixed_points(sg.delay_map("x1 + max(x2, 0)^2"))


@pytest.mark.parametrize("text", ["x1*exp(900*(1 - x2))", "-x1*exp(900*(1 - x1))"])
def test_a_slope_beyond_float64_is_unstable(text):
    origin = sg.fixed_points(sg.delay_map(text))[0]
    assert (origin.value, origin.stability, origin.slopes) == (0, "unstable", None)
