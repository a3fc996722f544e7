"""How probable a series is under linear processes, with their mean and noise integrated out."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.arrays import FloatArray
from ..model.gaps import runs_without_gaps
from .differencing import Differencing
from .levinson import error_sums
from .scales import ERROR_FLOOR, Scale

# No candidate is the true process, and a full likelihood would trust the best of them too much.
TEMPER = 0.8
# A drift's prior is normal, with one of these sizes in units of the noise. A small drift is so
# shrunk towards 0, and a clear one is left alone. A step is short where there are seasons.
DRIFT_SIZES = np.array([0, 0.03, 0.1, 0.3, 1, 3, 30, 1e4])
DRIFT_PRIOR = np.array([0.25, 0.04, 0.15, 0.28, 0.22, 0.054, 0.005, 0.001])
SEASONAL_DRIFT_PRIOR = np.array([0.42, 0.15, 0.21, 0.13, 0.07, 0.017, 0.002, 0.001])
_FLAT = np.array([1e8])


class Evidence(NamedTuple):
    """Arrays over (process, scale, size of the drift).

    ``log_weights`` are tempered log-likelihoods with the priors of the scale and the drift. The
    differences' mean has the posterior ``N(means, mean_variances)``, in units of the noise's
    variance.
    """

    log_weights: FloatArray
    means: FloatArray
    mean_variances: FloatArray


class Likelihood:
    """The likelihood of one series on several scales, as a density of the data themselves.

    It is that of the values after the first ``given``, so all differencings can be compared.
    """

    def __init__(
        self, scales: Sequence[Scale], way: Differencing, given: int, period: int, length: int
    ) -> None:
        self.scales, self.way, self.period = scales, way, period
        values = scales[0].values
        self.start = first_window(values, max(len(values) - length, 0), given)
        self.levels = with_ramp([scale.values[self.start :] for scale in scales], way)
        known = ~np.isnan(self.levels[0])
        counts, self.gaps = known.cumsum(), np.flatnonzero(~known)
        self.rows = (known & (counts > way.degree)).astype(float)
        self.freedom = max(self.rows.sum() - (not way.roots), 1.0)
        slopes = [scale.log_slope[self.start :][known & (counts > given)] for scale in scales]
        self._shared = np.sum(slopes, axis=1)
        if way.degree > given:
            # A further difference cannot predict one more value, which gets a vague forecast.
            lower = way._replace(order=way.order - 1)
            squares = np.array([lower.apply(row) for row in self.levels[:-1]]) ** 2
            spreads = np.nansum(squares, axis=1) / max(np.sum(~np.isnan(squares[0])), 1)
            self._shared -= np.log(2 * math.pi * math.e * (spreads + ERROR_FLOOR**2)) / 2

    def __call__(self, reflections: FloatArray, only: int | None = None) -> Evidence:
        """Weigh the processes in the rows of ``reflections`` on all scales, or on ``only`` one."""
        chosen = list(range(len(self.scales))) if only is None else [only]
        levels = self.levels[[*chosen, -1]]
        squares, products, logs = error_sums(
            reflections, levels, self.gaps, self.way.polynomial, self.rows
        )
        information = squares[:, -1:, None]
        squares, products = squares[:, :-1, None], products[:, :-1, None]
        sizes, prior = self._mean_prior()
        spread = sizes**2 / (1 + sizes**2 * information)
        means = products * spread
        residual = np.maximum(squares - products * means, self.freedom * ERROR_FLOOR**2)
        # A level's prior is flat, so it costs a value, just as a difference does.
        narrowing = (1 + sizes**2 * information) / (1 if self.way.roots else sizes**2)
        log_likelihoods = (
            math.lgamma(self.freedom / 2)
            - self.freedom / 2 * np.log(math.pi * residual)
            - (logs[:, None, None] + np.log(narrowing)) / 2
            + self._shared[chosen, None]
        )
        priors = np.log(prior) + [[self.scales[index].log_prior] for index in chosen]
        variances = np.broadcast_to(spread, means.shape)
        return Evidence(TEMPER * log_likelihoods + priors, means, variances)

    def _mean_prior(self) -> tuple[FloatArray, FloatArray]:
        if self.way.constant is None:
            return DRIFT_SIZES, SEASONAL_DRIFT_PRIOR if self.period > 1 else DRIFT_PRIOR
        return _FLAT * self.way.constant, np.ones(1)


def first_window(values: FloatArray, earliest: int, size: int) -> int:
    """Return the first index, from ``earliest`` on if there is one, of ``size`` known values."""
    starts, lengths = runs_without_gaps(values)
    lasts = (starts + lengths - max(size, 1))[lengths >= max(size, 1)]
    firsts = starts[lengths >= max(size, 1)]
    run = min(int(np.searchsorted(lasts, earliest)), len(lasts) - 1)
    return int(np.clip(earliest, firsts[run], lasts[run]))


def with_ramp(rows: Sequence[FloatArray], way: Differencing) -> FloatArray:
    """Stack series on top of the one that a mean of 1 in their differences adds to them."""
    return np.array([*rows, way.ramp(len(rows[0])) + 0 * rows[0]])
