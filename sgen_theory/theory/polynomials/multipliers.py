"""The multipliers of x[t] = sum_j a_j x[t-j]: the roots of 1 = sum_j a_j / lambda^j."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from flint import acb, arb, ctx, fmpq, fmpq_poly

from ...core.arrays import ComplexArray, FloatArray
from ...core.errors import SgenError
from .census import census
from .circle import Curve, count_outside, lag_step

MOST_MULTIPLIERS = 3_000
MOST_PRECISE_MULTIPLIERS = 500
_TRUSTED_ERROR = 1e-11


def shortened(slopes: FloatArray) -> tuple[FloatArray, int]:
    """Return the recursion in lambda^step, without unused lags at its end, and the step."""
    step = lag_step(slopes)
    short = slopes[step - 1 :: step]
    return short if short[-1:].all() else np.trim_zeros(short, "b"), step


def float_multipliers(slopes: FloatArray) -> tuple[ComplexArray, bool]:
    """Return all N multipliers, largest first, and whether rounding left them accurate."""
    short, step = shortened(slopes)
    if len(short) > MOST_MULTIPLIERS:
        raise SgenError(
            f"listing {len(short):,} multipliers is past the limit of {MOST_MULTIPLIERS:,}; "
            "use stable and leading_multiplier instead"
        )
    # Rescaled so that the roots are of order 1, where the eigenvalue solver is most accurate.
    shrink = 0.0
    if len(short):
        shrink = max(math.log(abs(short[-1])) / len(short), log_cauchy_radius(short) - 3)
    polynomial = np.r_[1.0, -_scaled(short, shrink)]
    roots = np.roots(polynomial).astype(complex)
    with np.errstate(all="ignore"):
        doubt = np.finfo(float).eps * np.polyval(abs(polynomial), abs(roots))
        doubt = (doubt + abs(np.polyval(polynomial, roots))) / abs(
            np.polyval(np.polyder(polynomial), roots)
        )
    accurate = not (doubt > _TRUSTED_ERROR * abs(roots).max(initial=0)).any()
    roots *= math.exp(shrink)
    if step > 1:
        turns = np.exp(2j * math.pi * np.arange(step) / step)
        roots = np.outer(roots ** (1 / step), turns).ravel()
    roots = np.r_[roots, np.zeros(len(slopes) - len(roots))]
    return roots[sorting(roots)], accurate


def sorting(roots: ComplexArray) -> np.ndarray:
    """Return the indices that sort multipliers by falling modulus, then by frequency."""
    size = np.round(abs(roots) / (abs(roots).max() or 1), 12)
    return np.lexsort((-roots.imag, np.round(abs(np.angle(roots)), 12), -size))


def ball_multipliers(slopes: Sequence[arb], digits: int) -> list[acb]:
    """Return all multipliers, repeated ones included, from slopes at the working precision."""
    used = max((lag for lag, slope in enumerate(slopes, start=1) if abs(slope) > 0), default=0)
    if used > MOST_PRECISE_MULTIPLIERS:
        raise SgenError(
            f"multipliers with digits are limited to {MOST_PRECISE_MULTIPLIERS} lags; "
            "leave digits out"
        )
    polynomial = fmpq_poly([*(-_simplest(slope) for slope in reversed(slopes[:used])), 1])
    with ctx.workdps(digits + 5):
        found = [root for root, times in polynomial.complex_roots() for _ in range(times)]
    return found + [acb(0)] * (len(slopes) - used)


def _simplest(ball: arb) -> fmpq:
    """Return a short fraction in the ball if there is one, so that repeated roots stay repeated."""
    mantissa, exponent = ball.mid().man_exp()
    centre = int(mantissa) * Fraction(2) ** int(exponent)
    short = centre.limit_denominator(10 ** (ctx.dps // 3))
    chosen = short if ball.overlaps(arb(fmpq(*short.as_integer_ratio()))) else centre
    return fmpq(*chosen.as_integer_ratio())


def all_within(slopes: Sequence[arb], radius: arb) -> bool:
    """Say whether every multiplier is smaller than ``radius``, at the working precision."""
    terms = ((slope.mid() / radius**j).mid().fmpq() for j, slope in enumerate(slopes, start=1))
    counts = census(1 - fmpq_poly([0, *terms]))
    return not (counts.inside or counts.repeats)


def count_beyond(slopes: FloatArray, log_radius: float) -> int | None:
    """Count the multipliers larger than exp(log_radius), as ``count_outside`` does."""
    return count_outside(_scaled(slopes, log_radius))


def _scaled(slopes: FloatArray, log_radius: float) -> FloatArray:
    with np.errstate(divide="ignore"):
        logs = np.log(abs(slopes)) - log_radius * np.arange(1, len(slopes) + 1)
    return np.sign(slopes) * np.exp(np.minimum(logs, 300))


def log_cauchy_radius(slopes: FloatArray) -> float:
    """Return the logarithm of the r with sum |a_j| / r^j = 1, which no multiplier exceeds."""
    lags = np.flatnonzero(slopes) + 1
    logs = np.log(abs(slopes[lags - 1]))
    guess = float((logs / lags).max())
    for _ in range(100):
        terms = np.exp(logs - guess * lags)
        step = math.log(terms.sum()) * terms.sum() / (terms @ lags)
        guess += step
        if step * len(slopes) < 1e-9:
            break
    return guess


def leading_multiplier(slopes: FloatArray) -> complex:
    """Return the largest multiplier without finding the others, in O(N log N).

    Newton's method proposes one; a count of those beyond it accepts it or narrows the search.
    """
    short, step = shortened(slopes)
    if not len(short):
        return 0j
    size = len(short)
    low = math.log(abs(short[-1])) / size - 1 / size  # the product of all multipliers is a_N
    high = log_cauchy_radius(short) + 1e-3 / size
    probe = 0.0 if low < 0 < high else high
    while True:
        found = _nearest_exponent(short, probe)
        if found is not None and found.real >= low:
            if count_beyond(short, found.real + 1e-7 / size) == 0:
                break
            low = found.real
        if low < probe < high:
            low, high = (low, probe) if count_beyond(short, probe) == 0 else (probe, high)
        if (high - low) * size < 1e-7:
            return complex(float_multipliers(slopes)[0][0])  # a repeated one defeats Newton
        probe = (low + high) / 2
    return complex(np.exp(complex(found.real, abs(np.angle(np.exp(found)))) / step))


def _nearest_exponent(slopes: FloatArray, log_radius: float) -> complex | None:
    """Return log(lambda) of the outermost multiplier that Newton's method sees from a circle."""
    lags = np.arange(1, len(slopes) + 1)
    scaled = _scaled(slopes, log_radius)
    curve, rate = Curve(np.r_[1.0, -scaled]), Curve(np.r_[0.0, lags * scaled])
    with np.errstate(all="ignore"):
        steps = -curve.values / rate.values
        # A step counts only if it ends in its own cell, straight in or out from the circle.
        own = abs(steps.imag) <= 1.5 * math.pi * curve.radius
        outward = own & (steps.real > 0) & (steps.real * len(slopes) < 1)
        starts = {int(np.nanargmin(abs(steps))), int(np.argmax(np.where(outward, steps.real, 0)))}
        found = [_newton(scaled, 1j * math.pi * curve.centres[start]) for start in starts]
    return max((z + log_radius for z in found if z is not None), key=np.real, default=None)


def _newton(slopes: FloatArray, exponent: complex) -> complex | None:
    lags = np.arange(1, len(slopes) + 1)
    for _ in range(60):
        terms = slopes * np.exp(-exponent * lags)
        step = (terms.sum() - 1) / (terms @ lags)
        exponent += step
        if abs(step) < 1e-14 * abs(exponent) + 1e-12 / len(slopes):
            return complex(exponent)
    return None
