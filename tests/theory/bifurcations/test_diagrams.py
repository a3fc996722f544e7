"""``bifurcation_diagram`` in any parameter, against closed forms and lists of fixed points."""

import numpy as np
import pytest
import sympy
from matplotlib.figure import Figure
from scipy.optimize import fsolve

import sgen_theory as sg
from sgen_theory.theory.orbits.continuation.branch import Branch
from sgen_theory.theory.orbits.continuation.start import first_birth
from sgen_theory.theory.orbits.solver.floquet import Floquet
from tests.theory.bifurcations.test_local import REFERENCE

b = sympy.Symbol("b")


def events(diagram):
    return [(event.kind, pytest.approx(event.critical, abs=1e-10)) for event in diagram.events]


def test_the_logistic_cascade():
    (case,) = REFERENCE["flips"]
    diagram = sg.bifurcation_diagram(sg.delay_map(case["formula"], r=0.5), 3.6)
    first, *flips = diagram.events
    assert (first.kind, first.critical) == ("transcritical", pytest.approx(1))
    assert [event.period for event in flips] == [2**k for k in range(9)]
    for event, critical in zip(flips, case["critical"], strict=False):
        assert abs(event.critical - float(critical)) < event.error < 1e-10
    assert "not followed" in flips[-1].remark
    assert diagram.plot(Figure().subplots()).get_xlabel() == "r"


def test_the_logistic_map_as_a_network():
    model = sg.two_layer([[1], [1], [1]], [-1, 0.25, -0.25], 3.5, "square", bias=[0, 1, -1])
    expected = [("transcritical", 1), ("flip", 3), ("flip", 1 + 6**0.5)]
    assert events(sg.bifurcation_diagram(model)) == expected
    cycle = sg.orbit(model)
    assert (cycle.period, sg.onset(model).kind) == (4, "transcritical")
    assert [event.kind for event in cycle.route] == [kind for kind, _ in expected]


def test_henons_flip_from_period_64():
    model = sg.delay_map("1 - a*x1**2 + b*x2", a=0.1, b=0.3)
    found = {e.period: e.critical for e in sg.bifurcation_diagram(model, 1.06, "a").events}
    assert (found[1], found[2]) == pytest.approx((0.3675, 0.9125), abs=1e-12)
    assert 1.05797 < found[64] < 1.05799


def test_the_fold_of_a_circle():
    model = sg.two_layer([[0.5, -1], [1, -2]], [1.6, -0.3], 1.2)
    hopf, fold = sg.bifurcation_diagram(model).events
    assert (hopf.kind, fold.kind, fold.period) == ("hopf", "fold", None)
    assert fold.gain == pytest.approx(0.97975, abs=5e-6) and fold.error < 1e-6
    start = sg.simulate(model.with_gain(1.001), 3000, history=[1, 1])
    for change, survives in ((1e-5, True), (-1e-5, False)):
        run = sg.simulate(model.with_gain(fold.gain + change), 100_000, history=start)
        assert (np.ptp(run[-50:]) > 0.1) == survives


@pytest.mark.parametrize(
    ("formula", "start", "stop", "expected"),
    [
        ("x1 + a + x1**2", 1, -1.2, [("fold", 0), ("flip", -1)]),
        ("x1 + a*x1 - x1**3", -0.5, 1.1, [("pitchfork", 0), ("flip", 1)]),
        ("x1 + a*x1 - x1**3 + 2e-9", -0.5, 0.5, [("fold", 3e-6)]),
        ("x1 + 1/100 - (x1 - 3)**2 - (a - 0.37)**2", -1, 2, [("fold", 0.27), ("fold", 0.47)]),
        ("-(1 + a)*x1 - x1**3 + x1**5", -0.5, -0.1, []),
        ("x1*exp(a*(1 - x1))", 0, 2.3, [("flip", 2)]),
        ("a*x1*(1 - x2)", 2.1, 0.5, [("hopf", 2), ("transcritical", 1)]),
    ],
)
def test_events_of_fixed_points(formula, start, stop, expected):
    diagram = sg.bifurcation_diagram(sg.delay_map(formula, a=start), stop)
    assert events(diagram) == expected
    assert not any(curve.ending for curve in diagram.branches)


def test_a_range_that_starts_past_the_onset():
    diagram = sg.bifurcation_diagram(sg.delay_map("r*x1*(1 - x1)", r=3.2), 3.5)
    assert events(diagram) == [("flip", 1 + 6**0.5)]
    (cycle,) = (curve for curve in diagram.branches if curve.period == 2)
    assert cycle.parameter_values[[0, -1]] == pytest.approx([3.2, 3.5])
    assert cycle.maxima[0] == pytest.approx((4.2 + (4.2 * 0.2) ** 0.5) / 6.4)


