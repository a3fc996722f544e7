"""What the eye sees in a stretch of history or of forecasts: a level, and a swing about it."""

import numpy as np

from ..core.arrays import FloatArray
from ..model.network import Model

# Fewer values than this are a start, and say nothing about the range of a series.
FEWEST_VALUES = 8
# A swing is regular if it comes so many times, and correlates so well one and two periods on.
_FEWEST_CYCLES, REGULAR = 3.9, 0.5
# A season's strongest line may be a harmonic, up to this one. The season then fits clearly better.
_HIGHEST_HARMONIC, _CLEARLY = 64, 0.15
# A period is a whole number if that shifts the swing by less than this share of a turn, end to end.
_WHOLE = 0.15
# Up to so many turns, a spectrum's peak can be off by these shares of one.
_FEW_TURNS, _SHIFTS = 8, np.linspace(-0.06, 0.06, 81)
_CHANCE = 3  # standard errors
_STEADY = 6  # those of a slope, which a short random walk often has more than three of
_LONGEST_HISTORY = 6000
_ROUNDING = 1e-9


def is_series(model: Model) -> bool:
    """Say whether the history is the data, rather than little more than its last window."""
    fitted = model.uncertainty is not None  # a fit's window can be as long as its series
    return model.history is not None and (fitted or len(model.history) >= model.lags + 10)


def past_levels(model: Model) -> FloatArray | None:
    """Return the history on the network's scale with its gaps bridged, if it has a range."""
    if model.history is None:
        return None
    values = model.from_data(model.history)
    known = np.flatnonzero(~np.isnan(values))
    if len(known) < FEWEST_VALUES or not np.ptp(values[known]):
        return None
    return np.interp(np.arange(known[0], len(values)), known, values[known])


def level_and_swing(values: FloatArray, period: float | None) -> tuple[FloatArray, FloatArray]:
    """Return the mean over each period, and what is left of the value in the middle of it."""
    width = min(round(period or 1), len(values))
    sums = np.cumsum(np.r_[0, values - values[0]])
    level = values[0] + (sums[width:] - sums[:-width]) / width
    return level, values[width // 2 :][: len(level)] - level


def regular_period(values: FloatArray) -> float | None:
    """Return the period of a series' season or regular swing, whatever its trend.

    >>> time = np.arange(120)
    >>> regular_period(time + 3 * np.sin(np.pi * time / 3) + 2 * np.sin(np.pi * time / 6))
    12.0
    >>> regular_period(0.9**time)
    """
    values = values[-_LONGEST_HISTORY:]
    count, size = len(values), np.abs(values).max(initial=0)
    if count < 2 * FEWEST_VALUES or not _ROUNDING * size < np.ptp(values) < np.inf:
        return None
    values, time = (values - values.mean()) / np.ptp(values), np.arange(count)
    rest = values - np.polynomial.Polynomial.fit(time, values, 3)(time)
    heights = np.abs(np.fft.rfft(rest * np.hanning(count), 32 * count))
    # A wandering level has its power at the longest periods, where it makes no peak.
    peaks = np.flatnonzero((heights >= np.roll(heights, 1)) & (heights > np.r_[heights[1:], 0]))
    peaks = peaks[peaks >= 32 * _FEWEST_CYCLES]
    if not peaks.size or rest.std() < _ROUNDING:
        return None
    line = count / _sharpened(values, peaks[heights[peaks].argmax()] / 32)
    periods = line * np.arange(1, _HIGHEST_HARMONIC + 1)
    periods = periods[: max(int(count * (1 + _ROUNDING) / line / _FEWEST_CYCLES), 1)]
    scores = np.array([_regularity(level_and_swing(values, p)[1], p, line) for p in periods])
    # Chance alone correlates few values, and the few turns of a wandering level.
    scores[scores < np.maximum(_CHANCE / np.sqrt(count), np.sqrt(2 * periods / count))] = 0
    if scores.max() < REGULAR:
        return None
    swing = level_and_swing(values, periods[scores.argmax()])[1]
    # Lags are whole, so even a pure wave correlates only so well after one and two periods.
    turns = np.outer([1, 2], periods)
    ceilings = np.cos(2 * np.pi * (turns.round() - turns) / line).min(axis=0).clip(REGULAR)
    needed = ceilings * (scores.max() - _CLEARLY)
    period = next(
        float(p) for p, n in zip(periods, needed, strict=True) if _regularity(swing, p, line) >= n
    )
    whole = abs(period - round(period)) * count / period**2 < _WHOLE
    return float(round(period)) if whole else period


def _sharpened(values: FloatArray, turns: float) -> float:
    """Return the turns of the sine that fits best beside a cubic, which alone would bend it."""
    time, taper = np.arange(len(values)) / len(values) - 0.5, np.hanning(len(values)) ** 0.5

    def misfit(near: float) -> float:
        phase = 2 * np.pi * near * time
        design = np.c_[np.vander(time, 4), np.cos(phase), np.sin(phase)] * taper[:, None]
        return float(np.std(design @ np.linalg.lstsq(design, values * taper)[0] - values * taper))

    return turns if turns > _FEW_TURNS else float(min(turns + _SHIFTS, key=misfit))


def correlation(swing: FloatArray, lag: float) -> float:
    """Return how well a swing agrees with itself some steps later, whatever its size there."""
    early, late = swing[: -round(lag)], swing[round(lag) :]
    return float(early @ late / (np.sqrt((early @ early) * (late @ late)) or 1))


def _regularity(swing: FloatArray, period: float, line: float) -> float:
    again = min(correlation(swing, period), correlation(swing, 2 * period))
    # What is merely smooth correlates at every lag. A swing turns over in between.
    return again if correlation(swing, line / 2) < again - REGULAR else 0.0


def about_line(values: FloatArray) -> FloatArray:
    """Return what is left of values without their least-squares line."""
    time, centred = np.arange(len(values)) - (len(values) - 1) / 2, values - values.mean()
    return np.asarray(centred - time * (time @ centred) / (time @ time))


def steady_direction(values: FloatArray) -> int:
    """Return 1 or -1 if a series keeps close to a rising or falling line, unlike one that wanders.

    >>> steady_direction(0.5 * np.arange(40) + np.resize([1, -1], 40))
    1
    """
    values = (values - values.mean()) / np.ptp(values)
    line = values - (rest := about_line(values))
    if (memory := max(correlation(rest, 1), 0)) > REGULAR:
        return 0
    independent = len(values) * (1 - memory) / (1 + memory)
    return int(np.sign(line[-1])) * bool(line.std() * independent**0.5 > _STEADY * rest.std())


def rise(values: FloatArray) -> float:
    """Return the change of level over a whole series, judged by its first and last quarter."""
    quarter = max(len(values) // 4, 1)
    return float(values[-quarter:].mean() - values[:quarter].mean()) * 4 / 3
