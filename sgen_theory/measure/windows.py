"""Runs as rows of an array, and the Fourier amplitude in each of their windows."""

import math
from typing import Any

import numpy as np

from ..core.arrays import ComplexArray, FloatArray, flag, float_series, whole_number
from ..core.errors import SgenError
from .oscillation import checked_frequency
from .spectrum import power_spectrum


def float_rows(values: Any, name: str) -> FloatArray:
    """Return one series, or several of one length, as the rows of a finite float64 array."""
    try:
        shape = np.shape(values)
    except ValueError:
        raise SgenError(f"the rows of {name} differ in length; cut them to one length") from None
    rows = float_series(np.ravel(values) if len(shape) == 2 else values, name)
    if rows.size == 0:
        raise SgenError(f"{name} is empty; give at least one value")
    if np.abs(rows).max() > 1e140:
        raise SgenError(f"the squares of {name} are beyond the range of float64; rescale it")
    return rows.reshape(-1, shape[-1])


def window_phasors(
    series: Any, window: int, frequency: float | None = None, *, tapered: bool = False
) -> ComplexArray:
    """Return z = (2/N) sum x[s] exp(-i frequency s) over each consecutive window of N values.

    ``abs(z)`` is the oscillation's amplitude, and ``angle(z)`` its phase less ``frequency * t``. At
    frequency 0 or pi the factor is 1/N. The result has one row for each run.

    Args:
        series: One run, or rows of runs.
        window: N. A plain window lets other lines beat with z, unless it holds whole periods of
            them all.
        frequency: In radians per step; by default the spectrum's highest peak.
        tapered: Fit z under a Hann taper over each window and the next, which keeps other lines
            out.

    Examples:
        >>> abs(window_phasors(0.5 * np.cos(np.pi / 5 * np.arange(30)), 10, np.pi / 5)).round(9)
        array([[0.5, 0.5, 0.5]])
    """
    runs, window = float_rows(series, "the series"), whole_number(window, "window")
    count, tapered = runs.shape[1] // window, flag(tapered, "tapered")
    if count <= tapered:
        wanted = "two windows" if tapered else "a window"
        raise SgenError(f"{runs.shape[1]} values do not fill {wanted} of {window}; give more")
    if frequency is None:
        sample = runs[0, -1024 * window :]
        frequency = power_spectrum(sample, max(1, len(sample) // (16 * window)), "hann").peak
    turn = checked_frequency(frequency)
    windows = runs[:, : count * window].reshape(len(runs), count, window)
    wave = np.exp(-1j * turn * np.arange(window * (1 + tapered)))
    parts = np.column_stack([wave.real, wave.imag])
    if tapered:
        # Least squares also removes the line's mirror image, which is close near 0 and pi.
        roots = np.sin(math.pi * (np.arange(2 * window) + 0.5) / (2 * window))[:, None]
        filters = roots * np.linalg.pinv(roots * parts, 1e-6).T
        local = windows[:, :-1] @ filters[:window] + windows[:, 1:] @ filters[window:]
    else:
        local = windows @ parts * (2 if 0 < turn < math.pi else 1) / window
    return np.asarray(local @ [1, 1j] * np.exp(-1j * turn * window * np.arange(local.shape[1])))
