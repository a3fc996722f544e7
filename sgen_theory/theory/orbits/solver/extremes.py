"""The lowest and the highest value of a wave."""

import math
from itertools import product

import numpy as np

from .series import FourierSeries

_STARTS = 12
_SETTLED = 1e-8  # a step that turns each mode by less changes the height by rounding only


def extremes(wave: FourierSeries) -> tuple[float, float]:
    """Return the extremes on the network's scale: the grid's, improved by Newton's method."""
    values = wave.harmonics.to_grid(wave.coefficients)
    if not wave.dimension:
        return float(values.min()), float(values.max())
    modes, best = wave.harmonics.modes, []
    free = modes[:, 1:].astype(float)
    for sign in (-1, 1):
        heights = sign * values
        peaks = np.ones(values.shape, bool)
        for axis, shift in product(range(1, values.ndim), (1, -1)):
            peaks &= heights >= np.roll(heights, shift, axis)
        top = heights.max()
        for place in np.argwhere(peaks)[np.argsort(-heights[peaks])[:_STARTS]]:
            angles = 2 * math.pi * place / values.shape
            for _ in range(6):
                terms = sign * wave.coefficients * np.exp(1j * (modes @ angles))
                top = max(top, terms.real.sum())
                step = np.linalg.lstsq(free.T * terms.real @ free, terms.imag @ free)[0]
                if abs(free @ step).max() < _SETTLED:
                    break
                angles[1:] -= step
        best.append(sign * float(top))
    return best[0], best[1]