@pytest.mark.parametrize(
    ("formula", "start", "stop", "expected", "oscillations"),
    [
        ("a*x1*(1 - x1)", 3, 3.3, [("flip", 3)], ["cycle"]),
        ("a*x1*(1 - x1)", 1, 3, [("transcritical", 1), ("flip", 3)], []),
        ("a*x1*(1 - x2)", 2.1, 2, [("hopf", 2)], ["circle"]),
        (  # at a = 0 the cycle 1, -1 also has a multiplier 1
            "-(1 + a)*x1 - x1**3 + x1**5",
            -0.5,
            0,
            [("flip", 0), ("fold", -0.25), ("pitchfork", 0)],
            ["cycle"],
        ),
    ],
)
def test_a_bifurcation_right_on_an_end(formula, start, stop, expected, oscillations):
    diagram = sg.bifurcation_diagram(sg.delay_map(formula, a=start), stop)
    assert events(diagram) == expected
    assert [c.kind for c in diagram.branches if c.kind != "fixed_point"] == oscillations


def test_a_cycle_from_an_unstable_point_says_where_it_becomes_stable():
    # On the cycle x, -x: a = 1.3 (1 + x^4), and a multiplier is 1 at x^4 = 3/23.
    diagram = sg.bifurcation_diagram(sg.delay_map("a*x2/(1 + x2**4) + 0.3*x1", a=1), 1.6)
    (event,) = diagram.events
    assert (event.kind, event.period) == ("pitchfork", 2)
    assert abs(event.critical - 1.3 * 26 / 23) < event.error < 1e-6


def test_an_empty_diagram_says_so():
    diagram = sg.bifurcation_diagram(sg.delay_map("x1 + a + x1**2", a=1), 2)
    assert not diagram.branches and "no fixed point" in diagram.remark


def test_the_fold_of_a_cycle():
    model = sg.delay_map("-(1 + a)*x1 - x1**3 + x1**5", a=-0.5)
    assert events(sg.bifurcation_diagram(model, 0.05))[:2] == [("flip", 0), ("fold", -0.25)]


def test_both_edges_of_a_tongue_are_where_the_literal_cycle_has_a_multiplier_1():
    def step(x1, x2, r):
        return r * x1 * (1 - 0.18 * x1 - 0.82 * x2), x1

    def fold(unknowns):
        (x1, x2, r), product = unknowns, np.eye(2)
        for _ in range(6):
            product = [[r * (1 - 0.36 * x1 - 0.82 * x2), -0.82 * r * x1], [1, 0]] @ product
            x1, x2 = step(x1, x2, r)
        return x1 - unknowns[0], x2 - unknowns[1], np.linalg.det(product - np.eye(2))

    model = sg.delay_map("r*x1*(1 - 0.18*x1 - 0.82*x2)", r=1.3)
    diagram = sg.bifurcation_diagram(model, 2.45)
    edges = [event for event in diagram.events if event.period == 6]
    (cycle,) = (curve for curve in diagram.branches if curve.period == 6)
    assert len(edges) == 2
    for edge, inwards in zip(sorted(edges, key=lambda e: e.critical), (1, -1), strict=True):
        state, inside = (0.5, 0.4), edge.critical + inwards * 1e-3
        for _ in range(5000):
            state = step(*state, inside)
        exact = fsolve(fold, [*state, inside], xtol=1e-13)[2]
        assert abs(edge.critical - exact) < edge.error < 1e-10
        assert (inwards * (cycle.parameter_values[cycle.stable] - exact) > -edge.error).all()


def test_oscillations_between_two_onsets_are_drawn_once():
    network = sg.perceptron([0.5, -1], 1.3, bias=b).with_parameters(b=-2)
    diagram = sg.bifurcation_diagram(network, 2, "b")
    edge = float(sg.onset(network, parameter="b").critical)
    assert events(diagram) == [("hopf", edge), ("hopf", -edge)]
    _, circle = diagram.branches
    assert circle.parameter_values[[0, -1]] == pytest.approx([edge, -edge])
    diagram = sg.bifurcation_diagram(sg.delay_map("exp(-4*x1**2) + b", b=-0.82), 1)
    assert [curve.period for curve in diagram.branches if curve.period] == [2, 4]
    assert [event.period for event in diagram.events] == [1, 2, 2, 1]


@pytest.mark.parametrize("seed", range(5))
def test_every_fixed_point_is_on_a_branch_with_its_stability(seed):
    random = np.random.default_rng(seed)
    weights, output = abs(random.normal(size=(3, 2))) + 1, 2 * random.normal(size=3)
    biases = [b, *6 * random.normal(size=2)]
    model = sg.two_layer(weights, abs(output), bias=biases).with_parameters(b=-9)
    branches = sg.bifurcation_diagram(model, 9, "b", rivals=0).branches
    for value in random.uniform(-9, 9, size=6):
        drawn = []
        for curve in (curve for curve in branches if curve.kind == "fixed_point"):
            gaps = curve.parameter_values - value
            for i in np.flatnonzero(gaps[1:] * gaps[:-1] < 0):
                level = np.interp(
                    gaps[i] / (gaps[i] - gaps[i + 1]), [0, 1], curve.minima[i : i + 2]
                )
                drawn.append((pytest.approx(level, abs=0.02), curve.stable[i : i + 2].all()))
        points = sg.fixed_points(model.with_parameters(b=value))
        assert [(p.value, p.stable) for p in points] == sorted(drawn, key=lambda d: d[0].expected)


