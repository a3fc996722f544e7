import math

import numpy as np
import pytest

import sgen_theory as sg
from sgen_theory.measure.diffusion import measured_diffusion
from sgen_theory.theory.noise.diffusion.slip_path import least_action
from sgen_theory.theory.noise.diffusion.slips import barrier_range
from sgen_theory.theory.noise.diffusion.washboard import washboard_factor
from sgen_theory.theory.noise.width import attractor_width


def simulated(model, noise, window=8):
    series = sg.simulate(model, 2_000_000, noise=noise, seed=0, burn_in=5000)
    return measured_diffusion(series, window)


@pytest.mark.parametrize(
    ("gain", "sigma", "expected"),
    [(1.311, 0.003, 7.8e-4), (1.315, 0.01, 1.7e-3), (1.33, 0.02, 1.0e-3)],
)
def test_a_phase_just_inside_a_tongue_slips(gain, sigma, expected):
    found = sg.phase_diffusion(sg.perceptron([0.1, -1], gain), sg.Gaussian(sigma))
    assert not found.locked
    assert found.coefficient == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize(
    ("model", "sigma"),
    [
        (sg.perceptron([0.1, -1], 1.3095), 0.003),
        (sg.perceptron([0.1, -1], 1.6), 0.09),
        (sg.perceptron([0, -1], 1.03), 0.015),
        (sg.two_layer([[0.1, -1], [0.2, -0.8]], [0.6, 0.5], 1.5, bias=[0.1, -0.1]), 0.03),
    ],
    ids=["just outside", "deep inside", "near the onset", "two layers"],
)
def test_slips_are_as_frequent_as_simulated(model, sigma):
    found = sg.phase_diffusion(model, sg.Gaussian(sigma))
    assert 1 / 1.5 < found.coefficient / simulated(model, sg.Gaussian(sigma)).coefficient < 1.5


@pytest.mark.parametrize(
    "model",
    [sg.perceptron([0.1, -1], 1.33), sg.network(sg.filters([[0.133, -1.33]]).through("tanh"))],
    ids=["stack", "graph"],
)
def test_a_mean_of_the_noise_moves_the_tongue(model):
    draws = np.random.default_rng(0).normal(0, 0.02, 2000)
    noise = sg.Resampled(np.r_[draws, -draws] + 0.15)
    found, run = sg.phase_diffusion(model, noise), simulated(model, noise)
    assert found.coefficient == pytest.approx(run.coefficient, rel=0.25)
    assert not 0.5 < sg.phase_diffusion(model, sg.Gaussian(0.02)).coefficient / run.coefficient < 2


@pytest.mark.parametrize(
    ("model", "noise"),
    [
        (sg.perceptron([-2]), sg.Gaussian(0.2)),
        (sg.perceptron([0, -1], 3), sg.Gaussian(0.25)),
        (sg.perceptron([0.1, -1], 1.6), sg.StudentT(3, 0.01)),
    ],
    ids=["period 2", "firm period 4", "heavy tails"],
)
def test_a_cycle_that_jumps_out_of_step_is_not_called_locked(model, noise):
    clean = sg.simulate(model, 400, burn_in=400, seed=0)
    series = sg.simulate(model, 1_000_000, clean, noise, seed=0)
    assert (series.reshape(-1, 400) @ clean).min() < 0.5 * clean @ clean
    with pytest.raises(sg.SgenError, match="measured_diffusion"):
        sg.phase_diffusion(model, noise, guess=clean)
    assert sg.phase_diffusion(model, sg.Gaussian(0.01), guess=clean).locked


def test_the_least_action_of_a_flip_is_the_exponent_of_the_exact_passage_time():
    well = sg.perceptron([2])
    quiet, loud = (float(sg.passage_time(well, sg.Gaussian(s)).steps) for s in (0.04, 0.05))
    exponent = math.log(quiet / loud) / (0.04**-2 - 0.05**-2)
    assert least_action(sg.orbit(sg.perceptron([-2])))[0] == pytest.approx(exponent, rel=0.01)


