"""The noise of a fit, and how sure its size is, from the one-step errors."""

import math

import numpy as np
from scipy import special

from ..core.arrays import FloatArray
from ..model.noise import Resampled

# The noise's size is judged mostly on recent errors: one this share of the series old counts half.
HALF_LIFE = 0.3
LEAST_FREEDOM = 4
# A short series may not have shown its worst yet: the variance grows by this over its length.
UNSEEN_ERRORS = 2.0
KEPT_ERRORS = 2_000
# By this many standard errors, the latest errors must outrank the others in size to stand alone.
# Steady noise does so in well under one series in a hundred, wherever the change is sought.
CLEAR_RISE = 4.0


def held_out_noise(errors: FloatArray, spread: float) -> Resampled:
    """Return the centred errors, blurred by sd / n^(1/3).

    That is the rate at which a kernel estimates quantiles best, and on a short series it widens
    the intervals about as much as Student's t would. The blur also takes in the errors' mean, as
    of a trend that was fitted without drift: centring alone would hide that bias.
    """
    errors = spread * errors[~np.isnan(errors)]
    bias = float(errors.mean())
    errors = errors - bias
    # By the quartiles where they say less, so that one outlier does not blur every error.
    quartile_sd = np.subtract(*np.quantile(errors, [0.75, 0.25])) / 1.349
    size = float(np.clip(1.5 * quartile_sd, errors.std() / 100, errors.std()))
    size = max(size, 1e-12 * spread)
    return Resampled(errors, math.hypot(size / len(errors) ** (1 / 3), bias))


def noise_sizes(errors: FloatArray, quantiles: FloatArray) -> FloatArray:
    """Return those quantiles of the coming noise's size, as multiples of the errors' own."""
    squares = errors[~np.isnan(errors)] ** 2 + 1e-300
    weights = 0.5 ** (np.arange(len(squares))[::-1] / (HALF_LIFE * len(squares)))
    risen = np.arange(len(squares)) >= _start_of_rise(squares)
    if risen.any() and squares[risen].mean() > np.average(squares, weights=weights):
        weights = weights * risen
    freedom = max(weights.sum() ** 2 / (weights @ weights) - 1, LEAST_FREEDOM)
    variance = np.average(squares, weights=weights) / squares.mean()
    variance *= 1 + UNSEEN_ERRORS / len(squares)
    return np.sqrt(variance * freedom / special.chdtri(freedom, quantiles))


def _start_of_rise(squares: FloatArray) -> int:
    """Return from where on the errors are clearly larger, or else their count.

    This is Wilcoxon's test at every split. Ranks keep a few outliers from passing for a change.
    """
    count, ordered = len(squares), np.sort(squares)
    ranks = (ordered.searchsorted(squares) + ordered.searchsorted(squares, "right")) / (2 * count)
    recent = np.arange(1, count)
    scores = (ranks[:0:-1] - 0.5).cumsum() / np.sqrt(recent * (count - recent) / (12 * count))
    return count - int(recent[scores.argmax()]) if scores.max(initial=0) > CLEAR_RISE else count


def thinned(noise: Resampled) -> Resampled:
    """Replace many errors by the means of evenly ranked blocks, to keep the model file small."""
    if len(noise.residuals) <= KEPT_ERRORS:
        return noise
    ordered = np.sort(noise.residuals)
    edges = np.linspace(0, len(ordered), KEPT_ERRORS + 1)
    totals = np.interp(edges, np.arange(len(ordered) + 1), np.r_[0, ordered.cumsum()])
    return noise.replace(residuals=np.diff(totals) / np.diff(edges))
