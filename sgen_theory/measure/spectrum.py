"""The power spectrum of a series."""

import math
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..core.arrays import FloatArray, one_of, whole_number
from ..core.errors import SgenError
from ..core.records import Plottable
from ..model.series.observations import complete_series
from .oscillation import smooth_window

SHORTEST_SEGMENT = 8


class Spectrum(Plottable):
    """A power spectrum, whose integral is the variance.

    Attributes:
        frequencies: From 0 to pi, in radians per step.
        power: The power per unit of frequency at each.
    """

    frequencies: FloatArray
    power: FloatArray

    @property
    def peak(self) -> float:
        """The frequency of the grid with the most power."""
        return float(self.frequencies[self.power.argmax()])


def power_spectrum(series: Any, segments: int = 1, window: str = "smooth") -> Spectrum:
    """Return the power spectrum, averaged over half-overlapping segments (Welch's method).

    Args:
        series: Values without gaps, at least 4 (segments + 1).
        segments: More of them steady a noisy or chaotic spectrum, at the cost of resolution.
        window: ``"smooth"`` shows lines down to round-off beside strong ones, and is ten bins wide;
            ``"hann"`` is two bins wide, and suits short or noisy data.

    Examples:
        >>> round(power_spectrum(np.cos(0.7 * np.arange(4096))).peak, 2)
        0.7
    """
    values = complete_series(series, "the series")
    segments = whole_number(segments, "segments")
    one_of(window, "window", ("smooth", "hann"))
    hop = len(values) // (segments + 1)
    if 2 * hop < SHORTEST_SEGMENT:
        raise SgenError(
            f"the series has {len(values)} values, but {segments} segments need at least "
            f"{(segments + 1) * SHORTEST_SEGMENT // 2}; give more values or fewer segments"
        )
    if np.abs(values).max() > 1e140:
        raise SgenError("the series' power is beyond the range of float64; rescale it")
    weights = smooth_window(2 * hop) if window == "smooth" else np.hanning(2 * hop + 2)[1:-1]
    pieces = sliding_window_view(values[-(segments + 1) * hop :], 2 * hop)[::hop]
    pieces = pieces - np.average(pieces, axis=1, weights=weights, keepdims=True)
    power = np.mean(np.abs(np.fft.rfft(pieces * weights)) ** 2, axis=0)
    return Spectrum(np.linspace(0, math.pi, hop + 1), power / (math.pi * (weights @ weights)))
