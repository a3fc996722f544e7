import math

import numpy as np
import pytest

import sgen_theory as sg

SIZES = [-1e300, -1e17, -0.3, 0, 1e-20, 0.3, 1, 1e17, 1e300]


@pytest.mark.parametrize(
    "formula",
    ["min(x1, 1e15, x2)", "max(x1, -1e15) + 0*x2", "min(x1, x2)", "max(min(x1, 1), x2, 1e-30)"],
)
def test_a_maximum_or_minimum_is_one_of_its_operands_exactly(formula):
    model = sg.delay_map(formula)
    windows = [[a, b] for a in SIZES for b in SIZES]
    expected = [eval(formula, {"x1": a, "x2": b}) for a, b in windows]
    assert model.evaluate(np.array(windows)[:, : model.lags]).tolist() == expected


@pytest.mark.parametrize("formula", ["min(r*x1*(1 - x2), 1e15)", "max(r*x1*(1 - x2), -1e30)"])
def test_a_distant_cap_changes_nothing(formula):
    model = sg.delay_map(formula, r=1.5, history=[0.3, 0.3])
    assert float(sg.onset(model, 12).critical) == 2
    settled = sg.long_run(model)
    assert (settled.value, settled.lyapunov) == pytest.approx((1 / 3, math.log(0.5) / 2))


def test_a_maximum_of_two_lags_keeps_a_root_in_its_domain():
    assert sg.stationarity(sg.delay_map("tanh(sqrt(max(x1, x2^2)))")).verdict == "stationary"
