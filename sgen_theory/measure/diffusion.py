"""The diffusion of an oscillation's phase: D in Var(phase) = constant + D t, with no factor 2."""

import math
from typing import Any

import numpy as np

from ..core.arrays import ComplexArray, FloatArray, real_number, whole_number
from ..core.errors import SgenError, brief
from ..core.records import Plottable
from .batches import batch_mean
from .windows import float_rows, window_phasors

# The record must hold the longer lag this many times, or batches are not independent.
LAGS_IN_RECORD = 64
# Between a lag and its triple a diffusing phase triples its variance; a locked one gains nothing.
LOCKED_GROWTH = 1.25
# One slip in a long record hardly adds to the variance, but moves the phase's level by more than
# this many times its jitter.
SLIP_SIZE = 3.0


class MeasuredDiffusion(Plottable):
    """A measured phase diffusion: the slope of the phase's variance against time.

    Attributes:
        coefficient: D, in rad^2 per step.
        error: One standard error.
        lags: The two times, in steps, between which the slope was taken.
        settled: Whether longer lags gave the same slope.
        locked: Whether the variance has stopped growing at the longest lags, with no slip.
        times: All lags tried, in steps.
        variances: The variance after each of them.
    """

    coefficient: float
    error: float
    lags: tuple[float, float]
    settled: bool
    locked: bool
    times: FloatArray
    variances: FloatArray


def measured_diffusion(
    series: Any, window: int, frequency: float | None = None, lags: Any = None
) -> MeasuredDiffusion:
    """Measure the phase diffusion of a noisy oscillation.

    The phase is that of the Fourier amplitude under a Hann taper, which spans two windows and moves
    on by one. The polar angle of Priel & Kanter's eq. 35 is not used: noise makes it slip by whole
    turns.

    Args:
        series: One run, or rows of runs, without the transient.
        window: The steps between two phases. Take the network's N, or a few periods if that is
            longer.
        frequency: In radians per step; by default the spectrum's highest peak.
        lags: A pair counted in windows, as in ``diffusion_of_phases``.

    Examples:
        >>> walk = np.cumsum(np.random.default_rng(0).normal(0, 0.01, 400_000))
        >>> found = measured_diffusion(np.cos(0.7 * np.arange(len(walk)) + walk), window=20)
        >>> abs(found.coefficient - 1e-4) < 3 * found.error
        True
    """
    phasors = window_phasors(series, window, frequency, tapered=True)
    return diffusion_of_phases(unwrapped(phasors), window, lags)


def unwrapped(phasors: ComplexArray) -> FloatArray:
    """Return the continuous phase along each row, less its mean advance."""
    turns = phasors[:, 1:] * phasors[:, :-1].conj()
    if not turns.any():
        raise SgenError("the series has no oscillation to follow; give a longer one that has")
    steps = np.angle(turns * turns.mean().conj())
    if np.abs(steps).max() > 0.75 * math.pi:
        raise SgenError(
            "the phase jumps by nearly half a turn between windows, so it cannot be followed; "
            "change the window or the frequency, or use weaker noise"
        )
    return np.cumsum(steps, axis=1)


def diffusion_of_phases(phases: Any, spacing: float = 1, lags: Any = None) -> MeasuredDiffusion:
    """Measure D in ``Var(phase) = D t`` from phases.

    With V(l) the variance of the phase's change over l samples, D = (V(l2) - V(l1))/(l2 - l1). The
    difference removes the constant that the amplitude's fluctuations add.

    Args:
        phases: Unwrapped phases in radians, one row for each run: in all at least 64 l2, or 768 by
            default.
        spacing: The steps between two samples.
        lags: The pair (l1, l2). By default (2, 6), (4, 12), ... are tried, and the one after the
            first that agrees with all longer ones is used.

    Examples:
        >>> walk = np.cumsum(np.random.default_rng(0).normal(0, 0.1, 20_000))
        >>> round(diffusion_of_phases(walk).coefficient, 2)
        0.01
    """
    rows, spacing = float_rows(phases, "the phases"), real_number(spacing, "spacing", above=0)
    longest = min(rows.size // LAGS_IN_RECORD, rows.shape[1] // 2)
    pair = None if lags is None else _checked_lags(lags)
    needed = 12 if pair is None else pair[1]
    if longest < needed:
        raise SgenError(
            f"a lag of {needed} needs {needed * LAGS_IN_RECORD:,} phases, and {2 * needed} in each "
            f"run, but there are {len(rows)} x {rows.shape[1]}; give a longer series"
        )
    advance = float(np.mean(rows[:, -1] - rows[:, 0])) / (rows.shape[1] - 1)
    rows = rows - advance * np.arange(rows.shape[1])
    first = pair or (2, 6)
    ladder = [(first[0] << k, first[1] << k) for k in range((longest // first[1]).bit_length())]
    slopes = [_slope(rows, *rung) for rung in ladder]
    agrees = [
        all(abs(value - later) <= 3 * error for later, error in slopes[k + 1 :])
        for k, (value, _) in enumerate(slopes)
    ]
    first_flat = 0 if pair else agrees.index(True)
    chosen = 0 if pair else min(first_flat + 1, len(ladder) - 1)
    times = np.unique([longest // 3, longest, *(lag for rung in ladder for lag in rung)])
    variance = {lag: float(_squares(rows, lag).mean()) for lag in times if lag}
    return MeasuredDiffusion(
        coefficient=slopes[chosen][0] / spacing,
        error=slopes[chosen][1] / spacing,
        lags=(ladder[chosen][0] * spacing, ladder[chosen][1] * spacing),
        settled=agrees[first_flat] and first_flat < len(ladder) - 1,
        locked=longest >= 12
        and variance[longest] <= LOCKED_GROWTH * variance[longest // 3]
        and _change_of_level(rows, longest) <= SLIP_SIZE * math.sqrt(variance[longest] / 2),
        times=spacing * np.array(list(variance)),
        variances=np.array(list(variance.values())),
    )


def _change_of_level(rows: FloatArray, block: int) -> float:
    """Return the largest range, about a straight line, of a run's means over blocks."""
    means = rows[:, : rows.shape[1] // block * block].reshape(len(rows), -1, block).mean(axis=2)
    places = np.arange(means.shape[1])
    return float(np.ptp(means - np.outer(np.polyfit(places, means.T, 1)[0], places), axis=1).max())


def _checked_lags(lags: Any) -> tuple[int, int]:
    if not isinstance(lags, tuple | list) or len(lags) != 2:
        raise SgenError(f"lags must be a pair such as (6, 16), not {brief(lags)}")
    shorter = whole_number(lags[0], "the first lag")
    return shorter, whole_number(lags[1], "the second lag", minimum=shorter + 1)


def _squares(rows: FloatArray, lag: int) -> FloatArray:
    return np.square(rows[:, lag:] - rows[:, :-lag])


def _slope(rows: FloatArray, shorter: int, longer: int) -> tuple[float, float]:
    far = _squares(rows, longer)
    # Centring the short interval in the long one cancels the most scatter.
    near = _squares(rows, shorter)[:, (longer - shorter) // 2 :][:, : far.shape[1]]
    return batch_mean((far - near) / (longer - shorter))
