"""The rows that a network is trained on, and a quick search for the lags that it should see."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from ..core.arrays import FloatArray
from .filters import filtered, lagged, polynomial_of, weighted_sum
from .ridge import ridge
from .training import VARIANCE_FLOOR, Problem, random_units

MAX_TRAINING_ROWS = 8_000
MAX_SCREENING_ROWS = 2_000
MAX_SCREENED_INPUTS = 6
# With fewer rows, lags that act only together add about this much at most to the best simple set.
SHORT, WITHIN_REACH = 150, 1.0
# Values are rounded to this grid, so that a change of units gives the optimiser the same bits.
GRID = 2.0**-26


class Sample:
    """A standardised series at the times when all of the given lags are known.

    Each row of ``filters``, weights by lag, is a further column. They count as lags -1, -2, ...
    """

    def __init__(self, series: FloatArray, lags: Sequence[int], filters: Any = ()) -> None:
        known = [0.0] if np.isnan(series).all() else series  # gaps may leave no difference
        self.mean, self.spread = float(np.nanmean(known)), float(np.nanstd(known)) or 1.0
        values = np.round((series - self.mean) / self.spread / GRID) * GRID
        self._filters = {-1 - index: np.r_[0.0, row] for index, row in enumerate(filters)}
        self.filters = tuple(self._filters)
        sums = [np.round(filtered(values, row) / GRID) * GRID for row in self._filters.values()]
        matrix = np.column_stack([lagged(values, lags), *sums])
        self.rows = ~np.isnan(values + matrix.sum(axis=1))
        self.target = values[self.rows]
        self._columns = dict(zip((*lags, *self.filters), matrix[self.rows].T, strict=True))

    def polynomial(self, columns: Sequence[int], weights: Sequence[float]) -> FloatArray:
        """Return a weighted sum of columns as coefficients of the lag operator."""
        parts = [
            self._filters[lag] if lag < 0 else polynomial_of([lag], -np.ones(1), 0.0)
            for lag in columns
        ]
        return weighted_sum(parts, weights)

    def spread_rows(self, limit: int) -> np.ndarray:
        """Return at most ``limit`` rows from all over the series, in time order."""
        count = len(self.target)
        # Not evenly spaced: that would see only some phases of a cycle.
        return np.sort(np.argsort(np.arange(count) * np.sqrt(0.5) % 1)[:limit])

    def problem(
        self, inputs: Sequence[int], shortcuts: Sequence[int], rows: Any = slice(None)
    ) -> Problem:
        """Return the regression on some of the lags, in some of the rows."""
        target = self.target[rows]
        hidden, linear = (
            np.column_stack([*(self._columns[lag][rows] for lag in lags), np.ones(len(target))])
            for lags in (inputs, shortcuts)
        )
        return Problem(hidden, linear, target)


def log_likelihood(errors: FloatArray) -> float:
    """Return the Gaussian log-likelihood of held-out errors, up to a constant."""
    return float(-len(errors) / 2 * np.log(np.mean(errors**2) + VARIANCE_FLOOR))


def screen_inputs(
    sample: Sample,
    pool: Sequence[int],
    shortcuts: Sequence[int],
    needed: float,
    rng: np.random.Generator,
) -> tuple[tuple[int, ...], float]:
    """Return the lags on which random tanh units help most, and the log-likelihood that they gain.

    With the hidden weights left random the fit is a ridge regression, so each set of lags costs
    one solve. The sets are the first few lags, and those reached by adding the best lag in turn.
    A short series is given up at once if its simplest sets are far from the ``needed`` gain.
    """
    rows = sample.spread_rows(MAX_SCREENING_ROWS)
    most = min(len(rows) // 3, 60)
    units = {
        size: random_units(min(12 * size, most), size + 1, rng)
        for size in range(1, MAX_SCREENED_INPUTS + 1)
    }

    @cache
    def score(inputs: tuple[int, ...], beside: tuple[int, ...]) -> float:
        problem = sample.problem(inputs, sorted({*beside, *inputs}), rows)
        hidden = units[len(inputs)] if inputs else np.zeros((0, 1))
        design = np.hstack([np.tanh(problem.inputs @ hidden.T), problem.linear])
        penalties = np.full((3, design.shape[1]), 1e-6)
        penalties[:, : len(hidden)] = [[1e-3], [0.1], [3.0]]
        fits = ridge(design, problem.target, penalties)
        return max(map(log_likelihood, fits.held_out)) - 0.5 * len(inputs)

    with_all, alone = partial(score, beside=tuple(shortcuts)), partial(score, beside=())
    if len(rows) < SHORT:
        simplest = max([tuple(pool[:2]), tuple(pool[:3]), *((lag,) for lag in pool)], key=with_all)
        if (gain := with_all(simplest) - with_all(())) < needed - WITHIN_REACH:
            return simplest, gain
    # Lags that act only together, as in a product, are found by starting from the first few. A lag
    # whose effect a long linear fit imitates, as with delayed feedback, is found without that fit.
    first_few = max((tuple(pool[:size]) for size in units), key=with_all)
    found = [
        _widened(first_few, pool, with_all),
        *(_widened((), pool, s) for s in (with_all, alone)),
    ]
    best = max(found, key=with_all)
    return best, with_all(best) - with_all(())


def _widened(
    inputs: tuple[int, ...], pool: Sequence[int], score: Callable[[tuple[int, ...]], float]
) -> tuple[int, ...]:
    """Add the best lag in turn, for as long as that helps."""
    while len(inputs) < min(MAX_SCREENED_INPUTS, len(pool)):
        wider = max((tuple(sorted((*inputs, lag))) for lag in pool if lag not in inputs), key=score)
        if inputs and score(wider) < score(inputs) + 2:
            break
        inputs = wider
    return inputs