def test_a_pair_that_is_born_at_a_fold_of_the_gain():
    diagram = sg.bifurcation_diagram(sg.perceptron([1], bias=0.2), up_to=3)
    ((fold,), (_, pair)) = diagram.events, diagram.branches
    counts = [
        len(sg.fixed_points(sg.perceptron([1], fold.gain + d, bias=0.2))) for d in (-1e-11, 1e-11)
    ]
    assert (fold.kind, counts, pair.gains.min()) == ("fold", [1, 3], fold.gain)


def test_what_cannot_be_followed_says_why():
    (curve,) = sg.bifurcation_diagram(sg.delay_map("sqrt(a)*tanh(x1)/2 + 1", a=1), -1).branches
    assert "not finite" in curve.ending and curve.parameter_values[-1] == pytest.approx(0, abs=1e-6)
    periodic = sg.delay_map("x1 + a*sin(x1)", a=1)
    with pytest.raises(sg.SgenError, match="within="):
        sg.bifurcation_diagram(periodic, 2.1)
    assert events(sg.bifurcation_diagram(periodic, 2.1, within=(1, 4))) == [("flip", 2)]
    assert "from -1.8 to 2.2" in sg.bifurcation_diagram(periodic.replace(history=[0.2]), 1.1).remark
    with pytest.raises(sg.SgenError, match="another value as up_to"):
        sg.bifurcation_diagram(periodic)


def test_mirror_images_that_run_into_a_saddle():
    # The Hopf point is subcritical, and the map expands areas at the saddle: no circle is stable.
    model = sg.perceptron([b, -1], 1.1).with_parameters(b=1.92)
    diagram = sg.bifurcation_diagram(model, 2, "b")
    upper, lower = (curve for curve in diagram.branches if curve.kind == "circle")
    assert "fold" not in [event.kind for event in diagram.events]
    assert not upper.stable.any() and not lower.stable.any()
    assert lower.minima == pytest.approx(-upper.maxima)
    assert abs(upper.minima[-1]) < 1e-3 < upper.minima[0]  # it ends on the origin


def test_a_formula_that_is_odd_by_its_products_has_exact_mirror_images():
    model = sg.delay_map("0.23*x1 + r*x2/(1 + x2**8)", r=1)
    first, second = (c for c in sg.bifurcation_diagram(model, 1.1).branches if c.kind == "circle")
    assert (first.parameter_values == second.parameter_values).all()
    assert first.minima == pytest.approx(-second.maxima, abs=1e-14)


def test_mirrored_fixed_points_do_not_make_a_map_odd():
    # The even term and its slopes vanish at every fixed point.
    model = sg.delay_map("0.23*x1 + r*x2/(1 + x2**8) + 0.1*(x1 - x2)**2", r=1)
    diagram = sg.bifurcation_diagram(model, 1.1, within=(-2, 2))
    circles = [curve for curve in diagram.branches if curve.kind == "circle"]
    assert len(circles) == 2
    for curve in circles:
        start = model.replace(history=[curve.minima[0], curve.minima[0] + 0.01])
        series = sg.simulate(start.with_parameters(r=1.1), 20_000, burn_in=5000)
        expected = series.min(), series.max()
        assert (curve.minima[-1], curve.maxima[-1]) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("gain", [1.2, 1.5, 2.0])
def test_a_circles_exponent_is_its_mean_contraction_of_areas(gain):
    model = sg.perceptron([0.5, -1], gain)
    series = sg.simulate(model, 200_000, seed=0, burn_in=1000)
    bank, birth, _ = first_birth(model)
    wave = Branch(bank, birth.start, gain, birth.heading).end()
    expected = np.log(gain * (1 - series**2)).mean()
    assert Floquet(bank, wave).exponent == pytest.approx(expected, rel=2e-3)


def test_the_logistic_maps_window_of_period_3():
    diagram = sg.bifurcation_diagram(sg.delay_map("r*x1*(1 - x1)", r=3.8), 3.86)
    fold, flip = diagram.events
    assert [(event.kind, event.period) for event in diagram.events] == [("fold", 3), ("flip", 3)]
    assert abs(fold.critical - (1 + 8**0.5)) < fold.error
    # The multiplier is -1 on this polynomial in r (r - 2).
    assert np.polyval([1, -8, 18, -81], flip.critical * (flip.critical - 2)) == pytest.approx(
        0, abs=1e-8
    )
    assert "period 6" in flip.remark
    (window,) = (curve for curve in diagram.branches if curve.stable.any())
    for r, top in zip(
        window.parameter_values[window.stable][1:-1],
        window.maxima[window.stable][1:-1],
        strict=True,
    ):
        series = sg.simulate(sg.delay_map("r*x1*(1 - x1)", r=r), 3, [0.5], burn_in=5000)
        assert series.max() == pytest.approx(top, abs=1e-9)
