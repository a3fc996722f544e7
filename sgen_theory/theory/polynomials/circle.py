"""G(w) = sum_j c_j exp(-i w j) on the unit circle, as one polynomial for each cell of frequency.

The polynomials come from zero-padded FFTs and are exact to rounding, so that their coefficients
bound G between the grid points too. Frequencies are in half turns, w/pi.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...core.arrays import ComplexArray, FloatArray

TERMS = 14
_CELLS_PER_LAG = 8
_POWERS = np.arange(TERMS)
# Row k holds the coefficients of ((t + side)/2)^k.
_HALVES = [
    np.array(
        [[math.comb(k, m) * side ** (k - m) / 2**k for m in range(TERMS)] for k in range(TERMS)]
    )
    for side in (-1, 1)
]


class Curve:
    """G for real coefficients listed from lag 0, on cells centred on a grid from 0 to 1.

    ``values`` is G at ``centres``, ``reach`` bounds how far it moves within each cell, and
    ``noise`` bounds the rounding error.
    """

    def __init__(self, coefficients: FloatArray) -> None:
        self.coefficients = coefficients
        self.size = max(64, 1 << (_CELLS_PER_LAG * len(coefficients) - 1).bit_length())
        self.radius = 1 / self.size
        self.centres = np.arange(self.size // 2 + 1) * (2 * self.radius)
        self.noise = 32 * np.finfo(float).eps * float(abs(coefficients).sum())
        terms = self._terms()
        self.values = next(terms)
        # Bernstein's inequality: the k-th derivative is at most N^k max |G|.
        turn = math.pi * (len(coefficients) - 1) * self.radius
        largest = abs(self.values).max() / (1 - turn)
        self.reach = abs(next(terms)) + largest * (math.expm1(turn) - turn) + self.noise

    def _terms(self) -> Iterator[ComplexArray]:
        scaled = self.coefficients
        turns = np.arange(len(scaled)) * (math.pi * self.radius)
        for k in range(TERMS):
            yield np.fft.rfft(scaled, self.size) * (-1j) ** k
            scaled = scaled * turns / (k + 1)

    def polynomials(self, chosen: Any) -> ComplexArray:
        """Return, for each chosen cell, the coefficients of G(centre + radius t), |t| <= 1."""
        return np.stack([term[chosen] for term in self._terms()], axis=-1)


def halves(polynomials: ComplexArray) -> ComplexArray:
    """Return the polynomials of all left halves of the cells, then those of the right halves."""
    return np.concatenate([polynomials @ half for half in _HALVES])


def half_centres(centres: FloatArray, radius: float) -> FloatArray:
    """Return the centres that go with ``halves``, given the radius before halving."""
    return np.concatenate([centres - radius / 2, centres + radius / 2])


def variation(polynomials: Any) -> Any:
    """Bound how far each polynomial moves from its central value."""
    return abs(polynomials[..., 1:]).sum(axis=-1)


def product(first: ComplexArray, second: ComplexArray) -> ComplexArray:
    """Multiply polynomials cell by cell."""
    total = np.zeros_like(first)
    for k in _POWERS:
        total[:, k:] += first[:, k, None] * second[:, : TERMS - k]
    return total


def lag_step(*weights: FloatArray) -> int:
    """Return the greatest common divisor of the lags in use; 1 if there are none."""
    used = np.flatnonzero(np.any(weights, axis=0)) + 1
    return 1 if 1 in used[:1] else max(1, int(np.gcd.reduce(used)))


def count_outside(slopes: FloatArray) -> int | None:
    """Count the multipliers of x[t] = slopes . lags outside the unit circle, in O(N log N).

    By the argument principle this is how often 1 - G winds around zero. The result is ``None``
    if rounding could put a multiplier on the circle.

    >>> count_outside(np.array([0.5, -2.0])), count_outside(np.array([0.75, -1.0]))
    (2, None)
    """
    curve = Curve(np.append(1.0, -slopes))
    if (curve.values.real > curve.reach).all():  # within a half-plane it cannot wind
        return 0
    unclear = abs(curve.values) <= curve.reach
    places, values = [curve.centres[~unclear]], [curve.values[~unclear]]
    centres, radius = curve.centres[unclear], curve.radius
    cells = curve.polynomials(unclear) if unclear.any() else np.empty((0, TERMS), complex)
    while len(cells):
        size = abs(cells[:, 0])
        if (size < 2 * curve.noise).any() or len(cells) > 8 * curve.size:
            return None
        unclear = size <= variation(cells) + curve.noise
        places.append(centres[~unclear])
        values.append(cells[~unclear, 0])
        cells, centres = halves(cells[unclear]), half_centres(centres[unclear], radius)
        radius /= 2
    place, value = np.concatenate(places), np.concatenate(values)
    inside = (place > 0) & (place < 1)
    path = np.hstack([curve.values[0], value[inside][np.argsort(place[inside])], curve.values[-1]])
    return abs(round(float(np.angle(path[1:] / path[:-1]).sum()) / math.pi))


def out_of_reach(slopes: FloatArray, change: float) -> bool:
    """Say whether no change of this size can put a multiplier on the circle (Rouche's theorem)."""
    if change + abs(slopes).sum() < 1:
        return True
    curve = Curve(np.r_[1.0, -slopes])
    return bool(change < (abs(curve.values) - curve.reach).min())
