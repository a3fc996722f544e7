"""Exponents with errors: from a record of logarithmic growth, or from a constant gradient."""

from typing import Any

import numpy as np

from ...core.arrays import FloatArray
from ...core.errors import SgenError
from ...measure.oscillation import smooth_window
from ...model.network import Model
from ..engine.free_run import EPSILON

# Up to this many lags, the roots of a constant gradient cost less than a run with tangents.
MOST_LAGS_FOR_ROOTS = 256
BLOCKS = 32
_RECORDS = 2048


def finite_slopes(slopes: FloatArray) -> FloatArray:
    """Return slopes of the model along a path, or refuse those that no exponent follows from."""
    if not np.isfinite(slopes).all():
        raise SgenError(
            "the model's slope is infinite or not a number on this path, so it has no exponents; "
            "move the history, or write the activation so that its derivative stays finite"
        )
    return slopes


def stride_for(steps: int, count: int) -> int:
    """Return how many steps go into one record, so that Gram-Schmidt never dominates the cost."""
    return max(1, steps // _RECORDS, min(2 * count, steps // (2 * BLOCKS)))


def mean_rates(growth: FloatArray, stride: int) -> tuple[FloatArray, FloatArray]:
    """Return each column's growth per step and its error, in the columns' order.

    Chaos gets the plain mean, with the standard error of 32 blocks. On regular motion the
    smooth-window mean is far better, and its error is how far half-length windows differ from it.
    """
    lost = ~np.isfinite(growth).all(axis=0)
    rates = np.where(lost, 0.0, growth) / stride
    half = len(rates) // 2
    blocks = np.array([part.mean(axis=0) for part in np.array_split(rates, BLOCKS)])
    plain_error = np.maximum(
        blocks.std(axis=0, ddof=1) / np.sqrt(BLOCKS),
        np.abs(rates[:half].mean(axis=0) - rates[half:].mean(axis=0)) / 2,
    )
    smooth, window = smooth_window(len(rates)) @ rates, smooth_window(half)
    parts = [window @ rates[start : start + half] for start in np.linspace(0, half, 5, dtype=int)]
    smooth_error = np.abs(np.array(parts) - smooth).max(axis=0)
    regular = smooth_error < 0.2 * plain_error
    means = np.where(regular, smooth, rates.mean(axis=0))
    errors = np.where(regular, smooth_error, plain_error) + 4 * EPSILON * (1 + np.abs(means))
    return np.where(lost, -np.inf, means), np.where(lost, 0.0, errors)


def descending(exponents: FloatArray, errors: FloatArray, count: int) -> tuple[FloatArray, ...]:
    """Return the ``count`` largest exponents and their errors; unused lags make up with -inf."""
    order = np.argsort(-exponents, kind="stable")[:count]
    unused = np.zeros(count - len(order))
    return np.append(exponents[order], unused - np.inf), np.append(errors[order], unused)


def by_differences(
    model: Model, exponents: FloatArray, errors: FloatArray
) -> tuple[FloatArray, ...]:
    """Widen the errors of a point or a cycle by those of a black box's slopes.

    They do not average out there. An exponent that they could explain is taken as zero.
    """
    error = sum(box.slope_error for box in model.body.black_boxes)
    return np.where(np.abs(exponents) < 3 * error, 0.0, exponents), errors + error


def _roots(polynomial: FloatArray) -> Any:
    """Polish the eigenvalues, which lose digits when the coefficients differ greatly in size."""
    roots = np.roots(polynomial)
    with np.errstate(all="ignore"):
        for _ in range(2):
            left = np.polyval(polynomial, roots)
            moved = roots - left / np.polyval(np.polyder(polynomial), roots)
            roots = np.where(np.abs(np.polyval(polynomial, moved)) < np.abs(left), moved, roots)
    return roots


def constant_rates(gradient: FloatArray, count: int) -> tuple[FloatArray, ...]:
    """Return the exponents of ``v[t] = gradient . lags`` and their errors, from its multipliers.

    The error is the change when the gradient moves by round-off, which shows multiple roots.
    """
    weights = np.trim_zeros(finite_slopes(gradient), "b")
    if weights.size == 0:
        return descending(np.empty(0), np.empty(0), count)
    lag = np.arange(1, len(weights) + 1)
    with np.errstate(divide="ignore"):
        # In units of the largest multiplier's bound, so that tiny weights cost no accuracy.
        logs = np.log(np.abs(weights))
        unit = (logs / lag).max()
        scaled = np.sign(weights) * np.exp(logs - unit * lag)
        exact, nudged = (
            np.sort(np.log(np.abs(_roots(np.append(1.0, -scaled * (1 + nudge))))))
            for nudge in (0.0, 16 * EPSILON * np.cos(lag**2))
        )
    found = np.isfinite(exact) & np.isfinite(nudged)
    errors = np.full(len(exact), np.inf)
    errors[found] = np.abs(exact[found] - nudged[found]) + 8 * EPSILON * (len(lag) + abs(unit))
    return descending(exact + unit, errors, count)
