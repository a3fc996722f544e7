import numpy as np
import pytest

import sgen_theory as sg
from sgen_theory.measure.oscillation import phasor
from sgen_theory.theory.orbits.adjoint import phase_response
from tests.theory.orbits.support import reference_model


@pytest.mark.parametrize(
    "model",
    [
        sg.perceptron([0.5, 1], 1.3, "cos"),
        sg.perceptron(sg.fourier(100, 17), "1/25"),
        reference_model("fig7_1_33"),
    ],
    ids=["circle", "long cycle", "torus"],
)
def test_a_kick_shifts_each_phase_as_the_response_says(model):
    found, lags, kick = sg.orbit(model), model.lags, 1e-6
    for time in (lags, lags + 3):
        window = found.sample(time + 1)[-lags:]
        up, down = (
            sg.simulate(model, 30_000, history=window + size * np.eye(lags)[-1])[15_000:]
            for size in (kick, -kick)
        )
        for response in phase_response(found):
            shift = np.angle(phasor(up, response.frequency) / phasor(down, response.frequency))
            assert shift / (2 * kick) == pytest.approx(response.sample(time + 1)[-1], abs=1e-6)
            assert np.mean(response.sample(20_000) ** 2) == pytest.approx(
                response.mean_square, 1e-3
            )
            assert response.restoring_rate == 0


def test_weak_locking_restores_the_phase_at_the_rate_of_the_leading_exponent():
    cycle = sg.orbit(sg.perceptron(sg.fourier(64, 8), "1/25"))
    assert phase_response(cycle)[0].restoring_rate == pytest.approx(-cycle.exponent, rel=0.02)


def test_a_flip_has_no_phase_to_shift():
    assert phase_response(sg.orbit(sg.perceptron([-1], 2)))[0].mean_square == 0
