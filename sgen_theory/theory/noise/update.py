"""The two update rules: one new value at a time (eq. 32), or a whole ring at once (eq. 34)."""

import math
from typing import Any

import mpmath
import numpy as np
from scipy.special import exprel

from ...core.arrays import ComplexArray, FloatArray, float_series
from ...core.errors import SgenError
from ...model.network import Model
from . import memory
from .landscape import Landscape
from .modes import Mode, Unit, dimension, real_components, window_modes

UPDATES = ("sequential", "parallel")


def ring_spectrum(unit: Unit) -> ComplexArray:
    """Return the gains of the waves on the ring of N + 1 units, none of which sees itself."""
    return np.fft.rfft(np.pad(unit.weights, (1, 0)))


class Sequential:
    """How the update rule enters the amplitude equations."""

    # Noise values drawn while the amplitudes advance as far as in one sequential step.
    draws = 1
    highest_gain = math.inf

    def __init__(self, model: Model, unit: Unit) -> None:
        self.model, self.unit = model, unit
        self.size = model.lags
        self.duration = 1.0  # of one step, in sequential steps

    def modes(self, remedy: str) -> tuple[Mode, ...]:
        """Return the modes of the weights."""
        return window_modes(self.unit, remedy)

    def state(self, history: object) -> FloatArray:
        """Return a user's history on the network's scale."""
        return self.model.window(history)

    def speed(self, slopes: Any) -> Any:
        """Return how much faster than the plain diffusion the amplitudes move at these slopes."""
        return memory.speed_factor(slopes)

    def occupancy(self, landscape: Landscape, point: FloatArray) -> float:
        """Return the weight of a stationary state over the one that exp(-V/T) gives it."""
        return 1.0

    def shift(self, slope: float = 1.0) -> float:
        """Return how far beyond its place a threshold at this slope seems to lie, per sigma."""
        return memory.boundary_shift(self.size, slope)


class Parallel(Sequential):
    """A parallel step moves the amplitudes as far as M/2 sequential ones, with M = N + 1.

    It draws M noise values to do so, not M/2. That halves the temperature and doubles the barrier.
    """

    draws = 2
    highest_gain = 1.5

    def __init__(self, model: Model, unit: Unit) -> None:
        super().__init__(model, unit)
        self.size = model.lags + 1
        self.duration = self.size / 2

    def modes(self, remedy: str) -> tuple[Mode, ...]:
        gains = ring_spectrum(self.unit)
        # The missing diagonal lowers every wave's gain alike.
        present = real_components(gains - np.median(gains.real), remedy)
        return tuple(
            Mode(k, dimension(k, self.size), float(gains[k].real), self.size) for k in present
        )

    def state(self, history: object) -> FloatArray:
        units = float_series(history, "the ring's state")
        if len(units) != self.size:
            raise SgenError(f"a state of the ring has {self.size} values, not {len(units)}")
        return self.model.from_data(units)

    def speed(self, slopes: Any) -> Any:
        """Return ln(g)/(g - 1), since a map with slope g grows at the rate ln g."""
        return 1 / exprel(np.log(np.maximum(slopes, 0.01)))

    def occupancy(self, landscape: Landscape, point: FloatArray) -> float:
        """Return sqrt((1 + g)/2) for each direction: the map's first-order correction."""
        second_directions = (landscape.dimensions == 2) & (point == 0)
        slopes = landscape.slopes(point).diagonal()[second_directions]
        return float(np.sqrt((1 + np.append(landscape.principal_slopes(point), slopes)) / 2).prod())

    def shift(self, slope: float = 1.0) -> float:
        """Return the mean overshoot of a Gaussian walk (Siegmund)."""
        return -mpmath.fp.zeta(0.5) / math.sqrt(2 * math.pi * self.size)
