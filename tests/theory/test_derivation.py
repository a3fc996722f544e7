import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest
import sympy

import sgen_theory as sg
from sgen_theory.cli.main import main
from tests.support import DATA

REFERENCE = json.loads((DATA / "delay-maps.json").read_text())["hopf"]
w1, w2, b = sympy.symbols("w1 w2 b")
LOGISTIC = sg.delay_map("r*x1*(1 - x2)")


def at(formula, numbers):
    return formula.xreplace({s: sympy.S(numbers[s.name]) for s in formula.free_symbols})


@pytest.mark.parametrize("case", REFERENCE[:4], ids=lambda case: case["name"])
def test_closed_forms_have_the_reference_values(case):
    crossings = sg.derive(sg.delay_map(case["formula"])).crossings
    (hopf,) = [c for c in crossings if c.kind == "hopf" and c.value.evalf() > 0]
    for name in ("critical", "frequency", "value", "lyapunov_coefficient"):
        assert abs(getattr(hopf, name).evalf(45) / sympy.Float(case[name], 45) - 1) < 1e-35


@pytest.mark.parametrize(
    ("source", "name", "kind", "numbers"),
    [
        *[(f"x1*exp(r*(1 - x{n}/K))", "r", "hopf", {"K": 3}) for n in (2, 3, 4)],
        *[(f"r*x1/(1 + b*x{n})", "r", "hopf", {"b": 2}) for n in (3, 4)],
        ("x1*exp(r*(1 - x1/K))", "r", "flip", {"K": 3}),
        ("1 - a*x1**2 + b*x2", "a", "flip", {"b": 0.3}),
        (sg.perceptron([w1, w2]), "gain", "hopf", {"w1": 0.6, "w2": -1.1}),
        (sg.perceptron([w1, w2]), "gain", "flip", {"w1": -0.9, "w2": 0.2}),
        (sg.perceptron(sg.fourier(11, 2), bias=b), "gain", "hopf", {"b": 0.3}),
    ],
)
def test_the_amplitude_law_predicts_a_literal_loop(source, name, kind, numbers):
    model = sg.delay_map(source) if isinstance(source, str) else source
    found = [c for c in sg.derive(model, name).crossings if c.kind == kind]
    (crossing,) = [c for c in found if at(c.requires, numbers) and at(c.critical, numbers) > 0]
    value = float(at(crossing.critical, numbers) + 2e-4 / at(crossing.growth, numbers))
    numbers = numbers | {name: value}
    size, level = (
        float(at(crossing.amplitude_law.rhs, numbers)) ** 0.5,
        at(crossing.fixed_point, numbers),
    )
    numeric = model.with_parameters(**numbers)
    if model.formula is None:
        weights, bias = value * numeric.stack[0].matrix[0], numbers.get("b", 0)
        step = lambda *lags: np.tanh(weights @ lags + bias)  # noqa: E731
    else:
        lags = sympy.symbols(f"x1:{model.lags + 1}")
        step = sympy.lambdify(lags, model.formula.subs(numbers), "math")
    path = [float(level)] * (model.lags - 1) + [float(level) + size]
    for _ in range(40_000):
        path.append(step(*path[: -model.lags - 1 : -1]))
    tail = np.array(path[-4096:]) - np.mean(path[-4096:])
    assert tail.std() * (2**0.5 if kind == "hopf" else 1) == pytest.approx(size, rel=0.01)
    peak = np.abs(np.fft.rfft(tail)).argmax() * 2 * np.pi / len(tail)
    assert peak == pytest.approx(float(at(crossing.frequency, numbers)), abs=0.01)


def test_only_losses_of_stability_are_crossings():
    found = [(c.kind, c.critical) for c in sg.derive(LOGISTIC).crossings]
    assert found == [("transcritical", 1), ("flip", -1), ("transcritical", 1), ("hopf", 2)]
    assert "hopf" not in [c.kind for c in sg.derive(sg.delay_map("r*x1/(1 + x2)")).crossings]


@pytest.mark.parametrize(
    "model",
    [
        sg.delay_map("erf(w*(x1/2 - x2) + 1/5)"),
        sg.delay_map("(a*x1 + x2 + x3 + 1)**900"),
        sg.delay_map("1 - a*abs(x1) + x2/3"),
        sg.perceptron(np.cos(np.arange(500.0) ** 2)),
    ],
)
def test_without_a_closed_form_the_equations_remain(model):
    result = sg.derive(model)
    assert not result.complete and [c.kind for c in result.crossings] == ["fold", "flip", "hopf"]
    assert all(c.critical is None and c.equations and c.remark for c in result.crossings)


def test_every_symbol_is_named_and_none_is_taken_from_the_user():
    result = sg.derive(sg.delay_map("A*x1*(1 - c*x2)"), "A")
    meanings = dict(result.symbols)
    assert all(step.equation.free_symbols <= meanings.keys() for step in result.steps)
    assert str(result.crossings[-1].amplitude_law) == "Eq(A'**2, (A - 2)/c**2)"


def test_threads_and_pickles_agree():
    with ThreadPoolExecutor(2) as pool:
        one, other = pool.map(sg.derive, [LOGISTIC] * 2)
    assert one == other == pickle.loads(pickle.dumps(one))


