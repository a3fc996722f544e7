"""Lyapunov exponents of a noise-free path, with error bars."""

from dataclasses import field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import FloatArray, Seed, generator, whole_number
from ...core.errors import SgenError
from ...core.limits import MAX_STEPS
from ...core.records import Plottable
from ...model.domain import leaves_domain, undefined_part
from ...model.families import linear
from ...model.network import Model, runnable_model
from ..engine import starting_window
from ..engine.cost import steps_within
from ..engine.free_run import before_underflow, round_off, run_from, some_steps
from .growth_rates import (
    BLOCKS,
    MOST_LAGS_FOR_ROOTS,
    by_differences,
    constant_rates,
    descending,
    mean_rates,
    stride_for,
)
from .repellers import Rate, kink_exponent, nudged, repeats_exactly, shaken, starts_on
from .tangent import Tangents

DEFAULT_STEPS, STEPS_PER_LAG = 200_000, 200
# About five minutes of arithmetic: more is done only for a number of steps that was asked for.
MOST_DEFAULT_WORK = 2 * 10**12
_BLACK_BOX_SECONDS = 4
_CHUNK = 2**16
_RESTARTS = 3
_END = 2**12


class Lyapunov(Plottable):
    """The largest ``exponents``, descending, in natural logarithms per step, with their ``errors``.

    Each error is one standard error. ``kaplan_yorke`` is the dimension that the exponents imply, or
    ``None`` if that needs more of them. They are averages over ``steps`` steps, after ``burn_in``;
    ``steps`` is 0 if they are exact. ``moved`` says that the float64 path landed exactly on an
    unstable orbit, so that these are the exponents of a path beside it.
    """

    exponents: FloatArray
    errors: FloatArray
    kaplan_yorke: float | None
    steps: int
    burn_in: int
    moved: bool = field(default=False, repr=False)

    def rows(self) -> list[tuple[str, Any]]:
        note = ("note", "the path lands on an unstable orbit; these belong to one beside it")
        return super().rows() + [note] * self.moved


def kaplan_yorke(exponents: FloatArray, errors: FloatArray, lags: int) -> float | None:
    """Return ``j + (l_1 + ... + l_j)/|l_(j+1)|``, for the last j whose sum is not negative.

    An exponent within three errors of zero counts as zero.

    >>> kaplan_yorke(np.array([0.5, 0.0, -2.0]), np.zeros(3), 3)
    2.25
    """
    rates = np.where(np.isfinite(exponents) & (np.abs(exponents) <= 3 * errors), 0.0, exponents)
    sums = np.cumsum(rates)
    whole = int((sums >= 0).sum())
    if whole == len(rates):
        return float(lags) if whole == lags else None
    return whole + float(sums[whole - 1] / -rates[whole]) if whole else 0.0


