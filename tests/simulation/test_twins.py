import re

import numpy as np
import pytest

import sgen_theory as sg
from sgen_theory.simulation.attractors import attractors


def zigzag(overshoot, top, unit=1.0, upward=1.0):
    """Chaos on [-1, 1], which a path leaves after about 1/overshoot steps, to -2 or to ``top``."""
    xs = unit * np.array([-1.5, -1, -1 / 3, 1 / 3, 1, 1.5, 2])
    ys = unit * np.array([-2, -1, 1 + upward * overshoot, -1 - overshoot, 1, 2, 2])
    slopes = np.r_[0, np.diff(ys) / np.diff(xs), 0]
    if top == "diverges":
        slopes[-2:] = 2
    return sg.two_layer([[1]] * 7, np.diff(slopes), 1, "relu", bias=-xs, output_bias=ys[0])


def count(found, fate):
    return int(re.search(rf"(\d+) {fate}", found.reason)[1])


@pytest.mark.parametrize("unit", [1, 1e-6, 1e6])
@pytest.mark.parametrize("top", ["settles", "diverges"])
def test_an_end_that_rounding_decides_is_undecided(top, unit):
    found = sg.long_run(zigzag(1e-4, top, unit), [0.123 * unit])
    assert (found.kind, found.value, found.lyapunov) == ("undecided", None, None)
    below = count(found, "settle at -")
    above = count(found, "diverge" if top == "diverges" else r"settle at \d")
    assert below + above == 33 and min(below, above) > 4  # by symmetry, half and half


def test_a_rare_end_is_found_too():
    model = zigzag(1e-3, "settles", upward=0.04)
    assert {sg.long_run(model, [0.123], seed).kind for seed in range(10)} == {"undecided"}


def test_chaos_that_lasts_about_as_long_as_the_run_is_undecided():
    found = sg.long_run(zigzag(1e-6, "settles"), [0.123])
    assert found.kind == "undecided" and "rounding decides" in found.reason


def test_attractors_reports_the_individual_ends():
    found = attractors(zigzag(1e-4, "settles"), 0.123 + 1e-13 * np.arange(20)[:, None])
    assert sorted(one.long_run.value for one in found) == pytest.approx([-2, 2])


def test_a_transient_too_short_to_magnify_round_off_is_decided():
    assert sg.long_run(zigzag(1e-4, "settles"), [-1 / 3]).value == pytest.approx(2)


@pytest.mark.parametrize(("rate", "kind"), [(4, "chaotic"), (4.000001, "diverges")])
def test_the_logistic_map_at_and_past_its_crisis(rate, kind):
    assert (
        sg.long_run(sg.two_layer([[1]], [-rate], 1, "square", shortcut=[rate]), [0.3]).kind == kind
    )
