import numpy as np
import pytest

import sgen_theory as sg
from sgen_theory.simulation.parallel import parallel_phase_diffusion, simulate_parallel
from tests.support import noise_cases


@pytest.mark.parametrize(
    "model",
    [
        sg.perceptron(sg.fourier(9, 2, phi=0.2), 0.4),
        sg.two_layer([[1, -2, 0.5], [0.3, 0, 1]], [1, -1], 2, bias=[0.1, 0], shortcut=[0, 0.2, 0]),
        sg.linear([0.5, -0.3]),
        sg.radial([[0, 1], [1, 0]], [1, -1]),
        sg.perceptron(sg.fourier(190, 7, phi=0.2), 0.02, shortcut=np.linspace(0, 0.002, 190)),
    ],
    ids=["perceptron", "two layers", "linear", "radial", "by FFT"],
)
def test_each_unit_applies_the_network_to_the_units_behind_it(model):
    size = model.lags + 1
    state = np.random.default_rng(0).normal(size=size)
    run = simulate_parallel(model, 6, state)
    for row in run:
        behind = [[state[(i - j) % size] for j in range(1, size)] for i in range(size)]
        state = model.evaluate(behind)
        np.testing.assert_allclose(row, state, atol=1e-12)


def test_every_unit_gets_its_own_noise():
    run = simulate_parallel(sg.linear([0, 0]), 20_000, noise=sg.Gaussian(2), seed=0)
    np.testing.assert_allclose(np.cov(run.T), 4 * np.eye(3), atol=0.2)


def test_phase_diffusion_matches_the_reference_simulation():
    (case,) = noise_cases("phase_diffusion_parallel")
    model = sg.perceptron(sg.fourier(200, 37, phi=0.123), case["parameters"]["beta"])
    found = parallel_phase_diffusion(model, sg.Uniform(0.1), seed=0)
    error = np.hypot(found.error, case["standard_error"])
    assert abs(found.coefficient - case["simulated"]) < 3.5 * error < 0.2 * case["simulated"]


def test_unusable_input_is_refused():
    with pytest.raises(sg.SgenError, match="3 units"):
        simulate_parallel(sg.linear([1, 1]), 5, state=[1, 2])
    with pytest.raises(sg.SgenError, match="diverges"):
        simulate_parallel(sg.linear([2, 2]), 2000, state=[1, 2, 3])
    with pytest.raises(sg.SgenError, match="no phase"):
        parallel_phase_diffusion(sg.perceptron(sg.fourier(20, 3), 0.01), sg.Gaussian(0.1))