def test_an_unclear_parameter_is_refused():
    with pytest.raises(sg.SgenError, match="parameters a, b; say which one varies"):
        sg.derive(sg.delay_map("1 - a*x1**2 + b*x2"))


def test_the_command_prints_the_steps(capsys):
    assert main(["derive", "--formula", "r*x1*(1 - k*x2)", "--set", "k=1"]) == 0
    assert "omega = pi/3" in capsys.readouterr().out


def test_names_stay_text():
    result = sg.derive(sg.perceptron([sympy.Symbol(r"<b>$\input{x}%"), -1]))
    assert r"\input" not in result.to_latex() and "<b>" not in result._repr_html_()


def test_a_long_name_is_set_apart_from_its_neighbours():
    latex = sg.derive(sg.perceptron([b, -1])).to_latex()
    assert r"b \mathinner{\mathit{gain}}" in latex and r"-1 \cdot" not in latex


def test_a_crossing_s_equations_are_typeset():
    assert "Eq(" not in sg.derive(LOGISTIC).crossings[-1]._repr_html_()


def test_a_symbolic_power_of_zero_hides_no_crossing():
    first = sg.derive(sg.delay_map("r*x1/(1 + x2**n)"), "r").crossings[0]
    assert (first.kind, first.fixed_point, first.critical) == ("transcritical", 0, 1)
    assert "pitchfork" in first.remark


@pytest.mark.parametrize(
    ("activation", "kind"),
    [("tanh", "pitchfork"), ("exp(u) - 1", "transcritical"), ("u - u**3 + u**4", "pitchfork")],
)
def test_a_symbolic_onset_at_frequency_zero_has_the_kind_of_the_numeric_one(activation, kind):
    for size in (sympy.Symbol("a", positive=True), 1):
        model = sg.perceptron(sg.fourier(4, 0, size), activation=activation)
        assert sg.onset(model, 6).kind == kind


def in_numbers(g, lags, level, frequency):
    """Return D(l) and Re c at l = exp(i frequency), from numerical derivatives of g."""
    turn = mpmath.expj(frequency)

    def form(*modes):
        def moved(*t):
            shifts = (mpmath.fdot(t, [m**-j for m in modes]) for j in range(1, lags + 1))
            return g(*(level + shift for shift in shifts))

        return mpmath.diff(moved, [0] * len(modes), [1] * len(modes))

    h20, h11 = form(turn, turn) / (1 - form(turn**2)), form(turn, 1 / turn) / (1 - form(1))
    force = form(turn, turn, 1 / turn) / 2 + h11 * form(turn, 1) + h20 * form(1 / turn, turn**2) / 2
    delay = (form(turn * (1 - 1e-9)) - form(turn * (1 + 1e-9))) / 2e-9
    return 1 - form(turn), (force / delay).real


@pytest.mark.parametrize(
    ("formula", "name", "numbers"),
    [
        ("s*x1 + r*x3*exp(-x3)", "r", {"s": 0.7}),
        ("a - b*x2 - x1**2 + R*x1*x2", "b", {"a": 0.4, "R": 0.3}),
        ("r*x1/(1 + x2**n)", "r", {"n": 2.5}),
    ],
)
def test_formulas_with_roots_agree_with_numerical_derivatives(formula, name, numbers):
    model = sg.delay_map(formula)
    result = sg.derive(model, name)
    found = [c for c in result.crossings if c.kind == "hopf" and at(c.requires, numbers)]
    assert result.complete and found
    for hopf in found:
        values = numbers | {name: at(hopf.critical, numbers)}
        lags = sympy.symbols(f"x1:{model.lags + 1}")
        g = sympy.lambdify(lags, model.formula.subs(values), "mpmath")
        level, frequency = (float(at(f, values)) for f in (hopf.fixed_point, hopf.frequency))
        gap, lyapunov = in_numbers(g, model.lags, level, frequency)
        assert abs(gap) < 1e-12 and g(*[level] * model.lags) == pytest.approx(level)
        assert float(at(hopf.lyapunov_coefficient, numbers)) == pytest.approx(lyapunov, rel=1e-5)


@pytest.mark.parametrize(
    ("activation", "kind"),
    [("elu", "pitchfork"), ("hardtanh", "pitchfork"), ("min(u + u^2, 2)", "transcritical")],
)
def test_a_kinked_unit_at_rest_crosses_as_its_onset_says(activation, kind):
    N = sympy.Symbol("N", positive=True, integer=True)
    model = sg.perceptron(sg.fourier(N, 0), activation=activation)
    (crossing,) = sg.derive(model).crossings
    assert (crossing.kind, crossing.critical) == (kind, 1 / N)
    assert sg.onset(model).kind == sg.onset(model.with_parameters(N=3)).kind == kind


def test_a_kinked_unit_with_a_shortcut():
    # The multipliers solve l^2 - (gain/2 + 1/10) l + gain = 0.
    result = sg.derive(sg.perceptron([0.5, -1], activation="elu", shortcut=[0.1, 0]))
    hopf = result.crossings[-1]
    assert (hopf.critical, sympy.cos(hopf.frequency)) == (1, sympy.Rational(3, 10))
    assert hopf.lyapunov_coefficient is None and not result.complete
