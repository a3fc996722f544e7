"""Sweeps: the cost of a point, and a regime map."""

import tempfile
from functools import partial

import numpy as np

import sgen_theory as sg
from sgen_theory.measure.period import exact_period

from .harness import Job


def regime(gain, phi, seed, K):
    model = sg.perceptron(sg.fourier(100, K, phi=phi), gain)
    path = sg.simulate(model, 2000, seed=seed, burn_in=18_000)
    if np.ptp(path) < 1e-6:
        return "fixed point"
    return "periodic" if exact_period(path) else "not periodic"


def with_checkpoint(points):
    with tempfile.TemporaryDirectory() as folder:
        return sg.sweep(lambda a: a, a=points, workers=1, checkpoint=folder, progress=False)


def jobs(rng):
    for count in (10**3, 10**5):
        points = rng.normal(size=count)
        bare = partial(sg.sweep, lambda a: a, a=points, workers=1, progress=False)
        yield Job(f"sweep, {count:,} empty points", bare, per=(count, "point"))
    yield Job("sweep, with a checkpoint", partial(with_checkpoint, points), per=(count, "point"))
    grid = {"gain": np.linspace(0.005, 0.1, 100), "phi": np.linspace(-0.5, 0.5, 100)}
    point = partial(regime, K=int(rng.integers(3, 30)))
    run = partial(sg.sweep, point, grid, workers=2, progress=False)
    yield Job("sweep, 100 x 100 regime map, N = 100, 20,000 steps", run, limit=15, wall=True)
