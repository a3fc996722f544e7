import pickle

import mpmath
import numpy as np
import pytest
import sympy
from flint import arb

import sgen_theory as sg
from sgen_theory.core.precision import working_precision
from sgen_theory.model.activations import Activation, activation, u
from sgen_theory.model.arithmetic import FLOAT64
from sgen_theory.model.formulas.text import formula, text_of
from sgen_theory.model.intervals import INTERVALS, ranges
from sgen_theory.model.network import graph_varying
from sgen_theory.theory.arithmetic.balls import Balls, column
from tests.formulas import drawn_map, drawn_text, python_value

v, w, phi = sympy.symbols("v w phi")


def at(model, lagged, name=None, **values):
    """Return the value and the gradient of ``parameter_graph``, at other values."""
    graph = model.parameter_graph
    given = {key: np.array([[value]]) for key, value in values.items()}
    signals = graph.forward(FLOAT64, graph.bank.values @ lagged[:, None], given)
    return signals[-1].item(), graph.gradient(FLOAT64, signals, name)[-1].item()


@pytest.mark.parametrize("seed", range(40))
def test_every_arithmetic_agrees_with_python(seed):
    rng = np.random.default_rng(seed)
    text, lagged, values = drawn_map(rng), rng.uniform(-1, 1, 7), {"a": 0.75, "b": -1.25}
    model, expected = sg.delay_map(text, **values), float(python_value(text, lagged, **values))
    assert model.evaluate(lagged) == pytest.approx(expected, abs=1e-12)

    def slope(lag):
        step = 1e-6 * (np.arange(7) == lag)
        ends = [python_value(text, lagged + way * step, **values) for way in (1, -1)]
        return float(ends[0] - ends[1]) / 2e-6

    slopes = list(map(slope, range(7)))
    assert model.gradient(lagged) == pytest.approx(slopes, abs=1e-6, rel=1e-5)
    graph = model.graph
    filtered = graph.bank.values @ lagged[:, None]
    for width in (1e-9, 1e-3, 0.5, 30):
        low, high = (filtered + way * width * rng.random(filtered.shape) for way in (-1, 1))
        with np.errstate(all="ignore"):
            least, most = graph.forward(INTERVALS, ranges(low, high))[-1].ravel()
        assert least <= model.evaluate(lagged) <= most
        assert most - least < 1e-4 or width > 1e-9
    with working_precision(30):
        math = Balls()
        signals = graph.forward(math, column(list(map(arb, filtered.ravel()))))
        found = [float(each) for each in graph.gradient(math, signals).ravel()]
        assert float(signals[-1].item()) == pytest.approx(expected, abs=1e-12)
    assert found @ graph.bank.values == pytest.approx(slopes, abs=1e-6, rel=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_text_reads_back_as_the_same_formula(seed):
    rng = np.random.default_rng(seed)
    forms = ["({} + {})", "({} - {})", "{}*{}", "{}/(x2 + {})", "-{}", "({})**2", "{}/2", "exp({})"]
    forms += ["(x3 + {})**(-1/2)", "(x3 + {})**-2", "max(x4, {})", "(x1 + {})**E", "exp(1)*{}"]
    for _ in range(60):
        written = formula(drawn_text(rng, forms, ["x1", "a", "E", "S", "0.3", "2", "(1 + b)"]))
        assert formula(text_of(written)) == written


@pytest.mark.parametrize(
    ("text", "value"),
    [("-x1^2", -9), ("2^-x1", 0.125), ("x1**2**-1", 3**0.5), ("1 - -x1", 4), ("12/x1/2", 2)],
)
def test_precedence_is_that_of_python(text, value):
    assert sg.delay_map(text).evaluate([3]) == pytest.approx(value)


@pytest.mark.parametrize("seed", range(10))
def test_the_parameter_graph_of_a_map(seed):
    rng = np.random.default_rng(seed)
    text, lagged = drawn_map(rng, smooth=True), rng.uniform(-1, 1, 7)
    model = sg.delay_map(text, a=0.75, b=2)
    value, slope = at(model, lagged, "b", b=-0.5)
    assert value == pytest.approx(model.with_parameters(b=-0.5).evaluate(lagged), abs=1e-12)
    ends = [python_value(text, lagged, a=0.75, b=-0.5 + step) for step in (1e-6, -1e-6)]
    assert slope == pytest.approx(float(ends[0] - ends[1]) / 2e-6, abs=1e-7, rel=1e-6)


NETWORKS = [
    sg.perceptron([w, 0.5 - v * w, -1], gain=1.5, activation="erf(u)", bias=v / 3),
    sg.perceptron(sg.fourier(3, 1, a=w, phi=v, offset=w * v), shortcut=[v, 0, 0.1]),
    sg.two_layer([[w, 1, 0], [0, v, 1]], [sympy.exp(w), 2], gain=w + 1, output_bias=v),
    sg.network((sg.parameter("w") * sg.filters([[1, v, 0]]) + v).through("u/sqrt(1 + u^2)")),
]


@pytest.mark.parametrize("written", NETWORKS)
def test_the_parameter_graph_of_a_network(written):
    lagged, model = np.array([0.3, -0.2, 0.5]), written.with_parameters(v=0.4, w=0.7)
    for name in "vw":
        value, slope = at(model, lagged, name, **{name: -0.25})
        here, *ends = (
            model.with_parameters(**{name: -0.25 + step}).evaluate(lagged)
            for step in (0, 1e-6, -1e-6)
        )
        assert (value, slope) == pytest.approx((here, (ends[0] - ends[1]) / 2e-6), abs=1e-8)
    assert model.with_parameters(v=None, w=None) == written == model.with_symbols
    assert pickle.loads(pickle.dumps(model)) == model


def test_another_gain_keeps_the_parameters():
    model = sg.perceptron([w, -1]).with_parameters(w=0.5)
    expected = sg.perceptron([w, -1], gain=2).with_parameters(w=0.5)
    assert model.with_gain(2) == model.replace(gain=2) == expected
    assert model.with_parameters(gain=None).with_gain(2) == expected
    assert model.with_parameters(gain=None).parameters == {"gain": None, "w": sympy.S.Half}
    assert sg.perceptron([1]).with_parameters(gain=None).with_gain(3) == sg.perceptron([1], 3)
    with pytest.raises(sg.SgenError, match="no parameter 'gain'; choose from r"):
        sg.delay_map("r*x1", r=1).with_gain(2)
    assert sg.delay_map("gain*x1 + 1", gain=1).with_gain(3).evaluate([2]) == 7


@pytest.mark.parametrize(("n", "value"), [(0, 2), (1, -1), (2, 5), (3, -7), (-1, 0.5)])
def test_a_whole_exponent_takes_a_negative_base(n, value):
    model = sg.delay_map("1 + x1^n", n=n)
    assert model.evaluate([-2]) == value == sg.simulate(model, 1, [-2])[0]


def test_a_leaf_can_be_freed_or_follow_a_symbol():
    x = sg.filters([[1]])
    model = sg.network(sg.parameter("r", 1) * x)
    assert model.with_parameters(r=None) == sg.network(sg.parameter("r") * x)
    model = sg.network(sg.parameter("r", 2 * v) * x).with_parameters(v=3)
    assert model.parameters == {"gain": 1, "r": 6, "v": 3}
    assert at(model, np.array([5.0]), "v") == (30, 10)


def test_a_symbolic_constant_of_a_linear_model():
    assert sg.linear([0.5], constant=w).with_parameters(w=2).evaluate([2]) == 3


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: sg.perceptron([sympy.Symbol("x1")]), "name of a lag"),
        (lambda: sg.perceptron([w, sympy.Symbol("w", real=True)]), "2 different symbols"),
        (lambda: sg.delay_map(sympy.Symbol("x1") * sympy.Symbol("x1", real=True)), "2 different"),
        (lambda: sg.perceptron([sympy.Symbol("gain")]), "only the gain"),
        (lambda: sg.perceptron([1], activation="tanh(u^0.123456789)"), "too long"),
        (lambda: sg.perceptron([1], activation="a*u"), "u alone"),
        (lambda: sg.perceptron([1], activation="abs(sin(u))"), "kinks"),
        (lambda: sg.perceptron([1], activation="abs((u + 1)^999*(u + 2)^999 - 1)"), "kinks"),
        (lambda: sg.perceptron([1], activation=sympy.floor(w)), "unknown function 'floor'"),
        (lambda: sg.delay_map(sympy.Piecewise((w, w > 0), (0, True))), "unknown function 'Piece"),
    ],
)
def test_what_is_unclear_is_refused(build, cause):
    with pytest.raises(sg.SgenError, match=cause):
        build()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("__import__('os').getcwd()", "unknown function"),
        ("x1.real", "needs an operator"),
        ("[x1 for x1 in ()]", "needs a number"),
        ("lambda: x1", "needs an operator"),
        ("gamma(x1)", "unknown function"),
        ("x1*9**9**9**9", "huge power"),
        ("x1**10**10", "huge power"),
        ("((x1 + 1)**999)**999", "huge power"),
        ("x1*exp(exp(exp(exp(9))))", "huge power|float64"),
        ("x1*1e999999999", "finite number"),
        ("(" * 9999 + "x1" + ")" * 9999, "nested"),
        ("-" * 9999 + "x1", "nested"),
        ("x1+" * 10**6, "longer than"),
        ("x99999999999999999999", "longest lag"),
        ("x1*erfc(1e308)", "too large"),
        ("x1*54**0.777777777", "fractional power"),
        ("x1/0.999999999999**1e-308", "fractional power"),
        ("x1*acos(cos(1e308))", "cannot work out"),
        ("x1/0", "infinite"),
        ("x1*(-8)**(1/3)", "real"),
        ("x1*" + "abs(1 - sin(" * 24 + "sqrt(2)" + "))" * 24 + "*", "too long|needs a number"),
    ],
    ids=lambda text: text[:24],
)
def test_hostile_text_gets_one_message(text, cause):
    with pytest.raises(sg.SgenError, match=cause):
        sg.delay_map(text)


