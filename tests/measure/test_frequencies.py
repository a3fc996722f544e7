import math

import numpy as np
import pytest

import sgen_theory as sg
from sgen_theory.measure.frequencies import independent_frequencies

TIME = np.arange(400_000)


@pytest.mark.parametrize("seed", range(9))
def test_a_torus_has_its_generators_and_their_combinations(seed):
    turns = np.sort(np.random.default_rng(seed).uniform(0.2, 3, 1 + seed % 3))
    found = independent_frequencies(np.tanh(0.3 + 0.5 * np.cos(np.outer(TIME, turns)).sum(axis=1)))
    assert found.frequencies == pytest.approx(turns, abs=1e-12 if len(turns) < 3 else 1e-9)
    assert found.unexplained < 1e-3
    for line in found.lines[:10]:
        combined = np.dot(line.combination, turns)
        assert math.cos(combined) == pytest.approx(math.cos(line.frequency), abs=1e-8)


def test_a_harmonic_that_is_stronger_than_its_fundamental():
    found = independent_frequencies(0.3 * np.cos(0.41 * TIME) + np.cos(0.82 * TIME))
    assert found.frequencies == pytest.approx([0.41], abs=1e-12)
    assert [line.combination for line in found.lines] == [(2,), (1,)]


def test_a_cycle_adds_no_frequency():
    cycle = np.cos(2 * math.pi * 5 / 37 * TIME)
    assert independent_frequencies(np.tanh(cycle)).frequencies.size == 0
    found = independent_frequencies(np.tanh(cycle + 0.5 * np.cos(2**0.5 * TIME)))
    assert found.frequencies == pytest.approx([2**0.5], abs=1e-12)


def test_noise_is_unexplained():
    found = independent_frequencies(np.random.default_rng(0).normal(size=20_000))
    assert found.frequencies.size == 0 and found.unexplained > 0.95


def test_a_series_that_is_too_short():
    with pytest.raises(sg.SgenError, match="too few"):
        independent_frequencies(np.cos(0.05 * TIME[:200]))


def test_lines_too_close_for_the_series_are_not_counted():
    series = np.tanh(np.cos(1.1 * TIME) + 0.8 * np.cos(1.1013 * TIME) + 0.5 * np.cos(2**0.5 * TIME))
    short, long = independent_frequencies(series[:10_000]), independent_frequencies(series)
    assert not short.resolved and short.frequencies.size < 3
    assert long.resolved and long.frequencies.size == 3
