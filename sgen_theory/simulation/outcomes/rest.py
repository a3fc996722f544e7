"""Does the path come to rest?"""

import math

import numpy as np

from ...core.arrays import FloatArray
from ...model.families import linear
from ...model.network import Model
from ..engine.free_run import EPSILON, VANISHED, before_underflow, round_off, some_steps
from ..lyapunov.growth_rates import MOST_LAGS_FOR_ROOTS, by_differences, constant_rates
from .result import LongRun
from .stage import SHOWN_EXPONENTS, Stage, shortest_stage

# Exponents this small are zero: the point is marginal.
_MARGINAL = 1e-12
# After this many, a swing cannot carry a path into a non-linear part that it has not yet seen.
_DECAY_TIMES = 4
# A root this near to 1 moves a level by under 1% in a default run.
_UNIT_ROOT = 1e-9


def at_rest(stage: Stage, last: bool) -> LongRun | None:
    """Return a fixed point that the path has reached, or that it can no longer miss."""
    model, end = stage.model, stage.end
    # Along a continuum of fixed points, rounding errors add up instead of dying out.
    creeps = np.abs(np.diff(end)).max() <= stage.noise and not _hides_a_drift(stage)
    if stage.spread <= stage.noise or (creeps and _is_neutral(model, end[-model.lags :])):
        return _reached(stage)
    middle = float(end[len(end) // 2 :].mean())
    # A lone point can have slope 1 too, but then the levels that the path visits beside it do not.
    beside = max(end[-model.lags :], key=lambda level: abs(level - middle))
    if all(_is_neutral(model, np.full(model.lags, level)) for level in (middle, beside)):
        return _on_continuum(stage)
    value = _nearby_fixed_point(model, middle, stage.noise)
    if value is None:
        return None
    sizes = [float(np.abs(part - value).max()) for part in np.array_split(end, 3)]
    if not (sizes[0] > sizes[1] and sizes[1] >= sizes[2] and sizes[0] > 1.000001 * sizes[2]):
        return None
    offsets = some_steps(model, end[-len(end) // 3 :], 32) - value
    gradient = model.gradient(value + 1e-9 * offsets[-1])
    # If what is not linear stays below a small part of the linear contraction all the way in, no
    # other attractor can lie between the path and the point.
    excess = _non_linear_share(model, value, gradient, offsets, stage.noise)
    if excess > 0.01:
        return None
    exponents, errors = _exponents_at(stage, gradient)
    contraction = -math.expm1(exponents[0] + 3 * errors[0])
    observed = math.log(sizes[0] / max(sizes[1], VANISHED)) / (len(end) / 3)
    allowed = 0.2 if 0.8 < observed / max(contraction, _MARGINAL) < 1.5 else 0.01
    if contraction > _MARGINAL and excess <= allowed * contraction:
        reason = "the path decays to a stable fixed point, and is within its linear range"
    elif last and abs(exponents[0]) < _MARGINAL and sizes[0] > 1.3 * sizes[2]:
        reason = "the path decays to a marginal fixed point, more slowly than any exponential"
        if model.body.black_boxes:
            reason = "the path decays to a fixed point, at a rate too small for differences to show"
    else:
        return None
    return _fixed_point(reason, value, exponents, errors)


def _is_neutral(model: Model, window: FloatArray) -> bool:
    """Say whether a shift of the whole window shifts the next value as much, to round-off."""
    slopes = model.gradient(window)
    return bool(abs(slopes.sum() - 1) < 1e-13 * np.abs(slopes).sum())


def _hides_a_drift(stage: Stage) -> bool:
    """Say whether a step has a constant that rounding swamps at this level, but not at zero."""
    model, zero = stage.model, np.zeros(stage.model.lags + 1)
    constant = abs(model.evaluate(zero[1:]))
    return bool(round_off(model, zero) < constant <= stage.noise) and _is_neutral(model, zero[1:])


def _on_continuum(stage: Stage) -> LongRun | None:
    """Return the level that the remaining steps add up to, once they are linear and fading.

    No equation tells these fixed points apart. But a linear step keeps one weighted mean of the
    window, whose weights are the characteristic polynomial's coefficients without the unit root.
    """
    model, windows = stage.model, some_steps(stage.model, stage.end, 32)
    # The level itself may lie on a kink, of which the path sees one side.
    first, gradient = windows[0], model.gradient(windows[-1])
    weights = np.cumsum(gradient[::-1])[::-1]
    # Other slow roots make the weights' sum small, and magnify what the slopes' sum lacks to 1.
    lack = abs(weights[0] - 1) + EPSILON * np.abs(weights).sum()
    if lack > _UNIT_ROOT * abs(weights.sum()) or _hides_a_drift(stage):
        return None
    value = float(first[0] + (first - first[0]) @ weights / weights.sum())
    level, offsets = np.full(model.lags, value), windows - value
    stays = abs(model.evaluate(level) - value) <= round_off(model, np.r_[level, value])
    # The last steps that float64 resolves are too small to show a change of slope in their values.
    shrink = stage.noise / np.abs(np.diff(stage.end)).max(initial=stage.noise)
    slopes = gradient, model.gradient(value + shrink * offsets[0])
    if not stays or any(_non_linear_share(model, value, s, offsets, stage.noise) for s in slopes):
        return None
    exponents, errors = _exponents_at(stage, gradient)
    contraction = -math.expm1((exponents + 3 * errors)[1:].max(initial=-math.inf))
    only_rounding_is_left = np.abs(offsets).max() * contraction <= stage.noise
    seen = model.is_linear or only_rounding_is_left or contraction * len(stage.end) > _DECAY_TIMES
    # A run cannot tell a slower decay from a season that stays.
    least = _MARGINAL if model.lags <= MOST_LAGS_FOR_ROOTS else _DECAY_TIMES / _tangent_steps(stage)
    if not (contraction > least and seen):
        return None
    reason = "the path's steps die out, but nothing pulls it back: a disturbance would persist"
    return _fixed_point(reason, value, np.r_[0.0, exponents[1:]], errors)


def _reached(stage: Stage) -> LongRun | None:
    model, value = stage.model, float(stage.run[-1])
    alive = before_underflow(stage.run, model.lags)[-2 * model.lags - 64 :]
    gradients = model.gradient(some_steps(model, alive))
    if np.ptp(gradients, axis=0).max() <= 1e-6 * np.abs(gradients).max():
        exponents, errors = _exponents_at(stage, gradients[-1])
    else:  # on a kink, the rate depends on the directions that the path comes from
        exponents, errors = stage.exponents(SHOWN_EXPONENTS, shortest_stage(model))
    reason = "the path stops changing"
    if exponents[0] > 3 * errors[0] + _MARGINAL:
        if stage.spread > 0:
            return None
        reason = "the path sits exactly on an unstable fixed point; any disturbance would grow"
    elif exponents[0] > -3 * errors[0] - _MARGINAL:
        reason = "the path stays put, but nothing pulls it back: a disturbance would persist"
    return _fixed_point(reason, 0.0 if abs(value) <= 64 * VANISHED else value, exponents, errors)


def _fixed_point(reason: str, value: float, exponents: FloatArray, errors: FloatArray) -> LongRun:
    return LongRun(
        "fixed_point", reason, value=value, dimension=0, exponents=exponents, errors=errors
    )


def _nearby_fixed_point(model: Model, value: float, noise: float) -> float | None:
    """Solve g(x, ..., x) = x by Newton's method."""
    for attempt in range(60):
        inputs = np.full(model.lags, value)
        residual = float(model.evaluate(inputs)) - value
        slope = float(model.gradient(inputs).sum()) - 1
        if residual == 0 or slope == 0 or not math.isfinite(residual / slope):
            break
        value -= residual / slope
        if attempt >= 3 and abs(residual / slope) <= noise:
            break
    if not abs(residual) <= noise:
        return None
    at_zero = abs(value) <= max(noise, 1e-7 * (abs(slope) < 1e-12))
    return 0.0 if at_zero and model.evaluate(np.zeros(model.lags)) == 0 else value


def _non_linear_share(
    model: Model, value: float, gradient: FloatArray, offsets: FloatArray, noise: float
) -> float:
    """Return the largest non-linear part of a step over the offset, as the offsets shrink."""
    size, worst = float(np.abs(offsets).max()), 0.0
    # The point may lie far above the path, where rounding is coarser.
    noise = max(noise, round_off(model, np.full(model.lags + 1, value)))
    for shrink in (1, 0.5, 0.25, *np.logspace(-1, -15, 15)):
        if shrink * size <= noise:
            break
        moved = model.evaluate(value + shrink * offsets) - value
        rest = float(np.abs(moved - shrink * offsets @ gradient).max())
        if rest > noise:
            worst = max(worst, rest / (shrink * size))
    return worst


def _tangent_steps(stage: Stage) -> int:
    return min(stage.steps, 4 * shortest_stage(stage.model))


def _exponents_at(stage: Stage, gradient: FloatArray) -> tuple[FloatArray, ...]:
    model = stage.model
    if model.lags <= MOST_LAGS_FOR_ROOTS:
        return by_differences(model, *constant_rates(gradient, min(SHOWN_EXPONENTS, model.lags)))
    steps = _tangent_steps(stage)
    linearised = Stage(linear(gradient), np.zeros(model.lags), steps, stage.rng)
    return by_differences(model, *linearised.exponents(SHOWN_EXPONENTS, steps))