def test_a_declared_activation_may_be_piecewise():
    leaky = Activation("leaky", sympy.Piecewise((u / 4, u < 0), (u + 1, True)), (0,))
    assert (leaky.pieces, leaky.jumps) == ((u / 4, u + 1), (0,))
    steps = Activation("steps", sympy.floor(u) + u, (0,))
    assert steps.derivative(np.array([0.5])) == 1


@pytest.mark.parametrize(
    "text",
    ["sinh(u)/9", "asinh(u)", "u/sqrt(1 + u**2)", "u/(1 + abs(u))", "2*log(1 + u)", "atanh(u)/4"],
)
def test_fixed_points_of_formula_activations(text):
    model = sg.perceptron([2], activation=text)
    with mpmath.workdps(40):
        found = sg.fixed_points(model, digits=30, within=(-9, 9))
        assert all(abs(python_value(text, [], u=2 * p.value) - p.value) < 1e-28 for p in found)
    grid = np.linspace(-9, 9, 20000)
    excess = activation(text).function(2 * grid) - grid
    assert len(found) == np.sum(excess[1:] * excess[:-1] < 0)


@pytest.mark.parametrize(
    ("text", "slopes", "offsets"),
    [
        ("u/sqrt(1 + u^2)", (0, 0), (-1, 1)),
        ("u/(1 + abs(u))", (0, 0), (-1, 1)),
        ("max(u - 1, u/10)", (sympy.Rational(1, 10), 1), (0, -1)),
        ("u/2 + atan(u)", (sympy.S.Half,) * 2, (-sympy.pi / 2, sympy.pi / 2)),
        ("1/(1 - u^2)", None, None),
        ("u + log(1 + u^2)", None, None),
        ("sin(u)^3", None, None),
        ("u - u^3", None, None),
    ],
)
def test_the_ends_of_a_formula(text, slopes, offsets):
    found = pickle.loads(pickle.dumps(activation(text)))
    assert (found, found.slopes, found.offsets) == (activation(text), slopes, offsets)


