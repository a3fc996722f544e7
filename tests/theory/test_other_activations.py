import itertools
from collections import Counter

import numpy as np
import pytest
import sympy

import sgen_theory as sg
from sgen_theory.model.activations import u
from sgen_theory.theory.amplitude import g
from sgen_theory.theory.bit_generator import all_cycles, saturated_amplitude, square_waves
from sgen_theory.theory.even_activations import onset_condition, response, total
from tests.support import literal_path


def name(bits):
    return min(tuple(np.roll(bits, shift)) for shift in range(len(bits)))


@pytest.mark.parametrize("seed", range(8))
def test_all_cycles_are_those_of_a_literal_loop_from_every_start(seed):
    weights = np.random.default_rng(seed).normal(size=seed % 6 + 1)
    ends = Counter()
    for start in itertools.product((-1, 1), repeat=len(weights)):
        path = literal_path(lambda x: np.sign(weights @ x), start, 200)[70:]
        period = next(p for p in range(1, 65) if np.array_equal(path[p:], path[:-p]))
        ends[name(path[:period])] += 2.0 ** -len(weights)
    assert {name(cycle.bits): cycle.share for cycle in all_cycles(weights)} == ends


@pytest.mark.parametrize("phi", [0.1, 0.3, -0.45])
def test_square_waves_are_among_all_cycles(phi):
    weights = sg.fourier(14, 3, phi=phi)
    margins = {name(cycle.bits): cycle.margin for cycle in all_cycles(weights)}
    found = square_waves(weights)
    assert [cycle.margin for cycle in found] == pytest.approx(
        [margins[name(c.bits)] for c in found]
    )
    assert found[0].frequency == pytest.approx(2 * np.pi * (3 - phi) / 14, rel=0.06)


def test_ties_are_no_cycles_and_large_state_spaces_are_refused():
    assert sum(cycle.share for cycle in all_cycles([1, 1])) == 0.5
    with pytest.raises(sg.SgenError, match="too many states"):
        all_cycles(np.ones(40))


def test_the_amplitude_tends_to_that_of_a_square_wave():
    ratios = [
        sg.amplitude_equation().solve(x, 15) / saturated_amplitude().rhs.subs(g, x)
        for x in (10, 100)
    ]
    assert float((1 - ratios[0]) / (1 - ratios[1])) == pytest.approx(100, rel=0.05)


def test_the_onset_of_cos_is_that_of_the_general_theory():
    condition, gain = onset_condition("cos")
    values = {total: 1.5, response: -1}  # G of W = (0.5, 1) where it is real
    level = sympy.nsolve(condition.subs(values), u, 1)
    expected = sg.onset(sg.perceptron([0.5, 1], activation="cos"))
    assert float(gain.rhs.subs(values).subs(u, level)) == pytest.approx(float(expected.gain), 1e-12)
    assert expected.kind == "hopf"
