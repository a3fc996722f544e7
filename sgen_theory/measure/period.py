"""The exact period of a series."""

from typing import Any

import numpy as np

from ..core.arrays import FloatArray
from ..core.errors import SgenError, brief
from ..model.series.observations import complete_series
from .oscillation import ROUND_OFF


def exact_period(series: Any, tolerance: float = 1e-9) -> int | None:
    """Return the least p with ``x[t + p] = x[t]`` throughout the series, or ``None``.

    The series must hold the period twice, so ``None`` means no period up to half its length. A
    constant series has period 1.

    Args:
        series: At least two values, without gaps or a transient.
        tolerance: Values count as equal within this share of the series' range, or within
            round-off.

    Examples:
        >>> exact_period([1, 2, 1, 3] * 3), exact_period(np.cos(np.arange(1000)))
        (4, None)
    """
    values = complete_series(series, "the series")
    if len(values) < 2:
        raise SgenError(f"the series has {len(values)} values; a period needs at least 2")
    if not isinstance(tolerance, int | float) or not 0 <= tolerance < 1:
        raise SgenError(f"tolerance must be a share of the range, 0 to 1, not {brief(tolerance)}")
    values = values / (np.abs(values).max() or 1.0)
    return least_period(values, max(tolerance * float(np.ptp(values)), ROUND_OFF))


def least_period(values: FloatArray, allowed: float) -> int | None:
    """Return the least shift, up to half the length, that changes no value by over ``allowed``."""
    shifts = np.arange(1, len(values) // 2 + 1)
    witnesses = [len(values) - 1]
    while True:
        # The place where one shift fails rules out most of the others, at one comparison each.
        for t in witnesses:
            partners = np.where(t >= shifts, t - shifts, t + shifts)
            shifts = shifts[np.abs(values[partners] - values[t]) <= allowed]
        if shifts.size == 0:
            return None
        shift, shifts = int(shifts[0]), shifts[1:]
        change = np.abs(values[shift:] - values[:-shift])
        worst = int(change.argmax())
        if change[worst] <= allowed:
            return shift
        witnesses = [worst, worst + shift]