@pytest.mark.parametrize(
    ("text", "weight", "wrong"),
    [
        ("max(u, u/10)", 0.5, "non_stationary"),
        ("max(u, u/10)", 1.5, "stationary"),
        ("max(u, u/10)", -3, "non_stationary"),  # two steps multiply by 0.9
        ("max(u, u/10)", -4, "stationary"),
        ("max(u, -3*u)", -0.5, "stationary"),
        ("min(u, 3*u)", 0.5, "stationary"),
        ("u/2 + atan(u)", 1.9, "non_stationary"),
        ("u/2 + atan(u)", 2.1, "stationary"),
        ("u/2 + atan(u)", 2, "stationary"),
        ("u/2 - atan(u)", 2, "non_stationary"),
        ("u*tanh(softplus(u))", 1.1, "stationary"),
    ],
)
def test_stationarity_of_a_formula_is_never_the_wrong_one(text, weight, wrong):
    assert sg.stationarity(sg.perceptron([weight], activation=text)).verdict != wrong


def test_a_bounded_formula_is_stationary():
    model = sg.perceptron([3, -2], activation="u/sqrt(1 + u^2)")
    assert sg.stationarity(model).verdict == "stationary"


@pytest.mark.parametrize(
    "text", ["abs(exp(x1))", "tan(x1 + pi/2)", "abs(2**x1 - 3)", "abs(x1**x1)"]
)
def test_what_sympy_rewrites_stays_real(text):
    model, expected = sg.delay_map(text), float(python_value(text, [0.7]))
    assert (model.evaluate([0.7]), *sg.simulate(model, 1, [0.7])) == pytest.approx([expected] * 2)


