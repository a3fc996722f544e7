"""The frequency and amplitude of an oscillation, by smooth-window averages.

A plain average over n values of a quasi-periodic series is wrong by O(1/n), because of its two
ends. Weights that fall smoothly to zero remove that error: with ``smooth_window``, lines further
apart than ``resolution(n)`` disturb each other by less than 1e-13 of their amplitude.
"""

import math
from typing import Any

import numpy as np

from ..core.arrays import ComplexArray, FloatArray, real_number
from ..core.errors import SgenError, brief
from ..model.series.observations import complete_series

# The window falls to exp(-SHARPNESS) at its ends, and so do its side lobes.
SHARPNESS = 32.0
SHORTEST_SERIES = 64
ROUND_OFF = 16 * float(np.finfo(float).eps)
_NEWTON_STEPS = 30


def smooth_window(length: int, sharpness: float = SHARPNESS) -> FloatArray:
    """Return the weights exp(sharpness (sqrt(1 - s^2) - 1)), s from -1 to 1, scaled to sum to 1."""
    position = (2 * np.arange(length) + 1 - length) / length
    weights = np.exp(sharpness * (np.sqrt(1 - position**2) - 1))
    return np.asarray(weights / weights.sum())


def smooth_moments(values: FloatArray) -> FloatArray:
    """Return the mean and the standard deviation under the smooth window."""
    weights, unit = smooth_window(len(values)), float(np.ptp(values)) or 1.0
    mean = weights @ values
    return np.array([mean, unit * np.sqrt(weights @ ((values - mean) / unit) ** 2)])


def resolution(length: int) -> float:
    """Return the least distance between frequencies that this many values separate fully."""
    return 2 * SHARPNESS / length


class Windowed:
    """A series less its mean, under the smooth window, ready for averages at any frequency."""

    def __init__(self, series: Any) -> None:
        values = complete_series(series, "the series")
        self.length = len(values)
        if self.length < SHORTEST_SERIES:
            raise SgenError(
                f"the series has {self.length} values, too few to measure an oscillation; "
                f"give at least {SHORTEST_SERIES}"
            )
        size = float(np.abs(values).max()) or 1.0
        self.unit = math.ldexp(0.5, math.frexp(size)[1])  # a power of two: squares cannot overflow
        values = values / self.unit
        weights = smooth_window(self.length)
        mean = float(weights @ values)
        self.mean = mean * self.unit
        self.constant = bool(np.ptp(values) <= ROUND_OFF)
        self.variance = float(weights @ (values - mean) ** 2)
        time = np.arange(self.length) - (self.length - 1) / 2
        self.duration = math.sqrt(weights @ time**2)  # the window's standard deviation in time
        # As a square table, a sum over n values needs only 2 sqrt(n) sines and cosines.
        side = math.isqrt(self.length - 1) + 1
        self._table = np.zeros((side, side))
        self._values = self._table.reshape(-1)[: self.length]
        np.multiply(weights, values - mean, out=self._values)
        self._columns = np.arange(side, dtype=float)
        self._rows = side * self._columns - (self.length - 1) / 2

    def moments(self, frequency: float) -> ComplexArray:
        """Return the averages of x t^k exp(-i frequency t), k = 0, 1, 2, with t = 0 midway."""
        turned = np.exp(-1j * frequency * self._columns)[:, None] * np.vander(
            self._columns, 3, increasing=True
        )
        zeroth, first, second = (self._table @ turned.view(float)).view(complex).T
        t = self._rows
        shifted = np.array([zeroth, first + t * zeroth, second + 2 * t * first + t**2 * zeroth])
        return np.asarray(shifted @ np.exp(-1j * frequency * t))

    def phasor(self, frequency: float) -> complex:
        """Return c such that the series holds Re(c exp(i frequency t)), with t = 0 at its start."""
        sides = 1 if math.pi - frequency < ROUND_OFF else 2
        average = self.moments(frequency)[0] * np.exp(-0.5j * frequency * (self.length - 1))
        return complex(sides * self.unit * average)

    def scan(self) -> tuple[FloatArray, FloatArray]:
        """Return a grid of frequencies from 0 to pi, and the amplitude at each, over ``unit``."""
        size = 1 << (self.length - 1).bit_length()
        heights = 2 * np.abs(np.fft.rfft(self._values, size))
        return np.linspace(0, math.pi, len(heights)), heights

    def peak_near(self, frequency: float) -> float:
        """Return the top of the spectral peak on which a frequency lies, by Newton's method."""
        longest_step = 2 * math.pi / self.length
        for _ in range(_NEWTON_STEPS if 0 < frequency < math.pi else 0):
            zeroth, first, second = self.moments(frequency)
            if zeroth == 0:
                break
            # The logarithm of the peak is very nearly a parabola.
            slope, bend = (first / zeroth).imag, (second / zeroth - (first / zeroth) ** 2).real
            step = slope / bend if bend > 0 else math.copysign(longest_step, slope)
            frequency += min(max(step, -longest_step), longest_step)
            if abs(step) < 1e-6 * longest_step:
                break
        return float(min(max(frequency, 0.0), math.pi))

    def distortion(self, frequency: float) -> float:
        """Return how far a peak's shape is from that of one sinusoid of constant amplitude."""
        zeroth, first, second = self.moments(frequency)
        misshapen = abs(first) / self.duration + abs(second / self.duration**2 - zeroth)
        return float(misshapen / abs(zeroth)) if zeroth else math.inf

    def resolves(self, frequency: float) -> bool:
        """Say whether a line is clear of the mean, and of its own mirror image about pi."""
        width = resolution(self.length)
        if math.pi - frequency < ROUND_OFF:
            # A slow beat about pi peaks at pi too, but with a different shape.
            return self.distortion(math.pi) <= 1e-6
        return width <= frequency <= math.pi - width / 2

    def require_resolved(self, frequency: float) -> None:
        """Refuse a frequency that the series is too short for."""
        if not self.resolves(frequency):
            edge = "0" if frequency < math.pi / 2 else "pi"
            raise SgenError(
                f"{self.length:,} values are too few to tell a frequency near {frequency:.3g} "
                f"from {edge}; give a longer series, without a trend or a transient"
            )

    def strongest(self) -> float:
        """Return the frequency of the line with the largest amplitude."""
        grid, heights = self.scan()
        # The grid misses a peak's top by up to 15%, so every close rival is refined.
        peaks = local_maxima(heights)
        amplitudes = np.where(peaks == len(grid) - 1, 0.5, 1.0) * heights[peaks]
        order = np.argsort(-amplitudes)[:8]
        rivals = peaks[order[amplitudes[order] >= 0.85 * amplitudes.max()]]
        tops = [self.peak_near(float(grid[index])) for index in rivals]
        return max(tops, key=lambda top: abs(self.phasor(top)))


