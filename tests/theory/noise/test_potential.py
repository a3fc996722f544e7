import numpy as np
import pytest
import sympy

import sgen_theory as sg
from sgen_theory.model.activations import activation
from sgen_theory.theory.noise import kramers, memory
from sgen_theory.theory.noise.landscape import INTEGRALS
from sgen_theory.theory.noise.potential import G, N, amplitudes, potential, sigma, tau

WEIGHTS = {
    "two_modes": (sg.fourier(200, 26, a=2) + sg.fourier(200, 53, a=2), 204 / 2),
    "bias": (sg.fourier(200, 0), 201),
}


@pytest.mark.parametrize("competition", WEIGHTS)
def test_the_barrier_series_converges_to_the_full_barrier_at_its_order(competition):
    weights, coldness = WEIGHTS[competition]
    series = potential(competition).barrier_series(5)
    errors = []
    for distance in (0.04, 0.02):
        found = sg.passage_time(sg.perceptron(weights, (1 + distance) / 200), sg.Gaussian(0.05))
        errors.append(found.barrier * 0.05**2 / coldness - float(series.subs(tau, distance)))
    assert np.log2(errors[0] / errors[1]) == pytest.approx(6, abs=0.1)


def test_the_cubic_potential_is_the_limit_of_the_full_one():
    form, (m, r) = potential("bias_and_mode"), amplitudes((1, 2))
    point = {m: 0.03, r: 0.04, tau: 0.001, G: 1.001}
    full, cubic = (float(u.subs(point).evalf(8)) for u in (form.full, form.cubic))
    assert full == pytest.approx(cubic, rel=0.01)


def test_the_stochastic_equations_keep_the_boltzmann_law():
    form, radii = potential("two_modes"), amplitudes((2, 2))
    density = sympy.prod(radii) * sympy.exp(-form.cubic * N / (2 * sigma**2))
    for r, equation in zip(radii, form.equations, strict=True):
        (push,) = (s for s in equation.free_symbols if s.name.startswith("xi"))
        current = (
            equation.rhs.subs(push, 0) * density
            - equation.rhs.diff(push) ** 2 * density.diff(r) / 2
        )
        assert sympy.expand(current / density) == 0


@pytest.mark.parametrize("origin", [0, 1])
def test_the_cubic_time_of_a_fixed_point_and_a_cycle_is_the_limit_of_the_full_one(origin):
    size = 20_001
    model = sg.perceptron(sg.fourier(size, 4567, a=2, offset=1), (1 + 1e-4) / size)
    start = np.cos(2 * np.pi * origin * 4567 * np.arange(size) / size)
    found = sg.passage_time(model, sg.Gaussian(0.003), start=start)
    cubic, full = (found.rung(f"{kind} Kramers-Langer") for kind in ("cubic", "full"))
    assert float(cubic.steps / full.steps) == pytest.approx(1, abs=0.005)
    assert kramers.B not in cubic.formula.free_symbols


@pytest.mark.parametrize("name", INTEGRALS)
def test_the_integrals_belong_to_their_activations(name):
    u = np.linspace(-20, 20, 81)
    slope = (INTEGRALS[name](u + 1e-5) - INTEGRALS[name](u - 1e-5)) / 2e-5
    np.testing.assert_allclose(slope, activation(name).function(u), atol=1e-8)


@pytest.mark.parametrize("slope", [0.2, 0.999, 1.001, 2.5])
def test_the_rate_is_that_of_the_recursion(slope):
    size = 400
    path = sg.simulate(sg.linear([slope / size] * size), 2, np.ones(size), burn_in=30 * size)
    rate = memory.window_rate(slope).real
    assert (size + 1) * np.log(path[1] / path[0]) == pytest.approx(rate, rel=2e-3)
    assert memory.speed_factor(slope) == pytest.approx(rate / (2 * slope - 2), rel=1e-4)
