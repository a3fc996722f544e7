"""What the claims of Priel & Kanter's sections 3.2 and 4 measure on a simulated network."""

import math
from typing import Any

import numpy as np

from ..core.arrays import FloatArray
from ..measure.oscillation import amplitude
from ..model.families import two_layer
from ..model.network import Model
from ..model.weights import fourier
from ..simulation.free_run import lagged
from ..simulation.long_run import LongRun
from .perceptron_runs import settled

FIGURE_7_UNITS = ((11, "0.176"), (17, "0.431"), (23, "0.585"))


def figure_6() -> Model:
    """Return the network of figure 6, at 1.2 times its onset 2/N."""
    return two_layer([fourier(1024, 71), fourier(1024, 211)], [1, 1], gain="24/10240")


def figure_7(gain: Any, sign: int = 1, activation: str = "tanh") -> Model:
    """Return the network of figure 7: with the sign of eq. 29's phase, or for -1 of eq. 18's."""
    minus = "-" if sign > 0 else ""
    weights = [fourier(100, wave, phi=minus + phase) for wave, phase in FIGURE_7_UNITS]
    return two_layer(weights, [1, 1, 1], gain, activation)


def unit_inputs(model: Model, seed: int, history: Any = None, keep: int = 40) -> FloatArray:
    """Return the settled input of each first-layer unit, a row for each."""
    rows = lagged(settled(model, seed, history, keep), model.lags)
    # In blocks, since a matrix product copies the overlapping windows.
    blocks = np.array_split(rows, 1 + rows.size // 10**6)
    return np.concatenate([model.unit_inputs(block)[0] for block in blocks]).T


def amplitude_at(inputs: FloatArray, wave_number: int, size: int) -> float:
    """Return the paper's A at one wave number of a unit's input."""
    return amplitude(inputs, 2 * math.pi * wave_number / size)


def waves(size: int, amplitudes: dict[int, float], mean: float = 0.0) -> FloatArray:
    """Return a history with these amplitudes at these wave numbers."""
    time = 2 * math.pi * np.arange(size) / size
    return mean + np.sum([a * np.cos(wave * time + wave) for wave, a in amplitudes.items()], axis=0)


def in_words(found: LongRun) -> str:
    """Return a verdict as the ledger compares it."""
    if found.kind == "periodic":
        return f"period {found.period}"
    if found.kind == "quasi_periodic":
        return "circle" if found.dimension == 1 else f"{found.dimension}-torus"
    return found.kind.replace("_", " ")
