"""The time in which a noise-free run closes in on its attractor by a factor e."""

from typing import Any

import numpy as np

from ..core.arrays import FloatArray, float_series, real_number
from ..core.errors import SgenError, brief
from ..core.records import Record
from ..model.series.observations import complete_series
from .windows import window_phasors

FEWEST_POINTS = 4
# The early and the late rate may each differ from their middle by this share.
_MOST_DRIFT = 0.25


class MeasuredRelaxation(Record):
    """A measured relaxation time.

    Attributes:
        steps: The e-folding time.
        error: Half the difference between fits to the early and the late half, at most a quarter of
            the time. The run is deterministic, so this is not statistical.
        points: The number of values fitted.
    """

    steps: float
    error: float
    points: int


def measured_relaxation(
    series: Any, window: int, frequency: float | None = None, band: Any = (1e-9, 1e-4)
) -> MeasuredRelaxation:
    """Return the e-folding time of |r(t) - r(end)|, r being the Fourier amplitude in a window.

    Args:
        series: A noise-free run that starts off its attractor and ends on it.
        window: A length that holds a whole number of periods; if none does, see ``decay_time``.
        frequency: In radians per step; by default the spectrum's highest peak. 0 follows the
            window's mean, and the frequency of a losing mode follows that mode's decay.
        band: The least and the greatest distance to fit, as in ``decay_time``.

    Examples:
        >>> t = np.arange(3000)
        >>> series = (1 + np.exp(-t / 100)) * np.cos(np.pi / 5 * t)
        >>> round(measured_relaxation(series, 10, np.pi / 5).steps, 2)
        100.0
    """
    amplitudes = np.abs(window_phasors(complete_series(series, "the series"), window, frequency)[0])
    return decay_time(amplitudes, window, band=band)


def decay_time(
    values: Any, spacing: float = 1, limit: float | None = None, band: Any = (1e-9, 1e-4)
) -> MeasuredRelaxation:
    """Return the e-folding time of |values - limit|, in steps.

    Of a decay that oscillates, the crests are fitted.

    Args:
        values: A noise-free quantity as it settles.
        spacing: The steps between two values.
        limit: What they tend to; by default the last value.
        band: The least and the greatest distance to fit: small enough to decay linearly, and well
            above round-off.

    Examples:
        >>> round(decay_time(0.8 ** np.arange(200), limit=0).steps, 3)
        4.481
    """
    values, spacing = float_series(values, "the values"), real_number(spacing, "spacing", above=0)
    if not isinstance(band, tuple | list) or len(band) != 2:
        raise SgenError(f"band must be a pair such as (1e-9, 1e-4), not {brief(band)}")
    low, high = sorted(real_number(edge, "each edge of the band", above=0) for edge in band)
    end = values[-1:] if limit is None else float_series([limit], "the limit")
    distance = np.abs(values - end)
    ceiling = np.maximum.accumulate(distance[::-1])[::-1]
    inside = np.flatnonzero((distance == ceiling) & (low <= distance) & (distance <= high))
    crests = inside[distance[inside] > distance[np.maximum(inside - 1, 0)]]
    # Round-off makes crests too, but only at the bottom of the band.
    oscillates = len(crests) >= FEWEST_POINTS and 2 * np.ptp(crests) > np.ptp(inside)
    times = crests if oscillates else inside
    # Against its own last value, even an unfinished decay seems to reach zero.
    if limit is None and len(values) and ceiling[len(values) * 9 // 10 - 1] > low:
        raise SgenError(
            f"the run has not settled to within {low:g} by its last tenth; give a longer one, "
            "a window of whole periods, or a higher band"
        )
    if len(times) < FEWEST_POINTS or distance[times[0]] < 10 * distance[times[-1]]:
        raise SgenError(
            f"no decay by a factor 10 over {FEWEST_POINTS} values lies between {high:g} and "
            f"{low:g}; start further from the attractor, sample more often, or widen the band"
        )
    logs, half = np.log(distance[times]), len(times) // 2
    rate = _rate(times, logs)
    drift = abs(_rate(times[:half], logs[:half]) - _rate(times[half:], logs[half:])) / 2
    if drift > _MOST_DRIFT * rate:
        raise SgenError(
            f"the decay between {high:g} and {low:g} is not one exponential, so it has no one "
            "time; choose a band, in the values' units, in which it is"
        )
    return MeasuredRelaxation(spacing / rate, spacing * drift / rate**2, len(times))


def _rate(times: Any, logs: FloatArray) -> float:
    return -float(np.polyfit(times - times[0], logs, 1)[0])
