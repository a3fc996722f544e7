"""Held-out errors as a law of noise."""

import math

import numpy as np

from ..core.arrays import FloatArray
from ..model.noise import Resampled


def held_out_noise(errors: FloatArray, spread: float) -> Resampled:
    """Return the centred held-out errors, blurred by sd / n^(1/3).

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
