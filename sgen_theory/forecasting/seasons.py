"""Which seasons a series may have: those that are stated, and those that it seems to show."""

import math
from typing import NamedTuple

import numpy as np

from ..core.arrays import FloatArray

MAX_GUESSED_PERIOD = 400
# The year of daily data and of working days, and the week of data within a day.
CALENDAR = {7: 365.25, 5: 260.9, 8: 40, 24: 168, 48: 336, 96: 672, 144: 1008}
# A season that was picked for repeating well must gain this much log-likelihood, and the log of its
# length for the number of lengths that were tried.
GUESSED_SEASON_MARGIN = 6.0
WITHOUT_STATED_SEASON = 0.15
# A shorter cycle is within the reach of an autoregression's own lags.
SHORTEST_LONG_SEASON = 25
# The share of the variance that a long season's peak in the periodogram must hold.
CLEAR_PEAK = 0.3


class Season(NamedTuple):
    """A season's length in steps, and where it comes from, in words."""

    length: float
    source: str

    @property
    def log_odds(self) -> float:
        """The prior odds that the series has it."""
        if self.source == FOUND:
            return -GUESSED_SEASON_MARGIN - math.log(self.length)
        return 0.0 if self.source == USUAL else math.log(1 / WITHOUT_STATED_SEASON - 1)


BY_HAND, DATED, FOUND = "as asked", "from the dates", "found in the series"
USUAL = "usual with that season"


def possible_seasons(
    values: FloatArray, asked: tuple[float, ...] | None, dated: int | None, search: bool
) -> tuple[Season, ...]:
    """Return at most two seasons, the shorter first. ``search`` looks for them in the values."""
    seasons = [Season(length, BY_HAND) for length in asked or () if length > 1]
    if not asked and dated:
        seasons = [Season(dated, DATED)]
    elif not asked and search and (guess := guess_period(values)) > 1:
        seasons = [Season(guess, FOUND)]
    if search and len(seasons) < 2 and asked != (1,):
        short = round(seasons[0].length) if seasons else 1
        if (long := _long_season(values, short)) is not None:
            seasons.append(long)
    return tuple(seasons)


def guess_period(values: FloatArray) -> int:
    """Return the lag at which the series' changes repeat most clearly, or 1 if they do not."""
    changes = np.diff(values)
    known = ~np.isnan(changes)
    longest = min(int(known.sum()) // 3, MAX_GUESSED_PERIOD)
    if longest < 3:
        return 1
    changes = np.where(known, changes - changes[known].mean(), 0.0)
    products = np.array([changes[lag:] @ changes[: -lag or None] for lag in range(longest + 1)])
    best = products[3:].max()
    # The more lags are searched, the higher the best of them gets by chance.
    by_chance = (2 + 0.4 * math.log(longest)) / math.sqrt(known.sum())
    if best <= products[0] * max(0.1, by_chance) + 1e-20:
        return 1
    # Multiples of the period repeat about as clearly as the period itself.
    peak = 3 + int(products[3:].argmax())
    return next(p for p in range(3, peak + 1) if peak % p == 0 and products[p] >= 0.7 * best)


def _long_season(values: FloatArray, short: int) -> Season | None:
    """Return the calendar's season, unless the periodogram has a clear peak somewhere else."""
    usual = CALENDAR.get(short, math.inf)
    peak = _spectral_peak(values, short)
    # A periodogram tells frequencies apart only to about half a cycle over the whole series.
    if peak and not abs(1 / peak - 1 / usual) < 0.5 / len(values):
        return Season(peak, FOUND)
    return Season(usual, USUAL) if len(values) >= 1.5 * usual else None


def _spectral_peak(values: FloatArray, short: int) -> float | None:
    """Return the period of a slow wave that repeats three times, once the trend is taken out."""
    known, times = ~np.isnan(values), np.arange(len(values))
    trend = np.polynomial.Polynomial.fit(times[known], values[known], 1)
    slow = np.convolve(np.where(known, values - trend(times), 0.0), np.ones(short), "same")
    size = 32 * len(slow)
    power = np.abs(np.fft.rfft(slow, size)) ** 2
    peak = int(power.argmax())
    if not peak or 2 * power[peak] <= CLEAR_PEAK * len(slow) * (slow @ slow):
        return None
    shortest, longest = max(SHORTEST_LONG_SEASON, 2 * short), min(len(values) / 2.9, 2_000)
    return round(size / peak, 2) if shortest <= size / peak <= longest else None
