import math

import pytest

import sgen_theory as sg
from sgen_theory.simulation.drift import simulated_drift


@pytest.mark.parametrize(
    ("offset", "above", "below", "suggests"),
    [(math.tanh(1), -1.714, 0.906, "non_stationary"), (0.25, -0.632, -0.368, "stationary")],
)
def test_units_that_never_saturate(offset, above, below, suggests):
    weights = [[1, 0], [3, -3]]
    model = sg.two_layer(weights, [-0.2, 1], bias=[0, 1], output_bias=-offset, shortcut=[1, 0])
    found = simulated_drift(model)
    assert found.suggests == suggests
    for side, expected in ((found.above, above), (found.below, below)):
        assert abs(side.outward - expected) < 4 * side.error < 0.08


@pytest.mark.parametrize(
    ("model", "fates"),
    [
        (sg.linear([0.5]), ("returns", "returns")),
        (sg.linear([1], transform=sg.BoxCox(0)), ("no drift", "no drift")),
        (sg.linear([0.75, -1]), ("no drift", "no drift")),
        (sg.linear([-3]), ("escapes", "escapes")),
        (sg.perceptron([1.5], activation="relu", bias=-50), ("escapes", "returns")),
        (sg.two_layer([[0, 1]], [0.5], shortcut=[0.75, -1]), ("returns", "returns")),
    ],
)
def test_fates(model, fates):
    found = simulated_drift(model, seed=1)
    assert (found.above.fate, found.below.fate) == fates
    assert found == simulated_drift(model, seed=1)


@pytest.mark.parametrize("options", [{"start": -1}, {"steps": 5}, {"noise": 0.1}])
def test_bad_input_is_refused(options):
    with pytest.raises(sg.SgenError):
        simulated_drift(sg.linear([0.5]), **options)
