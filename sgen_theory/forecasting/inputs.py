"""The rows that a network is trained on, and a quick search for the lags that it should see."""

from collections.abc import Sequence

import numpy as np

from ..core.arrays import FloatArray
from .filters import lagged
from .ridge import ridge
from .training import VARIANCE_FLOOR, Problem, random_units

MAX_TRAINING_ROWS = 8_000
MAX_SCREENING_ROWS = 2_000
MAX_SCREENED_INPUTS = 6
# Values are rounded to this grid, so that a change of units gives the optimiser the same bits.
GRID = 2.0**-26


class Sample:
    """A standardised series at the times when all of the given lags are known."""

    def __init__(self, series: FloatArray, lags: Sequence[int]) -> None:
        self.mean, self.spread = float(np.nanmean(series)), float(np.nanstd(series)) or 1.0
        values = np.round((series - self.mean) / self.spread / GRID) * GRID
        matrix = lagged(values, lags)
        self.rows = ~np.isnan(values + matrix.sum(axis=1))
        self.target = values[self.rows]
        self._columns = dict(zip(lags, matrix[self.rows].T, strict=True))

    def spread_rows(self, limit: int) -> np.ndarray:
        """Return at most ``limit`` rows from all over the series, in time order."""
        count = len(self.target)
        # Not evenly spaced: that would see only some phases of a cycle.
        return np.sort(np.argsort(np.arange(count) * np.sqrt(0.5) % 1)[:limit])

    def problem(self, inputs: Sequence[int], shortcuts: Sequence[int]) -> Problem:
        """Return the regression on some of the lags."""
        ones = np.ones(len(self.target))
        hidden, linear = (
            np.column_stack([*(self._columns[lag] for lag in lags), ones])
            for lags in (inputs, shortcuts)
        )
        return Problem(hidden, linear, self.target)


def log_likelihood(errors: FloatArray) -> float:
    """Return the Gaussian log-likelihood of held-out errors, up to a constant."""
    return float(-len(errors) / 2 * np.log(np.mean(errors**2) + VARIANCE_FLOOR))


def screen_inputs(
    sample: Sample, pool: Sequence[int], shortcuts: Sequence[int], rng: np.random.Generator
) -> tuple[tuple[int, ...], float]:
    """Return the lags on which random tanh units help most, and the log-likelihood that they gain.

    With the hidden weights left random the fit is a ridge regression, so each set of lags costs
    one solve. The sets are the first few lags, and those reached by adding the best lag in turn.
    """
    rows = sample.spread_rows(MAX_SCREENING_ROWS)
    most = min(len(rows) // 3, 60)
    scores: dict[tuple[int, ...], float] = {}
    units = {
        size: random_units(min(12 * size, most), size + 1, rng)
        for size in range(1, max(MAX_SCREENED_INPUTS, 1) + 1)
    }

    def score(inputs: tuple[int, ...]) -> float:
        if inputs not in scores:
            problem = sample.problem(inputs, sorted({*shortcuts, *inputs})).take(rows)
            hidden = units[len(inputs)] if inputs else np.zeros((0, 1))
            design = np.hstack([np.tanh(problem.inputs @ hidden.T), problem.linear])
            penalties = np.full((3, design.shape[1]), 1e-6)
            penalties[:, : len(hidden)] = [[1e-3], [0.1], [3.0]]
            fits = ridge(design, problem.target, penalties)
            scores[inputs] = max(map(log_likelihood, fits.held_out)) - 0.5 * len(inputs)
        return scores[inputs]

    linear = score(())
    best = max((tuple(pool[:size]) for size in units), key=score)
    best = max([best, *((lag,) for lag in pool)], key=score)
    while len(best) < min(MAX_SCREENED_INPUTS, len(pool)):
        wider = max((tuple(sorted((*best, lag))) for lag in pool if lag not in best), key=score)
        if score(wider) < score(best) + 2:
            break
        best = wider
    return best, score(best) - linear
