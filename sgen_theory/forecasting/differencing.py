"""The ways in which a series may be differenced, and the constants that each may have."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..core.arrays import FloatArray
from ..theory.stationarity.integration import difference_terms
from .filters import filtered
from .options import Options


class Differencing(NamedTuple):
    """``w = (1 - L)^order (1 - L^period)^seasonal y``.

    ``constant`` says whether w has a mean of its own; ``None`` leaves that to the data.
    """

    order: int
    constant: bool | None
    seasonal: int = 0
    period: int = 1

    @property
    def degree(self) -> int:
        """The number of lags that differencing adds."""
        return self.order + self.seasonal * self.period

    @property
    def roots(self) -> int:
        """The number of roots at 1."""
        return self.order + self.seasonal

    @property
    def polynomial(self) -> FloatArray:
        """The difference, by powers of L."""
        return _polynomial(self.order, self.seasonal, self.period).copy()

    def apply(self, values: FloatArray) -> FloatArray:
        """Return the differences, aligned with the series."""
        return filtered(values, self.polynomial)

    def ramp(self, length: int) -> FloatArray:
        """Return a series whose differences are all 1."""
        divisor = math.factorial(self.roots) * self.period**self.seasonal
        return np.arange(length, dtype=np.float64) ** self.roots / divisor


@lru_cache(maxsize=64)
def _polynomial(order: int, seasonal: int, period: int) -> FloatArray:
    terms = difference_terms(order, seasonal, period)
    return np.array([terms.get(lag, 0) for lag in range(max(terms) + 1)], float)


def differencings(options: Options, period: int) -> list[Differencing]:
    """Return the differencings that the options leave open, the lowest first."""
    seasonal = options.seasonal_differences
    if options.differences is not None:
        orders = [options.differences]
    elif options.lags:  # lags that a user names are lags of the series itself
        orders = [int(bool(options.drift) and not seasonal)]
    else:
        orders = [order for order in range(3 - seasonal) if order + seasonal or not options.drift]

    def constant(roots: int) -> bool | None:
        if not roots or options.drift is not None:
            return not roots or options.drift
        return None if roots == 1 else False

    return [
        Differencing(order, constant(order + seasonal), seasonal, period if seasonal else 1)
        for order in orders
    ]
