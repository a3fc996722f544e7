"""The scales on which a series may be fitted, and a score that compares fits across them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import FloatArray
from ..core.errors import SgenError
from ..model.transform import BoxCox

Rows = NDArray[np.bool_]

# Errors below this share of the series' spread are round-off, and no fit gets credit for them.
ERROR_FLOOR = 1e-9
# Where the data cannot tell the scales apart, the plainer one gets more of the weight.
LOG_PRIORS = {"square root": -0.5, "log": -1.0}


class Scale(NamedTuple):
    """A series after its transform, as ``centre + spread * values``.

    ``values`` have mean 0 and variance 1, so nothing that is fitted to them knows the data's
    units. ``log_slope`` is the log of d(values)/d(data), up to a constant that all scales share.
    """

    transform: BoxCox | None
    values: FloatArray
    centre: float
    spread: float
    log_slope: FloatArray

    @property
    def label(self) -> str:
        """The transform in words."""
        return "none" if self.transform is None else self.transform.label

    @property
    def log_prior(self) -> float:
        """The log of the prior odds against no transform."""
        return LOG_PRIORS.get(self.label, 0.0)

    def row_scores(self, errors: FloatArray, rows: Rows) -> FloatArray:
        """Return the Gaussian log-likelihood of each held-out error, as a density of the data."""
        squares = errors[rows] ** 2 + ERROR_FLOOR**2
        variance = squares.mean()
        return self.log_slope[rows] - (np.log(variance) + squares / variance) / 2

    def score(self, errors: FloatArray, rows: Rows) -> float:
        """Return the sum of ``row_scores``."""
        return float(self.row_scores(errors, rows).sum())


def rescaled(data: FloatArray, transform: BoxCox | None) -> Scale:
    """Return a series that is not constant on the scale of a transform."""
    unit = float(np.nanmax(np.abs(data)))
    values, power, origin, log_slope = data / unit, 1.0, 0.0, np.zeros(len(data))
    if transform is not None:
        lost = np.nanmax(np.abs(transform.inverse(transform.forward(data)) - data))
        if not lost < 1e-4 * np.nanstd(data):
            raise SgenError(
                f"on the {transform.label} scale, float64 cannot tell values near {unit:.3g} "
                "apart; rescale the series to be nearer 1, or use another transform"
            )
        power, origin = float(transform.power), float(transform.forward(np.array([unit]))[0])
        # A root's slope is infinite at 0, where a value stands for anything below the next one.
        positive = np.abs(values[np.abs(values) > 0])
        near_zero = max(positive.min() / 8, float(np.median(positive)) / 100)
        log_slope = (power - 1) * np.log(np.where(values == 0, near_zero, np.abs(values)))
        values = transform.forward(values)
    mean, spread = float(np.nanmean(values)), float(np.nanstd(values))
    return Scale(
        transform,
        (values - mean) / spread,
        origin + unit**power * mean,
        unit**power * spread,
        log_slope - np.log(spread),
    )


def plausible_scales(data: FloatArray) -> list[Scale]:
    """Return the series as it is, and its root and log where those exist and bend it."""
    low, high = np.nanmin(data), np.nanmax(data)
    scales = [rescaled(data, None)]
    if low >= 0 and high > 1.3 * low and len(np.unique(data[~np.isnan(data)])) > 2:
        if high > 1e-16:  # below that, sqrt(x) - 1 keeps too few digits of x
            scales.append(rescaled(data, BoxCox(0.5)))
        if low > 0:
            scales.append(rescaled(data, BoxCox(0)))
    return scales
