"""Bayesian autoregressions on sets of lags, for the cycles and echoes that no trend explains."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ..core.arrays import FloatArray
from .candidates import Candidates, Process, with_prior
from .evidence import TEMPER, Likelihood
from .filters import is_stable, lagged, polynomial_of, stabilised
from .levinson import from_polynomial
from .ridge import ridge
from .scales import ERROR_FLOOR

ORDERS = (0, 1, 2, 3, 4, 6, 9, 13, 18, 26, 40)
# Seasonal lags come with at most this many ordinary ones.
MAX_SEASONAL_ORDER = 3
# A weight's prior standard deviation is size / distance^decay, for each (size, decay).
PRIORS = np.array([(2.0, 0.5), (1.2, 1.0), (0.3, 0.3)])
# A regression needs this many rows more than it has weights.
SPARE_ROWS = 4
ROUND_OFF = 1e-12
MAX_REDRAWS = 10

LagSets = dict[tuple[int, ...], float]


def lag_sets(length: int, room: int, period: int, season_log_prior: float) -> LagSets:
    """Return the lags that ``length`` values can support within ``room``, with their log priors."""
    longest = min(10 * math.log10(length), length / 5)
    sets = {tuple(range(1, order + 1)): 0.0 for order in ORDERS if order <= longest}
    for lags in list(sets)[: MAX_SEASONAL_ORDER + 1] if period > 1 else ():
        seasonal = tuple(sorted({*lags, *range(period, period + len(lags) + 1)}))
        sets.setdefault(seasonal, season_log_prior)
    fitting = {lags: prior for lags, prior in sets.items() if max(lags, default=0) <= room}
    return {lags: prior - math.log(len(fitting)) for lags, prior in fitting.items()}


def regression_candidates(
    likelihood: Likelihood, sets: LagSets, period: int, log_prior: float
) -> Iterator[Candidates]:
    """Yield the autoregressions on each scale, weighted by Laplace's approximation."""
    way = likelihood.way
    for index, scale in enumerate(likelihood.scales):
        differences = way.apply(likelihood.levels[index])
        if fits := _fitted(differences, sets, way.constant is not False, period):
            priors = np.repeat([sets[lags] for lags in fits.lag_sets], len(PRIORS))
            priors += log_prior + TEMPER * fits.log_occam_factors - math.log(len(PRIORS))
            evidence = with_prior(likelihood(fits.reflections, index), priors)
            yield Candidates((scale,), way, partial(fits.process, period=period), evidence)


def leave_one_out_inflation(
    differences: FloatArray, lags: Sequence[int], size: float
) -> FloatArray:
    """Return what turns a regression's residuals into held-out errors; NaN where a lag is missing.

    ``size`` is the noise's standard deviation.
    """
    design = np.column_stack([lagged(differences, lags), np.ones(len(differences))])
    rows = ~np.isnan(differences + design.sum(axis=1))
    penalties = np.append(size**2 * _precisions(lags, 1)[0], 0.0)
    inflation = np.full(len(rows), np.nan)
    inflation[rows] = ridge(design[rows], differences[rows], penalties[None]).inflation[0]
    return inflation


class _Regressions(NamedTuple):
    """Normal posteriors of the weights on ``columns``, a row for each set of lags and prior.

    A draw is ``modes[row] + normals @ spreads[row]``.
    """

    lag_sets: list[tuple[int, ...]]
    columns: list[int]
    modes: FloatArray
    spreads: FloatArray
    reflections: FloatArray
    parameters: FloatArray
    log_occam_factors: FloatArray

    def process(self, row: int, period: int) -> Process:
        lags = self.lag_sets[row // len(PRIORS)]
        seasons = (float(period),) * (max(lags, default=0) > len(lags))
        drawn = partial(self._drawn, row, max(lags, default=0))
        return Process(self.reflections[row], self.parameters[row], seasons, lags, drawn)

    def _drawn(self, row: int, reach: int, rng: np.random.Generator) -> FloatArray:
        """Draw until one is stable, as the prior demands. Shrinking would crowd the boundary."""
        for _ in range(MAX_REDRAWS):
            weights = self.modes[row] + rng.standard_normal(len(self.columns)) @ self.spreads[row]
            if is_stable(polynomial := polynomial_of(self.columns, weights)[: reach + 1]):
                break
        return stabilised(polynomial)


def _fitted(
    differences: FloatArray, sets: LagSets, centred: bool, period: int
) -> _Regressions | None:
    """Fit each set of lags on all the rows that it can use. A lag outside it has a zero column."""
    columns = sorted({1}.union(*sets))
    table = lagged(differences, (*columns, 0))
    missing, table = np.isnan(table), np.nan_to_num(table)
    used = np.array([[lag in lags for lag in columns] + [True] for lags in sets])
    rows = used.astype(np.float32) @ missing.T == 0
    enough = rows.sum(axis=1) >= used.sum(axis=1) - 1 + SPARE_ROWS
    if not enough.any():
        return None
    used, rows, products = used[enough], rows[enough], []
    for own_columns, own_rows in zip(used, rows, strict=True):
        part = table[own_rows]
        part -= centred * part.sum(axis=0) / len(part)
        products.append(part.T @ part * np.outer(own_columns, own_columns))
    stacked, identity, used = np.array(products), np.eye(len(columns)), used[:, None, :-1]
    grams, moments, totals = stacked[:, :-1, :-1], stacked[:, :-1, -1:], stacked[:, -1, -1]
    # A little more on the diagonal keeps collinear lags, as of a pure sine, solvable.
    grams = grams * (1 + ROUND_OFF * identity) + 1e-30 * identity
    explained = (moments * np.linalg.solve(grams, moments)).sum(axis=(1, 2))
    residuals = np.maximum(totals - explained, ROUND_OFF * totals)
    variances = residuals / (rows.sum(axis=1) - used.sum(axis=(1, 2)) - 1) + ERROR_FLOOR**2
    grams, moments = (part[:, None] / variances[:, None, None, None] for part in (grams, moments))
    precisions = _precisions(columns, period)
    factors = np.linalg.cholesky(grams + precisions[:, :, None] * identity)
    spreads = np.linalg.inv(factors) * used[:, :, None]
    modes = (spreads.mT @ (spreads @ moments))[..., 0]
    occams = (np.log(precisions) - precisions * modes**2) / 2 - np.log(factors.diagonal(0, -2, -1))
    parameters = used - precisions * (spreads**2).sum(axis=-2)
    modes, spreads = np.concatenate(modes), np.concatenate(spreads)
    polynomials = np.zeros((len(modes), columns[-1] + 1))
    polynomials[:, 0], polynomials[:, columns] = 1.0, -modes
    return _Regressions(
        [lags for lags, kept in zip(sets, enough, strict=True) if kept],
        columns,
        modes,
        spreads,
        np.array([from_polynomial(stabilised(row), 1.0) for row in polynomials]),
        parameters.sum(axis=-1).ravel(),
        occams.sum(axis=-1).ravel(),
    )


def _precisions(lags: Sequence[int], period: int) -> FloatArray:
    # A lag just past a whole season is as near as one just past the present.
    distances = np.array([lag % period + 1 if 1 < period <= lag else lag for lag in lags])
    return distances ** (2 * PRIORS[:, 1:]) / PRIORS[:, :1] ** 2
