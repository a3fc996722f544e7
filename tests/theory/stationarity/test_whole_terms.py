import pytest

import sgen_theory as sg
from sgen_theory.simulation import simulated_drift


@pytest.mark.parametrize(
    ("formula", "verdict"),
    [
        ("0.9*x1 + b*x3/(1 + x3^10)", "stationary"),
        ("1.1*x1 + b*x3/(1 + x3^10)", "non_stationary"),
        ("b*sqrt(1 + x1^2)/4", "stationary"),
        ("b*sqrt(1 + x1^2)", "non_stationary"),
        ("(0.5 + b*exp(-x1^2))*x1 - 0.3*x2", "stationary"),
        ("0.4*sqrt(1 + x1^2) - 0.5*x2^3/(b + x2^2)", "stationary"),
    ],
)
def test_a_term_in_one_lag_is_judged_by_its_asymptotes(formula, verdict):
    model = sg.delay_map(formula, b=2)
    assert sg.stationarity(model).verdict == verdict == simulated_drift(model).suggests


@pytest.mark.parametrize("formula", ["x1/(1 + x1)", "x1/(1 - x1^2) + x2/2", "sqrt(x1)/(1 + x1^2)"])
def test_a_term_with_a_pole_or_an_edge_stays_undecided(formula):
    assert sg.stationarity(sg.delay_map(formula)).verdict == "undecided"
