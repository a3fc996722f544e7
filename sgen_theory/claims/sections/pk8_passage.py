"""Priel & Kanter's sections 5 and 6 on several attractors: escape, relaxation and prediction."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from ...core.arrays import Seed, seed_sequence
from ...measure.oscillation import frequency
from ...model.families import perceptron
from ...model.network import Model
from ...model.noise import Gaussian
from ...simulation.long_run import long_run
from ...simulation.passage import simulate_passage_time
from ...simulation.paths import simulate
from ...theory.noise.passage import passage_time
from ...theory.orbits.orbit import orbit
from .. import perceptron_runs
from ..ledger import Claim
from ..noisy_runs import amplitude_relaxation, log_slope, wave_network

claim = partial(perceptron_runs.claim, notebook="10_passage_times")

RATIO, SIGMA = 1.5, 1.3
NETWORK = f"constant weights at {RATIO} times the onset, from +B to -B"


def _bias_network(size: int) -> Model:
    return perceptron([1] * size, RATIO / size)


def _log_time(size: int, sigma: float, rtol: float, seed: Seed) -> tuple[float, float, float]:
    """Return ln(t/N) as predicted and as measured, and the latter's standard error."""
    model, noise = _bias_network(size), Gaussian(sigma)
    run = simulate_passage_time(model, noise, rtol=rtol, seed=seed, method="direct", progress=False)
    assert run.steps is not None and run.error is not None
    predicted = float(passage_time(model, noise).steps)
    return math.log(predicted / size), math.log(run.steps / size), run.error / run.steps


def _bend(*times: tuple[float, float, float]) -> dict[str, float]:
    """Return the second difference of three logarithms, which is zero on a straight line."""
    predicted, measured, errors = np.array(times).T
    weights = np.array([1, -2, 1])
    return {
        "printed": 0,
        "corrected": weights @ predicted,
        "measured": weights @ measured,
        "error": float(np.linalg.norm(weights * errors)),
        "tolerance": 0.1,
    }


def claims(seed: int) -> Iterator[Claim]:
    """Measure passage times at three sizes and three noise levels, and what follows from them."""
    seeds = iter(seed_sequence(seed).spawn(8))
    largest = _log_time(144, SIGMA, 0.07, next(seeds))
    smaller = [_log_time(size, SIGMA, 0.03, next(seeds)) for size in (16, 64)]
    yield claim(
        id="escape_exponent",
        where="section 5, section 6",
        says="The time to pass between attractors is exponential in sqrt(N).",
        quantity="second difference of ln(t/N) over equal steps of sqrt(N)",
        parameters=f"{NETWORK}, Gaussian noise of {SIGMA}, N = 16, 64, 144",
        correction="The exponent is linear in N: near the onset it is 3 N tau^2/(4 sigma^2) for a "
        "bias, and N tau^2/(6 sigma^2) for two modes.",
        **_bend(*smaller, largest),
    )
    louder = [_log_time(144, factor * SIGMA, 0.04, next(seeds)) for factor in (1.5, 2)]
    yield claim(
        id="escape_and_noise",
        where="section 6",
        says="The escape time is also exponential in the amplitude of the noise.",
        quantity="second difference of ln t over equal steps of sigma",
        parameters=f"{NETWORK}, N = 144, Gaussian noise of {SIGMA} times 1, 1.5 and 2",
        correction="Taken literally, no: ln t is proportional to 1/sigma^2.",
        **_bend(largest, *louder),
    )
    waves = {100: 17, 400: 73, 1600: 291}
    times = [amplitude_relaxation(wave_network(n, k, 0, RATIO)).steps for n, k in waves.items()]
    yield claim(
        id="relaxation_is_linear",
        where="section 6",
        says="The time to relax to an attractor is proportional to N.",
        quantity="exponent in N of the amplitude's e-folding time",
        parameters=f"one wave at {RATIO} times the onset, N = 100, 400, 1600",
        printed=1,
        measured=log_slope([*waves], np.array(times), 0)[0],
        tolerance=0.02,
        notebook="09_width_and_phase",
    )
    series = simulate(_bias_network(144), 144 * 30_000, noise=Gaussian(SIGMA), seed=next(seeds))
    means = series.reshape(-1, 144).mean(axis=1)
    near = np.abs(means) > np.median(np.abs(means)) / 2
    jumps = np.count_nonzero(np.diff(np.sign(means[near])))
    yield claim(
        id="time_near_attractors",
        where="section 6",
        says="The system spends most of its time near attractors, and jumps now and then.",
        quantity="whether over 90% of windows lie in the outer half of a basin, with jumps between",
        parameters=f"{NETWORK}, N = 144, Gaussian noise of {SIGMA}",
        printed="yes",
        measured="yes" if near.mean() > 0.9 and jumps >= 2 else "no",
    )
    yield from _prediction(seed)


def _prediction(seed: int) -> Iterator[Claim]:
    model = wave_network(100, 17, 0.3, RATIO)
    yield claim(
        id="predictable_up_to_a_phase",
        where="section 6",
        says="Without noise, the trajectory can be predicted up to a constant shift of its phase.",
        quantity="frequency of the long run: from harmonic balance, and from a random start",
        parameters=f"N = 100, K = 17, phi = 0.3, {RATIO} times the onset",
        printed=float(orbit(model).frequencies[0]),
        measured=frequency(perceptron_runs.settled(model, seed, keep=200)),
        tolerance=1e-8,
        notebook="06_exact_orbits",
    )
    yield claim(
        id="architecture_decides",
        where="section 6",
        says="A perceptron ends on an attractor of at most one dimension, whatever its weights.",
        quantity="the long run from a random start",
        parameters="W = (5, -5, -3, 5, -2), gain 0.464",
        printed="quasi_periodic",
        corrected="chaotic",
        correction="That is typical at low gain, in the regime that the authors call stable; "
        "particular weights give tori or chaos.",
        measured=long_run(perceptron([5, -5, -3, 5, -2], 0.464), seed=seed).kind,
        notebook="07_chaos",
    )
