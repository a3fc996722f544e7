"""What is tested at every step. A block holds one path in each column, oldest value first."""

import math

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import FloatArray
from ...core.jit import kernel


@kernel()
def sliding_fourier(
    block: FloatArray, window: int, frequency: float, squared: bool, out: FloatArray
) -> None:
    """Write the real part, or the squared size, of mean(x exp(i frequency age)) for each window.

    The sum is formed afresh in each call, so its round-off never builds up.
    """
    paths = block.shape[1]
    real, imag = np.zeros(paths), np.zeros(paths)
    c, s = math.cos(frequency), math.sin(frequency)
    old_c, old_s = math.cos(frequency * window), math.sin(frequency * window)
    for t in range(block.shape[0]):
        new, old, leaves = block[t], block[max(t - window, 0)], 1.0 if t >= window else 0.0
        for p in range(paths):
            turned = c * real[p] - s * imag[p]
            imag[p] = s * real[p] + c * imag[p] - leaves * old_s * old[p]
            real[p] = turned + new[p] - leaves * old_c * old[p]
        if t >= window - 1:
            row, scale = out[t - window + 1], 1.0 / window
            for p in range(paths):
                power = (real[p] * real[p] + imag[p] * imag[p]) * scale
                row[p] = scale * (power if squared else real[p])


@kernel()
def nearest_squares(
    block: FloatArray, points: FloatArray, squares: FloatArray, nearest: NDArray[np.int64]
) -> None:
    """Write each window's squared distance from the nearest of some points, and which it is."""
    paths = block.shape[1]
    total = np.empty(paths)
    for t in range(squares.shape[0]):
        best, which = squares[t], nearest[t]
        for k in range(points.shape[0]):
            for p in range(paths):
                total[p] = 0.0
            for j in range(points.shape[1]):
                row, centre = block[t + j], points[k, j]
                for p in range(paths):
                    total[p] += (row[p] - centre) * (row[p] - centre)
            for p in range(paths):
                closer = (total[p] < best[p]) | (k == 0)
                which[p] = k if closer else which[p]
                best[p] = total[p] if closer else best[p]


@kernel()
def first_crossings(margins: FloatArray, hits: NDArray[np.int64]) -> None:
    """Write the first step, counted from 1, at which each column is at or above 0; 0 for none."""
    for p in range(margins.shape[1]):
        hits[p] = 0
    for t in range(margins.shape[0], 0, -1):
        row = margins[t - 1]
        for p in range(margins.shape[1]):
            hits[p] = t if row[p] >= 0 else hits[p]
