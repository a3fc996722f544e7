"""Predicted and simulated passage times, the parallel update, and the estimators for noisy runs."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np

import sgen_theory as sg
from sgen_theory.measure.diffusion import measured_diffusion
from sgen_theory.measure.relaxation import measured_relaxation
from sgen_theory.measure.width import measured_width
from sgen_theory.simulation.parallel import parallel_phase_diffusion, simulate_parallel
from studies.passage_draws import case

from .harness import Job, close

# The event, the lags and the hidden layers.
PREDICTIONS = [
    *((event, 25, hidden) for event in ("switch", "level") for hidden in (1, 2)),
    ("switch", 200, 2),
    ("level", 200, 2),
]


def two_modes(N, first, second):
    return sg.perceptron(sg.fourier(N, first) + sg.fourier(N, second), 2.2 / N)


def plain_passages(gain, sigma, trials, rng):
    """The mean time of tanh(gain x) + noise from its fixed point to x <= 0, by NumPy."""
    x, total = np.full(trials, np.tanh(gain * np.tanh(gain * np.tanh(gain)))), 0
    while x.size:
        total += x.size
        x = np.tanh(gain * x) + rng.normal(0, sigma, x.size)
        x = x[x > 0]
    return total / trials


def plain_ring(weights, state, steps):
    units = np.arange(len(state))
    matrix = np.append(0, weights)[(units[:, None] - units) % len(state)]
    return np.array([state := np.tanh(matrix @ state) for _ in range(steps)])


def jobs(rng: np.random.Generator) -> Iterator[Job]:
    seed, gain = int(rng.integers(2**32)), rng.uniform(1.98, 2.02)

    def passage(model, sigma, *event, **options):
        return sg.simulate_passage_time(
            model, sg.Gaussian(sigma), *event, seed=seed, progress=False, **options
        ).steps

    yield Job(
        "simulate_passage_time, one lag, 1e4 steps, 5%",
        lambda: passage(sg.perceptron([gain]), 0.2, "separatrix", workers=1),
        peers={"NumPy": lambda: plain_passages(gain, 0.2, 440, rng)},
        same=close(0.35),
    )
    yield Job(
        "simulate_passage_time, one lag, 1e9 steps, 10%",
        lambda: passage(sg.perceptron([gain]), 0.125, rtol=0.1, workers=1),
    )
    yield Job(
        "simulate_passage_time, N = 100, 1e4 steps, 5%",
        lambda: passage(two_modes(100, 12, 33), 0.261, workers=1),
    )
    yield Job(
        "simulate_passage_time, N = 1000, 1e12 steps, 10%",
        lambda: passage(two_modes(1000, 127, 263), 0.261, rtol=0.1),
        limit=60,
        wall=True,
    )
    yield Job(
        "simulate_passage_time, a level, 2 lags, 1e9 steps, 10%",
        lambda: passage(sg.perceptron([gain / 2, -0.5]), 0.05, level=0.45, rtol=0.1, workers=1),
    )
    for N in (100, 2000):
        yield from _ring_jobs(N, rng)
    for windows in (2000, 20_000):
        yield from _estimator_jobs(windows, rng)
    for N in (20, 2000):
        yield _fluctuations_job(N, rng)
    for relaxation in (50, 200):  # the path, and at most the memory, grows fourfold
        model = sg.perceptron([0.5, 0.5], 1 + 0.75 / relaxation)
        predict = partial(sg.passage_time, model, sg.Gaussian(0.35 / relaxation))
        yield Job(f"passage_time, a switch, N = 2, relaxing in {relaxation} steps", predict)
    yield from _predicted_jobs(rng, seed)


def _predictable(rng, event, N, hidden):
    """Draw networks at a barrier near 8 until one is not refused: a refusal would be no work."""
    while True:
        _, model, _, (_, level, _, sigma) = case(rng, event == "switch", N, hidden)
        options = {} if event == "switch" else {"level": level}
        with suppress(sg.SgenError):
            return model, sigma, options, sg.passage_time(model, sg.Gaussian(sigma), **options)


def _predicted_jobs(rng, seed):
    for event, N, hidden in PREDICTIONS:
        model, sigma, options, found = _predictable(rng, event, N, hidden)
        predict = partial(sg.passage_time, model, **options)
        name = f"passage_time, a {event}, N = {N}, {hidden} hidden"
        yield Job(name, partial(predict, sg.Gaussian(sigma)), limit=0.5 if N == 25 else 10)
        if (N, hidden) == (25, 1):
            higher = 1 + np.log(1e9 / float(found.steps)) / found.barrier
            noise = sg.Gaussian(sigma / np.sqrt(higher))
            options |= {"rtol": 0.1, "method": "splitting", "seed": seed, "workers": 1}
            split = partial(sg.simulate_passage_time, model, noise, progress=False, **options)
            yield Job(
                f"{name}, 1e9 steps",
                lambda predict=predict, noise=noise: float(predict(noise).steps),
                peers={"splitting to 10%": lambda split=split: split().steps},
                same=close(0.35),
                target=10,
            )


def _fluctuations_job(N, rng):
    hidden = sg.layer(rng.normal(size=(4, N)) / np.sqrt(N), rng.normal(size=4), "tanh")
    model, noise = sg.network([hidden, sg.layer([[0.1, -0.1, 0.1, 0.1]])]), sg.Gaussian(0.1)
    return Job(
        f"fluctuations, N = {N}",
        lambda: sg.fluctuations(model, noise).variance,
        peers={"simulate": lambda: sg.simulate(model, 10**6, None, noise, 0, burn_in=10 * N).var()},
        same=close(0.03),
    )


def _ring_jobs(N, rng):
    model = sg.perceptron(sg.fourier(N, int(rng.integers(11, 20)), phi=0.1), 3 / N)
    state = rng.normal(size=N + 1)
    yield Job(
        f"simulate_parallel, N = {N}",
        lambda: simulate_parallel(model, 200, state),
        peers={"NumPy": lambda: plain_ring(3 / N * model.stack[0].matrix[0], state, 200)},
        same=close(1e-8),
        per=(200 * (N + 1), "unit"),
    )
    yield Job(
        f"parallel_phase_diffusion, N = {N}",
        lambda: parallel_phase_diffusion(model, sg.Gaussian(0.05), steps=100, seed=rng),
    )


def _estimator_jobs(windows, rng):
    t = np.arange(50 * windows)
    turn = 2 * np.pi * int(rng.integers(5, 20)) / 50
    clean = np.cos((turn + 0.01) * t[:5000] + rng.random())
    noisy = np.cos((turn + 0.01) * t + rng.normal(0, 0.003, len(t)).cumsum())
    noisy += rng.normal(0, 0.02, len(t))
    decay = (1 + np.exp(-40 * t / len(t))) * np.cos(turn * t)
    yield Job(f"measured_width, {len(t):,} values", lambda: measured_width(noisy, clean))
    yield Job(f"measured_diffusion, {len(t):,} values", lambda: measured_diffusion(noisy, 50))
    yield Job(
        f"measured_relaxation, {len(t):,} values", lambda: measured_relaxation(decay, 50, turn)
    )
