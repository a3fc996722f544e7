"""Paths and ensembles beside NumPy, hand-written Numba, JAX and pynamicalsys."""

from functools import partial

import numpy as np

import sgen_theory as sg
from sgen_theory.simulation.paths import iterate

from . import simulation_peers as peers
from .harness import Job, close

SIGMA = 0.1


def dense(rng, lags, units=None):
    """Return a network above its onset, and its weights as the peers take them."""
    W = 2 * rng.normal(size=(units or 1, lags)) / np.sqrt(lags)
    R = None if units is None else rng.normal(size=units) / np.sqrt(units)
    return sg.perceptron(W[0]) if R is None else sg.two_layer(W, R), W[:, ::-1].copy(), R


def same_start(ours, theirs):
    """Later values of a chaotic path depend on rounding."""
    return close(1e-9)(ours[: peers.COMPARED], theirs[: peers.COMPARED])


def same_law(ours, theirs):
    """Each step's mean and spread agree, within six standard errors and a quarter."""
    ours, theirs = ours[:, : peers.COMPARED], theirs[:, : peers.COMPARED]
    error = np.sqrt((ours.var(axis=0) + theirs.var(axis=0)) / len(ours))
    means = np.abs(ours.mean(axis=0) - theirs.mean(axis=0)) < 6 * error
    return bool(means.all() and np.allclose(ours.std(axis=0), theirs.std(axis=0), rtol=0.25))


def one_path(name, rng, network, steps, target):
    model, W, R = network
    history = rng.uniform(-1, 1, model.lags)
    others = {
        "NumPy": partial(peers.numpy_path, W, R, history, steps),
        "Numba": partial(peers.numba_path, W, R, history, steps),
        "JAX": partial(peers.jax_path, W, R, history, steps),
        "pynamicalsys": partial(peers.pynamicalsys_run, W, R, history, steps),
    }
    if model.lags > 100:
        others["Numba with BLAS"] = partial(peers.numba_path_with_blas, W, history, steps)
    ours = partial(sg.simulate, model, steps, history)
    return Job(f"simulate, {name}", ours, others, same_start, target, per=(steps, "step"))


def noisy_paths(name, rng, network, steps, paths, target):
    model, W, R = network
    history = rng.uniform(-1, 1, model.lags)
    arguments = W, R, history, steps, paths, SIGMA
    others = {
        "NumPy": partial(peers.numpy_ensemble, *arguments),
        "Numba": partial(peers.numba_ensemble, *arguments),
        "JAX": partial(peers.jax_ensemble, *arguments),
        "pynamicalsys": partial(peers.pynamicalsys_run, *arguments),
    }
    ours = partial(sg.ensemble, model, steps, paths, history, sg.Gaussian(SIGMA), workers=1)
    name = f"ensemble, {paths} noisy paths, {name}"
    return Job(name, ours, others, same_law, target, per=(steps * paths, "step"))


def jobs(rng):
    for lags in (16, 100):
        target = {"Numba": 1.8, "JAX": 1}
        yield one_path(f"dense, N = {lags}", rng, dense(rng, lags), 200_000, target)
    target = {"Numba": 2, "Numba with BLAS": 2}
    yield one_path("dense, N = 1024", rng, dense(rng, 1024), 200_000, target)
    yield one_path("dense, N = 16384", rng, dense(rng, 16384), 100_000, 20)
    weights = sg.fourier(16384, rng.uniform(5, 50), a=4 / 16384, phi=rng.uniform(-0.3, 0.3))
    network = sg.perceptron(weights), weights.values[None, ::-1].copy(), None
    yield one_path("Fourier, N = 16384", rng, network, 100_000, 50)
    yield one_path("12-120-1", rng, dense(rng, 12, 120), 20_000, 2)
    yield noisy_paths("N = 100", rng, dense(rng, 100), 1000, 1024, 2)
    yield noisy_paths("12-120-1", rng, dense(rng, 12, 120), 200, 1000, {"NumPy": 2, "JAX": 1.6})

    model, noise, history = dense(rng, 100)[0], sg.Gaussian(SIGMA), rng.uniform(-1, 1, 100)
    seed = int(rng.integers(2**32))
    # The short job has no target: clearing fresh pages for its result does not gain from a core.
    for name, network, steps, thin, target in (
        ("N = 100, 10,000 steps", model, 10_000, 1, None),
        ("N = 100, every 100th of 100,000 steps", model, 1000, 100, 1.7),
        ("12-120-1, 5,000 steps", dense(rng, 12, 120)[0], 5000, 1, 1.7),
    ):
        run = partial(sg.ensemble, network, steps, 1024, history, noise, seed, thin=thin)
        two, one = partial(run, workers=2), {"one core": partial(run, workers=1)}
        yield Job(f"ensemble, two cores, {name}", two, one, np.array_equal, target, wall=True)
    yield Job("simulate, ten steps", partial(sg.simulate, model, 10, history), limit=50e-6)
    yield Job(
        "simulate, ten noisy steps", partial(sg.simulate, model, 10, None, noise, 1), limit=50e-6
    )
    yield Job(
        "simulate, ten steps of a new model", lambda: sg.simulate(model.replace(), 10, history)
    )
    yield Job("ensemble, ten steps of ten paths", partial(sg.ensemble, model, 10, 10, None, noise))
    for paths in (10**4, 10**5):
        short = partial(sg.ensemble, dense(rng, 12)[0], 20, paths, None, noise, workers=1)
        yield Job(f"ensemble, 20 steps of {paths:,} paths", short, per=(20 * paths, "step"))
    for lags in (10**5, 10**6):
        long = partial(sg.simulate, dense(rng, lags)[0], 4 * lags)
        yield Job(f"simulate, dense, N = {lags:,}", long, per=(4 * lags, "step"))
    for steps in (10**6, 10**7):
        yield Job(
            f"iterate, {steps:,} steps",
            lambda steps=steps: max(part.max() for part in iterate(model, steps, history)),
            per=(steps, "step"),
        )
