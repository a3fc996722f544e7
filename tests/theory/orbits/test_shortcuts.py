"""The solvers' shortcuts, each against the long way."""

from fractions import Fraction

import numpy as np
import pytest

import sgen_theory as sg
from sgen_theory.theory.orbits.continuation.cycles import Cycles
from sgen_theory.theory.orbits.solver import resonance
from sgen_theory.theory.orbits.solver.balance import Balance, grown, resolve
from sgen_theory.theory.orbits.solver.filter_bank import FilterBank
from sgen_theory.theory.orbits.solver.guess import shapes
from sgen_theory.theory.orbits.solver.jacobian import Jacobian


@pytest.fixture(scope="module")
def circle():
    model = sg.perceptron([1, -1.3], 2, bias=0.3)
    bank = FilterBank(model)
    guess, _ = next(shapes(bank, sg.simulate(model, 4000, seed=0), None, ()))
    return bank, resolve(bank, guess, 1e-6).wave


@pytest.mark.parametrize("lags", [1, 2, 3, 9])
@pytest.mark.parametrize("period", [2, 3, 8, 31])
def test_a_cycles_determinants_are_those_of_the_product_of_its_steps(lags, period):
    random = np.random.default_rng([lags, period])
    for _ in range(5):
        weights, values = random.normal(size=lags), 0.3 * random.normal(size=period)
        product = np.eye(lags)
        for time in range(period):
            step, window = np.eye(lags, k=-1), values[(time - 1 - np.arange(lags)) % period]
            step[0] = weights / np.cosh(weights @ window) ** 2
            product = step @ product
        expected = np.linalg.det([np.eye(lags) - product, np.eye(lags) + product])
        cycles = Cycles(FilterBank(sg.perceptron(weights)), period, (1,), 1.0)
        found = cycles.determinants(np.r_[values, 1.0])
        assert found == pytest.approx(expected / np.linalg.norm(expected), abs=1e-8)


@pytest.mark.parametrize(("change", "factorisations"), [(1e-7, []), (0.5, [np.float32])])
def test_borrowed_factors_serve_only_a_near_system(circle, monkeypatch, change, factorisations):
    bank, wave = circle
    wave = grown(wave, np.array([[0, order] for order in range(250)]))
    (earlier := Balance(bank, wave).jacobian().reusing(None)).response(-1)
    moved = Balance(bank, wave.replace(gain=wave.gain + change, turns=wave.turns + change / 10))
    expected, calls, factorise = moved.jacobian().response(-1), [], Jacobian._factorised
    monkeypatch.setattr(
        Jacobian, "_factorised", lambda self, real: calls.append(real) or factorise(self, real)
    )
    found = moved.jacobian().reusing(earlier).response(-1)
    assert found == pytest.approx(expected, abs=1e-5 * abs(expected).max())
    assert calls == factorisations


def test_a_system_beyond_single_precision_is_solved_in_double(circle):
    bank, wave = circle
    balance = Balance(bank, grown(wave, np.array([[0, order] for order in range(250)])))
    rough = balance.jacobian().reusing(None)
    rough.accuracy = 0.0
    assert (rough.response(-1) == balance.jacobian().response(-1)).all()


@pytest.mark.parametrize("longest", [5, 20, 60])
def test_a_sketched_detuning_is_near_the_solved_one_at_every_phase(circle, longest):
    bank, wave = circle
    ratio = Fraction(wave.turns[0]).limit_denominator(longest)
    held = resolve(bank, resonance.on_cycle(wave, {0: ratio}), 1e-6)
    for _ in range(18):
        shift = resonance.turning(held.jacobian(), held.wave, [0.35 / ratio.denominator])
        guess = held.wave.with_vector(held.wave.vector + shift)
        held, sketch = resolve(bank, guess, 1e-6), resonance._sketched(bank, guess, 1e-14)
        assert sketch.wave.turns == pytest.approx(held.wave.turns, rel=0.02)