@pytest.mark.parametrize(
    "model",
    [
        sg.delay_map("max(min(x1, 1), min(x1, 2), max(x2, 0))"),
        sg.delay_map("(1/1000)^x1"),
        sg.perceptron([formula("max(w, min(w, v))")]).with_parameters(w=1, v=2),
    ],
)
def test_pickling_simplifies_nothing(model):
    assert pickle.loads(pickle.dumps(model)) == model


@pytest.mark.parametrize(
    ("fact", "right", "wrong"), [("positive", 2, -1), ("positive", "1/3", 0), ("integer", -2, 0.5)]
)
def test_a_value_must_meet_the_assumptions_of_its_symbol(fact, right, wrong):
    s = sympy.Symbol("s", **{fact: True})
    for model in sg.delay_map(s * sympy.Symbol("x1")), sg.perceptron([s]), sg.perceptron([1], s):
        assert model.with_parameters(s=right).parameters["s"] == sympy.S(right)
        with pytest.raises(sg.SgenError, match=rf"s cannot be .* {fact}=True"):
            model.with_parameters(s=wrong)


@pytest.mark.parametrize("text", ["(-1)^u", "tan(2)^(u^2)*u"])
def test_a_negative_number_has_no_varying_power(text):
    with pytest.raises(sg.SgenError, match="positive base"):
        sg.perceptron([1], activation=text)
    with pytest.raises(sg.SgenError, match="positive base"):
        sg.delay_map(text.replace("u", "x1"))


def test_a_switch_that_is_never_thrown_is_no_kink():
    points = sg.fixed_points(sg.perceptron([1], activation="max(2*u + u^2, -5)"))
    assert [point.value for point in points] == [-1, 0]


def test_pieces_that_sympy_cannot_tell_apart_are_refused():
    with pytest.raises(sg.SgenError, match="cannot work out"):
        activation("min(-u^2, -0.999999999999*(1e308 - 1))*u")


def test_a_maximum_is_typeset_as_written():
    assert "max" in sg.delay_map("max(x1, x1 + 1)").to_latex()
    assert "max" in sg.perceptron([1], activation="max(u, u + 1)").to_latex()


def test_an_exponent_with_a_pole_is_typeset():
    text = sg.delay_map("x1*relu(x2)^(2*min(-1/9, log(x1)))/3").to_latex()
    assert r"\min" in text and r"\max" in text


def test_the_slope_of_nested_switches():
    kinked = activation("max(u, 0, max(u, 0, -u/3) + abs(u^2 - 1/2) - u/3) + abs(u^2 - 1/2)")
    x = np.linspace(-2.01, 2, 30)
    quotients = (kinked.function(x + 1e-7) - kinked.function(x - 1e-7)) / 2e-7
    assert kinked.derivative(x) == pytest.approx(quotients, abs=1e-6)


@pytest.mark.parametrize("x", [-2.0, 0.0])
def test_an_exponent_that_is_not_varied_takes_any_base(x):
    graph = graph_varying(sg.delay_map("a*x1^n + 1", a=1, n=3), ["a"])
    signals = graph.forward(FLOAT64, np.array([[x]]), {"a": np.array([[5.0]])})
    assert signals[-1].item() == 5 * x**3 + 1
    assert graph.gradient(FLOAT64, signals, "a").ravel().tolist() == [15 * x**2, x**3]


def test_an_overflow_on_the_way_gives_no_warning():
    model = sg.delay_map("x1*exp(900*(1 - x2))")
    assert not np.isfinite([model.evaluate([0, 0]), *model.gradient([1, 0])]).any()
    assert sg.simulation.simulated_drift(model).suggests == "non_stationary"
