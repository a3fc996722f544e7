"""Priel & Kanter's section 2: the sequence generator."""

from collections.abc import Iterator

import numpy as np

from ...core.arrays import FloatArray, generator
from ...model.families import perceptron, two_layer
from ...simulation.paths import simulate
from ..ledger import Claim
from ..perceptron_runs import claim

SIZE, STEPS, GAIN, BIAS = 20, 200, 0.4, 0.05


def _inputs(history: FloatArray, path: FloatArray) -> FloatArray:
    """Return the state before each step, by eq. 1: the output enters and the rest shift."""
    return np.lib.stride_tricks.sliding_window_view(np.r_[history, path[:-1]], SIZE)[:, ::-1]


def claims(seed: int) -> Iterator[Claim]:
    """Compare the simulation, step by step, with the equations as printed."""
    rng = generator(seed)
    weights, history = rng.normal(size=(3, SIZE)), rng.uniform(-1, 1, SIZE)
    path = simulate(perceptron(weights[0] + BIAS, GAIN), STEPS, history)
    printed = np.tanh(GAIN * _inputs(history, path) @ (weights[0] + BIAS))
    yield claim(
        id="sequence_generator",
        where="eq. 1-3, fig. 1",
        says="Each output is the activation of the weighted last N outputs, and is shifted in.",
        quantity="largest difference of a step from eq. 3",
        parameters=f"N = {SIZE}, random weights, W_0 = {BIAS}, gain {GAIN}",
        printed=0,
        measured=abs(path - printed).max(),
        tolerance=1e-13,
        notebook="02_onset",
    )
    output = rng.normal(size=3)
    path = simulate(two_layer(weights, output, GAIN), STEPS, history)
    printed = np.tanh(GAIN * _inputs(history, path) @ weights.T) @ output
    yield claim(
        id="hidden_units",
        where="fig. 2",
        says="With hidden units the only feedback is still the shift of eq. 1.",
        quantity="largest difference of a step from the layered formula",
        parameters=f"N = {SIZE}, 3 hidden units, linear output, random weights, gain {GAIN}",
        printed=0,
        measured=abs(path - printed).max(),
        tolerance=1e-12,
        notebook="08_two_layers",
    )
