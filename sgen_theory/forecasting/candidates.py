"""Which linear autoregressions are tried on a series."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..core.arrays import FloatArray
from ..theory.stationarity.integration import difference_terms
from .filters import Smoother, filtered

ORDERS = (0, 1, 2, 3, 4, 6, 9, 13, 18, 26, 40)
# (memory, count) of the seasonal smoothers: each is cut where the weights left out are small.
SEASONAL_SMOOTHING = ((0.0, 1), (0.4, 3), (0.7, 5), (0.9, 7))
MAX_SMOOTHING_WINDOW = 1_200
MAX_GUESSED_PERIOD = 400


class Differencing(NamedTuple):
    """``w = (1 - L)^order (1 - L^period)^seasonal y``, and whether w has a mean of its own."""

    order: int
    constant: bool
    seasonal: int = 0
    period: int = 1

    @property
    def degree(self) -> int:
        """The number of lags that differencing adds."""
        return self.order + self.seasonal * self.period

    def apply(self, values: FloatArray) -> FloatArray:
        """Return the differences, aligned with the series."""
        terms = difference_terms(self.order, self.seasonal, self.period)
        return filtered(
            values, np.array([terms.get(j, 0.0) for j in range(self.degree + 1)], float)
        )


class Family(NamedTuple):
    """Autoregressions of one filtered series, on several sets of lags."""

    smoother: Smoother | None
    lag_sets: tuple[tuple[int, ...], ...]
    constant: bool


def families(differencing: Differencing, period: int, length: int, window: int) -> Iterator[Family]:
    """Yield what a series of ``length`` values can support within ``window`` lags."""
    longest = min(10 * math.log10(length), length / 5)
    plain = [tuple(range(1, order + 1)) for order in ORDERS if order <= longest]
    seasonal = [
        tuple(sorted({*lags, *range(period, period + len(lags) + 1)}))
        for lags in plain
        if period > 1 and len(lags) <= 3
    ]
    options = [Family(None, tuple(dict.fromkeys(plain + seasonal)), differencing.constant)]
    if differencing.order == 1 and period > 1 and not differencing.seasonal:
        most = max(1, min(length // (2 * period) + 1, MAX_SMOOTHING_WINDOW // period))
        lag_sets = tuple(lags for lags in plain if len(lags) <= max(4, min(period, 9)))
        for memory, count in SEASONAL_SMOOTHING[: 1 if most == 1 else None]:
            for of_levels in (True, False):
                smoother = Smoother(period, memory, min(count, most), of_levels)
                options.append(Family(smoother, lag_sets, differencing.constant and of_levels))
    for option in options:
        room = window - differencing.degree
        room -= len(option.smoother.polynomial()) - 1 if option.smoother else 0
        if fitting := tuple(lags for lags in option.lag_sets if max(lags, default=0) <= room):
            yield option._replace(lag_sets=fitting)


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