def test_a_steep_washboard_slips_at_the_rate_of_kramers():
    height, tilt = 200, 0.8
    slope, top = height * math.sqrt(1 - tilt**2), math.acos(tilt)
    rate = slope / (4 * math.pi) * math.exp(-2 * (slope - height * tilt * top))
    forces = height * (tilt + np.sin(2 * np.pi * np.arange(8000) / 8000))
    assert washboard_factor(forces) == pytest.approx(4 * math.pi**2 * rate, rel=0.02, abs=0)


def test_the_tails_of_the_noise_are_weighed():
    assert barrier_range(sg.Uniform(1), 5, 100)[0] == pytest.approx(5 + 1.2 / 24 * 1, abs=0.01)
    draws = np.random.default_rng(0).standard_t(8, 10**6)
    share = np.sum(draws**2 * (np.abs(draws) > 2)) / np.sum(draws**2)
    assert sg.StudentT(8).variance_beyond(2) == pytest.approx(share, rel=0.02)


WAVE = sg.perceptron(sg.fourier(100, 17), 0.025)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: sg.phase_diffusion(WAVE, sg.StudentT(2.05, 0.01)), "variance does not set"),
        (lambda: attractor_width(WAVE, sg.StudentT(2.05, 0.01)), "rare large kicks"),
        (lambda: sg.passage_time(sg.perceptron([0.03] * 100), sg.Gaussian(10)), "drowns"),
    ],
)
def test_a_formula_past_its_range_is_refused(call, words):
    with pytest.raises(sg.SgenError, match=words):
        call()


def test_too_few_lags_to_average_over_are_left_to_the_escape_path():
    found = sg.passage_time(sg.perceptron([3 / 16] * 16), sg.Gaussian(0.2))
    assert found.method == "least-action path"


def test_noise_with_a_mean_has_no_series_width():
    assert attractor_width(WAVE, sg.Resampled([0.01, 0.03])).series is None


@pytest.mark.parametrize("wrong", [None, "text", 3.5, [1, 2], np.ones((2, 2)), {}, object])
def test_arguments_of_the_wrong_kind_are_refused(wrong):
    noise = sg.Gaussian(0.01)
    for function in (sg.phase_diffusion, sg.passage_time, attractor_width):
        for arguments in ((wrong, noise), (WAVE, wrong)):
            with pytest.raises(sg.SgenError):
                function(*arguments)
    for name in ("update", "orbit", "guess")[: 1 if wrong is None else 3]:
        with pytest.raises(sg.SgenError):
            sg.phase_diffusion(WAVE, noise, **{name: wrong})


def test_a_saturated_cycle_is_locked_whatever_its_phase_response_says():
    assert sg.phase_diffusion(sg.perceptron([0, -1], 30), sg.Gaussian(0.01)).locked


@pytest.mark.parametrize("outcome", ["rests", "diverges"])
def test_a_cycle_that_noise_throws_to_another_attractor_is_not_locked(outcome):
    (x,) = sg.filters([[1]])
    trap = (40 * (x - 1.3)).through("logistic") * (6 if outcome == "rests" else 6 * x)
    model, cycle = sg.network(trap - (2 * x).through("tanh")), np.resize([0.96, -0.96], 200)
    values = np.full(100, 0.96)
    for kicks in np.random.default_rng(0).normal(0, 0.1, (2000, 100)):
        values = np.minimum(model.evaluate(values[:, None]) + kicks, 100)
    assert (values > 4).sum() >= 3
    with pytest.raises(sg.SgenError, match="off the cycle"):
        sg.phase_diffusion(model, sg.Gaussian(0.1), guess=cycle)
    assert sg.phase_diffusion(model, sg.Gaussian(0.03), guess=cycle).locked
    assert sg.phase_diffusion(model, sg.Uniform(0.17), guess=cycle).locked