def local_maxima(heights: FloatArray) -> Any:
    """Return the indices of the peaks, either end included."""
    padded = np.concatenate([[-np.inf], heights, [-np.inf]])
    return np.flatnonzero((heights > padded[:-2]) & (heights >= padded[2:]))


def frequency(series: Any) -> float:
    """Return the frequency of the strongest oscillation, in radians per step, in (0, pi].

    It maximises the smooth-window average of ``x[t] exp(-i w t)``. The error is below 1e-12 for a
    settled noise-free series of n values whose other lines are at least 64/n away. For a noisy or
    chaotic series it is only the highest peak of the spectrum.

    Args:
        series: At least 64 values, not all equal, without gaps or a transient.

    Examples:
        >>> abs(frequency(np.tanh(2 * np.cos(0.7 * np.arange(2000)))) - 0.7) < 1e-12
        True
    """
    windowed = Windowed(series)
    if windowed.constant:
        raise SgenError("the series is constant, so it has no frequency; give one that oscillates")
    found = windowed.strongest()
    windowed.require_resolved(found)
    return found


def checked_frequency(frequency: Any) -> float:
    """Return a ``frequency`` argument as a float."""
    turn = real_number(frequency, "frequency")
    if not 0 <= turn <= math.pi:
        raise SgenError(f"frequency must be in radians per step, 0 to pi, not {brief(frequency)}")
    return turn


def phasor(series: Any, frequency: float) -> complex:
    """Return A exp(i theta) for the part ``A cos(frequency t + theta)``, t = 0 at the first value.

    Other lines must be at least 64/n away, for n values.

    Args:
        series: At least 64 values, without gaps or a transient.
        frequency: In radians per step, from 0 to pi. At 0 the result is the mean.

    Examples:
        >>> z = phasor(2 * np.cos(0.7 * np.arange(2000) + 1), 0.7)
        >>> round(abs(z), 9), round(float(np.angle(z)), 9)
        (2.0, 1.0)
    """
    turn = checked_frequency(frequency)
    windowed = Windowed(series)
    if turn == 0:
        return complex(windowed.mean)
    if math.pi - turn >= ROUND_OFF:
        windowed.require_resolved(turn)
    return windowed.phasor(turn)


def amplitude(series: Any, frequency: float | None = None) -> float:
    """Return the Fourier amplitude A of the part ``A cos(frequency t + theta)`` of a series.

    Args:
        series: At least 64 values, without gaps or a transient.
        frequency: In radians per step, from 0 to pi; by default that of the strongest oscillation.

    Examples:
        >>> round(amplitude(3 + 0.5 * np.cos(0.7 * np.arange(2000) + 1), 0.7), 12)
        0.5
    """
    if frequency is not None:
        return abs(phasor(series, frequency))
    windowed = Windowed(series)
    if windowed.constant:
        return 0.0
    found = windowed.strongest()
    windowed.require_resolved(found)
    return abs(windowed.phasor(found))