def lyapunov(
    model: Model,
    count: int = 1,
    steps: int | None = None,
    history: Any = None,
    seed: Seed = None,
    *,
    burn_in: int | None = None,
) -> Lyapunov:
    """Return the ``count`` largest Lyapunov exponents of the noise-free path from ``history``.

    They are the mean growth rates of tangent vectors over ``steps`` steps (by default 200,000, or
    200 N). The default burn-in is a quarter of that, and grows while the run's end disagrees with
    its start. A linear model, or a path at rest, gets them from the multipliers of its gradient.
    A singular Jacobian gives -inf; so does a contraction beyond float64 in one step, but with an
    infinite error. A step costs O(N) for each exponent, and memory does not grow with ``steps``.

    Args:
        model: The model to run.
        count: The number of exponents, at most N.
        steps: The steps to average over.
        history: The values before the first step, oldest first.
        seed: The seed of the tangent vectors and of a random history.
        burn_in: The steps to drop at the start.

    Examples:
        >>> from sgen_theory import perceptron
        >>> lyapunov(perceptron([0, 0.25]), count=2, seed=0).exponents.round(6)
        array([-0.693147, -0.693147])
    """
    lags = runnable_model(model).lags
    count = whole_number(count, "count")
    if count > lags:
        raise SgenError(f"a model with {lags} lags has {lags} exponents; lower count from {count}")
    if steps is None:
        steps = max(DEFAULT_STEPS, STEPS_PER_LAG * lags)
        if model.body.black_boxes:
            steps = min(steps, max(steps_within(model, _BLACK_BOX_SECONDS), _END))
        if steps * lags * (count + 1) > MOST_DEFAULT_WORK:
            raise SgenError(f"the default of {steps:,} steps is too slow at this size; pass steps")
    steps = whole_number(steps, "steps", 2 * BLOCKS, MAX_STEPS)
    restarts = _RESTARTS if burn_in is None else 0
    if burn_in is None:
        burn_in = max(steps // 4, min(50 * lags, 4 * steps), 1000)
    burn_in = whole_number(burn_in, "burn_in", 0, MAX_STEPS)
    rng = generator(seed)
    window = starting_window(model, history, rng)
    found, run = _averaged(model, window, count, steps, burn_in, restarts, rng)
    if model.is_linear or not repeats_exactly(end := run_from(model, run, _END)):
        return found
    with np.errstate(all="ignore"):  # kicks may overflow or vanish
        kicked = kink_exponent(model, window, end, rng)
    if not starts_on(window, end):
        if not (Rate(found.exponents[0], found.errors[0]).grows or (kicked and kicked.grows)):
            return found
        beside = nudged(model), shaken(window, end, rng)
        found, run = _averaged(*beside, count, steps, burn_in, restarts, rng)
        if model.body.black_boxes and repeats_exactly(end := run_from(model, run, _END)):
            # Float32 rounds the move away. Its cycle samples the attractor at only so many points.
            found = found.replace(errors=found.errors + len(np.unique(end[_END // 2 :])) ** -0.5)
        return found.replace(moved=True)
    if kicked is None:
        return found
    if count > 1:
        raise SgenError(
            "the history sits exactly on a kink, where only the largest exponent "
            "is defined; use count=1, or move the history"
        )
    rate, error = np.array(kicked)[:, None]
    return Lyapunov(rate, error, kaplan_yorke(rate, error, lags), found.steps, found.burn_in)


def _averaged(
    model: Model,
    run: FloatArray,
    count: int,
    steps: int,
    burn_in: int,
    restarts: int,
    rng: np.random.Generator,
) -> tuple[Lyapunov, FloatArray]:
    """Return the exponents of the float64 path from a window, and the end of that path."""
    lags = model.lags
    size = float(np.abs(run).max())
    by_roots = lags <= max(MOST_LAGS_FOR_ROOTS, 8 * count)

    def result(rates: tuple[FloatArray, ...], steps: int, before: int) -> tuple[Lyapunov, Any]:
        dimension = kaplan_yorke(rates[0], rates[1], lags)
        return Lyapunov(rates[0], rates[1], dimension, steps, before), run

    if model.is_linear:
        if by_roots:
            return result(constant_rates(model.gradient(run), count), 0, 0)
        # Every path has the same exponents, and the one at zero cannot overflow.
        model, run = linear(model.gradient(run)), np.zeros(lags)
    tangents = Tangents(model, count, rng)
    stride = stride_for(steps, count)
    lead_in, steps = burn_in + steps % stride, steps - steps % stride
    done = 0
    while True:
        tangents.singular = False
        growth = np.zeros((steps // stride, tangents.count))
        for length, record, width in (
            (lead_in, growth[:1].copy(), lead_in),
            (steps, growth, stride),
        ):
            for start in range(0, length, _CHUNK):
                run = _finite_run(model, run, min(_CHUNK, length - start), done)
                done += len(run) - lags
                if by_roots and (rates := _rates_at_rest(model, run, size, count)) is not None:
                    return result(rates, 0, done)
                tangents.follow(run, record, width, start)
        changing = _still_changing(growth, stride)
        if restarts == 0 or not changing.any():
            break
        restarts, lead_in = restarts - 1, 0
    exponents, errors = mean_rates(growth, stride)
    # A path that creeps towards a marginal orbit has exponents that vanish only like 1/steps.
    errors[changing & np.isfinite(exponents)] += 1 / steps
    errors[np.isinf(exponents) & (not tangents.singular)] = np.inf
    return result(descending(exponents, errors, count), steps, done - steps)


def _finite_run(model: Model, before: FloatArray, steps: int, done: int) -> FloatArray:
    run = run_from(model, before, steps)
    finite = np.isfinite(run)
    if not finite.all():
        step = done + int(finite.argmin()) - model.lags
        if undefined := undefined_part(model, run[: finite.argmin()]):
            raise SgenError(f"the path {leaves_domain(step, undefined)}")
        raise SgenError(
            f"the path diverges after {step:,} steps, so it "
            "has no attractor to average over; long_run gives its rate of growth"
        )
    return run


def _rates_at_rest(
    model: Model, run: FloatArray, size: float, count: int
) -> tuple[FloatArray, ...] | None:
    """Return exact exponents if the run ends on a fixed point that it will not leave."""
    end = -2 * model.lags - 64
    spread = float(np.ptp(run[end:]))
    if len(run) < -end or spread > 1e-9 * max(size, abs(run[-1])):
        return None
    if spread > 8 * round_off(model, run[end:]) + 1e-15 * min(size, 1e6 * np.ptp(run)):
        return None
    gradients = model.gradient(some_steps(model, before_underflow(run, model.lags)[end:]))
    if np.ptp(gradients, axis=0).max() > 1e-12 * np.abs(gradients).max():
        return None
    rates = by_differences(model, *constant_rates(gradients[-1], count))
    return rates if spread == 0 or rates[0][0] < 0 else None


def _still_changing(growth: FloatArray, stride: int) -> NDArray[np.bool_]:
    """Say in which columns the first and the last quarter disagree beyond their errors."""
    quarter = len(growth) // 4
    if quarter < 2 * BLOCKS:
        return np.zeros(growth.shape[1], bool)
    (first, first_error), (last, last_error) = (
        mean_rates(part, stride) for part in (growth[:quarter], growth[-quarter:])
    )
    allowed = np.maximum(8 * np.minimum(first_error, last_error), 0.01 / (quarter * stride))
    return ~np.isclose(first, last, 0, allowed)
