"""Exponents, dimensions, spectra and the classifier, beside pynamicalsys and nolds."""

import runpy
import warnings
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numba
import numpy as np

import sgen_theory as sg
from sgen_theory.measure.frequencies import independent_frequencies
from sgen_theory.measure.oscillation import frequency
from sgen_theory.measure.period import exact_period
from sgen_theory.measure.spectrum import power_spectrum
from sgen_theory.simulation.attractors import attractors
from sgen_theory.theory.bit_generator import all_cycles, square_waves
from sgen_theory.theory.mode_balance import mode_balance
from sgen_theory.theory.two_layer import hidden_units

from .harness import Job, close

STEPS = 200_000


@numba.njit
def _map(state, weights):
    moved = np.empty_like(state)
    moved[1:], moved[0] = state[:-1], np.tanh(weights @ state)
    return moved


@numba.njit
def _jacobian(state, weights, *_):
    matrix = np.eye(len(state), k=-1)
    matrix[0] = (1 - np.tanh(weights @ state) ** 2) * weights
    return matrix


@cache
def _system(lags):
    from pynamicalsys import DiscreteDynamicalSystem

    return DiscreteDynamicalSystem(
        mapping=_map, jacobian=_jacobian, system_dimension=lags, number_of_parameters=lags
    )


def _nolds(series):
    # Only its estimators are loaded: nolds 0.6.3 fails to import its data sets on Python 3.11.
    package = find_spec("nolds")
    if package is None:
        raise ImportError("nolds")
    measures = runpy.run_path(str(Path(package.origin).with_name("measures.py")))
    with warnings.catch_warnings(action="ignore"):
        return measures["corr_dim"](series, 2, fit="poly")


def _henon(rng):
    square = sg.two_layer([[1, 0]], [-1.4], 1, "square", output_bias=1, shortcut=[0, 0.3])
    return lambda points: sg.simulate(square, points, rng.uniform(0, 0.1, 2), burn_in=1000)


def jobs(rng):
    weights = rng.normal(size=100)
    weights *= 1.3 * float(sg.onset(sg.perceptron(weights), 15).gain)
    model = sg.perceptron(weights)
    # A small beat between modes would make both sides differ, so both start on the attractor.
    start = sg.simulate(model, 100, seed=int(rng.integers(2**31)), burn_in=10**5)
    for count, target in ((1, None), (5, 60)):
        yield Job(
            f"lyapunov, {count} of N = 100",
            ours=lambda: sg.lyapunov(model, count, STEPS, start, burn_in=0).exponents,
            peers={
                "pynamicalsys": lambda: _system(100).lyapunov(
                    start[::-1].copy(),
                    STEPS,
                    weights,
                    num_exponents=count,
                )
            },
            same=lambda ours, theirs: np.abs(ours - np.sort(np.ravel(theirs))[::-1]).max() < 2e-4,
            target=target,
            per=(STEPS, "step"),
        )
    large = sg.perceptron(sg.fourier(1000, 170, phi=rng.uniform(0.1, 0.4)), gain=0.004)
    yield Job("lyapunov, 5 of N = 1000", lambda: sg.lyapunov(large, 5, STEPS), per=(STEPS, "step"))

    henon = _henon(rng)
    short, long = henon(20_000), henon(200_000)
    yield Job(
        "correlation_dimension, 20,000 points",
        ours=lambda: sg.correlation_dimension(short, 2).value,
        peers={"nolds": lambda: _nolds(short)},
        same=close(0.08),
        target=50,
    )
    yield Job("correlation_dimension, 200,000 points", lambda: sg.correlation_dimension(long, 2))

    for size in (10**4, 10**6):
        time = np.arange(size)
        torus = np.tanh(np.cos(rng.uniform(0.5, 1) * time) + np.cos(rng.uniform(1.3, 2) * time) / 2)
        for function in (frequency, exact_period, power_spectrum, independent_frequencies):
            name = f"{function.__name__}, {size:,} values"
            yield Job(name, lambda f=function, x=torus: f(x), per=(size, "value"))

    chaotic = sg.perceptron([-1, 1], rng.uniform(1.84, 1.86), "sin")
    yield Job("long_run, N = 100", lambda: sg.long_run(model, start))
    yield Job("long_run, a circle at N = 1000", lambda: sg.long_run(large))
    yield Job("long_run, chaos", lambda: sg.long_run(chaotic))
    starts = rng.uniform(-1, 1, (30, 2))
    yield Job("attractors, 30 starts in chaos", lambda: attractors(chaotic, starts))

    gain = rng.uniform(0.02, 0.025)
    pair = sg.two_layer([sg.fourier(120, 7), sg.fourier(120, 26)], [1, 1], gain)
    yield Job("hidden_units, 2 units", lambda: hidden_units(pair))
    yield Job("mode_balance, 2 modes", lambda: mode_balance(pair))
    yield Job("square_waves, N = 100", lambda: square_waves(weights))
    yield Job("all_cycles, N = 18", lambda: all_cycles(weights[:18]))
