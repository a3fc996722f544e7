"""The linear part: ridge autoregressions, their leave-one-out errors, and their average."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..core.arrays import FloatArray
from .candidates import Family
from .filters import Smoother, filtered, lagged, polynomial_of, stabilised, weighted_sum
from .ridge import ridge
from .scales import ERROR_FLOOR, Rows

# A weight's prior standard deviation is size / distance^decay, for each (size, decay).
PRIORS = ((2.0, 0.5), (0.8, 1.25), (0.25, 0.5))
# A regression needs this many rows more than it has weights.
SPARE_ROWS = 4
# Weights of the average go as likelihood^TEMPER, since the likelihoods are themselves noisy.
TEMPER = 0.6
COST_OF_A_LAG = 0.1
SMALLEST_SHARE = 0.05
COST_OF_A_LONG_WINDOW = 0.3


class Autoregression(NamedTuple):
    """``polynomial(L) w = constant + e``, and the held-out e at each time (NaN if there is none).

    ``smoother`` and ``lags`` are those of the best of the ``members`` that it averages.
    """

    polynomial: FloatArray
    constant: float
    errors: FloatArray
    smoother: Smoother | None
    lags: tuple[int, ...]
    members: int = 1
    shrunk: bool = False

    @property
    def size(self) -> int:
        """The number of past values that are weighted."""
        return len(self.lags) + (self.smoother.seasons if self.smoother else 0)


def autoregressions(
    differences: FloatArray, family: Family, period: int
) -> Iterator[Autoregression]:
    """Fit each set of lags of a family under each prior, on all the rows that it can use."""
    smoother = family.smoother
    series = smoother.apply(differences) if smoother else differences
    outer = smoother.polynomial() if smoother else np.ones(1)
    for lags in family.lag_sets:
        design = lagged(series, lags)
        rows = ~np.isnan(series + design.sum(axis=1))
        if rows.sum() < len(lags) + SPARE_ROWS:
            continue
        design, target = design[rows], series[rows]
        if family.constant:
            design = np.column_stack([design, np.ones(len(design))])
        # A lag just past a whole season is as near as one just past the present.
        distance = np.array([lag % period + 1 if 1 < period <= lag else lag for lag in lags])
        precisions = np.zeros((len(PRIORS) if lags else 1, design.shape[1]))
        if lags:
            precisions[:, : len(lags)] = [distance ** (2 * d) / size**2 for size, d in PRIORS]
        variance = np.mean(ridge(design, target, 0 * precisions[:1]).held_out ** 2) + ERROR_FLOOR**2
        fits = ridge(design, target, min(variance, np.mean(target**2)) * precisions)
        for weights, held_out in zip(fits.weights, fits.held_out, strict=True):
            errors = np.full(len(series), np.nan)
            errors[rows] = held_out
            polynomial = np.convolve(outer, polynomial_of(lags, weights[: len(lags)]))
            constant = float(weights[-1]) if family.constant else 0.0
            yield Autoregression(polynomial, constant, errors, smoother, lags)


def shares(fits: Sequence[Autoregression], rows: Rows) -> FloatArray:
    """Return each fit's weight in the average, from its errors on common rows. Most are zero."""
    variances = np.array([np.mean(fit.errors[rows] ** 2) for fit in fits]) + ERROR_FLOOR**2
    scores = -TEMPER * rows.sum() / 2 * np.log(variances)
    scores -= COST_OF_A_LAG * np.array([fit.size for fit in fits])
    relative = np.maximum(np.exp(scores - scores.max()) - SMALLEST_SHARE, 0.0)
    return relative / relative.sum()


def shortened(fits: Sequence[Autoregression], full: FloatArray, rows: Rows) -> FloatArray:
    """Return the shares without members whose long windows the average can do without."""
    kept, result = np.flatnonzero(full).tolist(), np.zeros(len(full))
    errors = np.array([fits[index].errors[rows] for index in kept])
    reaches = np.array([len(fits[index].polynomial) for index in kept])
    options = [full[kept] * (reaches <= reach) for reach in np.unique(reaches)]
    options = [weights / weights.sum() for weights in options]
    losses = [np.log(np.mean((weights @ errors) ** 2) + ERROR_FLOOR**2) for weights in options]
    bearable = losses[-1] + 2 * COST_OF_A_LONG_WINDOW / rows.sum()
    result[kept] = next(w for w, loss in zip(options, losses, strict=True) if loss <= bearable)
    return result


def average(fits: Sequence[Autoregression], weights: FloatArray) -> Autoregression:
    """Return the weighted mean of autoregressions, which is one too."""
    kept = [fit for fit, weight in zip(fits, weights, strict=True) if weight]
    weights = weights[weights > 0]
    errors = np.array([fit.errors for fit in kept])
    # At the start, members with long lags have no forecast yet, and the others stand in.
    present = weights @ ~np.isnan(errors)
    return kept[int(weights.argmax())]._replace(
        polynomial=weighted_sum([fit.polynomial for fit in kept], list(weights)),
        constant=float(weights @ [fit.constant for fit in kept]),
        errors=weights @ np.nan_to_num(errors) / np.where(present > 0.5, present, np.nan),
        members=len(kept),
    )


def made_stable(fit: Autoregression, differences: FloatArray) -> Autoregression:
    """Shrink an explosive autoregression until it is stable. Its errors pay for the change."""
    polynomial = stabilised(fit.polynomial)
    if polynomial is fit.polynomial:
        return fit
    change = np.nan_to_num(filtered(differences, polynomial - fit.polynomial))
    known = change != 0
    shift = float(change[known].mean()) if fit.constant and known.any() else 0.0
    errors = fit.errors + change - shift * known
    return fit._replace(
        polynomial=polynomial, constant=fit.constant + shift, errors=errors, shrunk=True
    )
