"""The local equations and normal forms, against reference values and literal loops."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
import sympy
from flint import arb

import sgen_theory as sg
from sgen_theory.core.precision import working_precision
from sgen_theory.theory.bifurcations import coefficients
from sgen_theory.theory.bifurcations.arclength import Lost, follow, located, newton, polished
from sgen_theory.theory.bifurcations.local import Local

REFERENCE = json.loads((Path(__file__).parents[2] / "data" / "delay-maps.json").read_text())


@pytest.mark.parametrize("case", REFERENCE["hopf"], ids=lambda case: case["name"])
def test_polished_points_and_coefficients_match_the_reference(case):
    local = Local(sg.delay_map(case["formula"], **case["parameters"]), [case["parameter"]])

    def equations(point):
        place = local.at(point[:2])
        d = place.characteristic(point[2])
        row = [*d.gradient, d.by_frequency]
        rows = [[*place.gradient, 0], [z.real for z in row], [z.imag for z in row]]
        return [place.excess, d.value.real, d.value.imag], rows

    names = "value", "critical", "frequency"
    rough = [float(case[name]) for name in names]
    (c,) = coefficients.neimark_sacker(local.at(rough[:2]), rough[2])
    assert c.real == pytest.approx(float(case["lyapunov_coefficient"]), rel=1e-12)
    with working_precision(50):
        for system in (equations, lambda point: (equations(point)[0], None)):
            found = polished(system, np.round(rough, 4), [1, 1, 1], 45)
            assert all(abs(a - arb(case[n])) < 1e-38 for a, n in zip(found, names, strict=True))
        (c,) = coefficients.neimark_sacker(local.at(found[:2]), found[2])
        assert abs(c.real - arb(case["lyapunov_coefficient"])) < 1e-35


def test_real_normal_forms_of_maps_of_one_lag():
    local = Local(sg.delay_map("s*x1 + a*x1**2 + b*x1**3", s=1, a=2, b=3), ["s", "a"])
    assert coefficients.flip(local.at([0, -1, 2])) == pytest.approx([-(2**2) - 3])
    assert coefficients.fold(local.at([0, 1, 2])) == pytest.approx([2])
    assert coefficients.fold(local.at([0, 1, 0]), 2) == pytest.approx([0, 3])


def test_second_lyapunov_coefficient_predicts_the_decay_at_a_chenciner_point():
    q = math.sqrt(0.9)
    local = Local(sg.delay_map("x1/2 - x2 + q*x1*x2 - x2**3/5", q=q), ["q"])
    first, second = coefficients.neimark_sacker(local.at([0, q]), math.acos(0.25), 2)
    assert abs(first.real) < 1e-14
    x = [0.0, 0.04]
    for _ in range(200_000):
        x.append(x[-1] / 2 - x[-2] + q * x[-1] * x[-2] - x[-2] ** 3 / 5)
    window = np.hanning(2000) / np.hanning(2000).sum()
    early, late = (window @ np.square(part) / 2 for part in (x[:2000], x[-2000:]))
    assert (early**-2 - late**-2) / (4 * 198_000) == pytest.approx(second.real, rel=0.02)


def test_derivatives_of_a_network_with_symbols_match_differences():
    b, phi = sympy.symbols("b phi")
    model = sg.perceptron(sg.fourier(12, "2.3", phi=phi), bias=b).with_parameters(b=0, phi=0)
    local, point = Local(model, ["gain", "b", "phi"]), np.array([0.3, -0.7, 0.2, 0.1])
    place = local.at(point)
    moved = model.with_parameters(gain=-0.7, b=0.2, phi=0.1)
    assert place.slopes == pytest.approx(moved.gradient(np.full(12, 0.3)))
    for index, step in enumerate(1e-6 * np.eye(4)):
        up, down = local.at(point + step), local.at(point - step)
        assert (up.excess - down.excess) / 2e-6 == pytest.approx(place.gradient[index], abs=1e-8)
        change = (up.characteristic(1).value - down.characteristic(1).value) / 2e-6
        assert change == pytest.approx(place.characteristic(1).gradient[index], abs=1e-8)


def test_a_curve_closes_or_ends_with_its_reason():
    def circle(u):
        return [u[0] ** 2 + u[1] ** 2 - 1], None

    steps = list(follow(circle, [1, 0], [0, 1], [1, 1]))
    assert steps[-1].ending == "closed"
    assert np.unwrap([math.atan2(*s.point[::-1]) for s in steps])[-1] == pytest.approx(2 * math.pi)
    index = next(i for i, step in enumerate(steps) if step.point[0] < 0.6)
    pair = steps[index - 1].point, steps[index].point
    assert located(circle, *pair, lambda u: u[0] - 0.6, [1, 1]) == pytest.approx([0.6, 0.8])
    with pytest.raises(Lost, match="not finite"):
        list(follow(lambda u: ([u[1] if u[0] < 1 else math.nan], [[0, 1]]), [0, 0], [1, 0], [1, 1]))


def test_newton_gives_up_on_a_step_whose_square_overflows():
    with pytest.raises(Lost):
        newton(lambda u: ([1.0], [[1e-200]]), [0.0], [1.0])


def test_newton_never_evaluates_at_infinity():
    with pytest.raises(Lost, match="singular"):
        newton(lambda u: ([math.cos(u[0])], [[1e-320]]), [0.0], [1.0])
