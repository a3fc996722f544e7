"""Does the path repeat, or will it once a slow drift has ended?"""

import math
from typing import Literal, NamedTuple

import numpy as np

from ...core.arrays import FloatArray
from ...measure.period import least_period
from ..free_run import run_from
from .result import LongRun
from .stage import SHOWN_EXPONENTS, Stage, shortest_stage

# Shares of the range: values are equal within the first; a fading overtone is ignored within the
# second; and within the third a path nearly repeats.
_EQUAL, _FADED, _NEARLY = 1e-9, 1e-6, 2e-3
_MOST_JUMPS, _JUMPS_ROUND, _JUMP_WORK = 150, 24, 2**24


def repeating(stage: Stage) -> LongRun | None:
    """Return the cycle that the end of the stage is on."""
    end, allowed = stage.end, _EQUAL * stage.spread + stage.noise
    period = least_period(end, allowed)
    if period is None or period == 1 or stage.spread < 1e3 * stage.noise:
        return None
    if np.abs(_drift(end, period, len(end) - period)).max() > allowed:
        return None
    whole = period
    period = least_period(end[-2 * whole :], _FADED * stage.spread + stage.noise) or whole
    steps = max(2 * shortest_stage(stage.model), 16 * period)
    exponents, errors = stage.exponents(SHOWN_EXPONENTS, steps)
    if abs(exponents[0]) < 10 * errors[0] or exponents[0] > 0:
        exponents, errors = stage.exponents(SHOWN_EXPONENTS, 8 * steps)
    reason = f"the path repeats every {period} steps"
    if exponents[0] > 4 * errors[0] + 1e-9:
        if not np.array_equal(end[whole:], end[:-whole]):
            return None
        reason += ", exactly on an unstable cycle; any disturbance would grow"
    elif exponents[0] > -4 * errors[0] - 1e-9:
        reason += "; its largest exponent is zero, so a disturbance would persist"
    return LongRun(
        "periodic", reason, period=period, dimension=0, exponents=exponents, errors=errors
    )


def _drift(run: FloatArray, period: int, span: int, width: int = 0) -> FloatArray:
    """Return the change of the last values over the whole periods within a span."""
    lag, width = span // period * period, width or period
    return np.asarray(run[-width:] - run[-width - lag : -lag])


class Drift(NamedTuple):
    """Where the slow drift of a nearly periodic path leads, and in about how many steps."""

    outcome: Literal["locks", "circles", "unknown"]
    period: int
    window: FloatArray
    steps: float = 0.0


def follow_drift(stage: Stage) -> Drift | None:
    """Follow a path that nearly repeats by projective integration; ``None`` if it does not.

    Locking can take 1e12 steps. So the state is moved along its own drift, by a small part of the
    distance between locked phases, and left to settle again. If the drift turns round, a cycle lies
    between. If it passes several such distances without turning, the path covers a circle.
    """
    model, end = stage.model, stage.end
    period = least_period(end[len(end) // 2 :], _NEARLY * stage.spread)
    if period is None or period == 1 or stage.is_linear or 32 * period > len(end):
        return None
    longest = 0.2 * stage.spread / period
    width = max(period, model.lags)
    span = (len(end) - width) // 2 // period * period
    window = end[-model.lags :]
    drift = _drift(end, period, span, width)
    # A path that crosses a locking distance within the stage shows its own fate.
    wander = np.abs(end[period:] - end[:-period]).max() * len(end) / period
    if wander > 16 * longest:
        return None
    unknown = Drift("unknown", period, window)
    if not _is_steady(drift, _drift(end[:-span], period, span, width)):
        return unknown
    length = period * math.ceil(max(shortest_stage(model) / 4, width) / period)
    velocity, jump, skipped, unturned, work = drift / span, longest, 0.0, 0, 0
    still = 0.1 * (_EQUAL * stage.spread + stage.noise) / stage.steps
    for jumps in range(_MOST_JUMPS):
        speed = float(np.abs(velocity).max())
        if speed <= still or jump < 1e-13 * stage.spread:
            return Drift("locks", period, window, skipped)
        if unturned == jumps == _JUMPS_ROUND:
            kept = abs(run_from(model, window, length)[-length:].std() / end[-span:].std() - 1)
            return unknown._replace(outcome="circles") if kept < 0.3 / period else unknown
        skipped += jump / speed if unturned == jumps else 0.0
        run = window + jump / speed * velocity[-model.lags :]
        while True:
            run, work = run_from(model, run, 4 * length), work + 4 * length
            drift = _drift(run, period, length, width)
            if work > _JUMP_WORK or not np.isfinite(drift).all():
                return unknown
            if np.abs(drift).max() <= max(still * length, stage.noise):
                if length >= stage.steps // 4:
                    return Drift("locks", period, run[-model.lags :], skipped)
            elif _is_steady(drift, _drift(run[:-length], period, length, width)):
                break
            length *= 2 if length < stage.steps else 1
        if not 0.5 < np.ptp(run[-period:]) / stage.spread < 2:  # the size drifts, not the phase
            return unknown
        window, turned = run[-model.lags :], drift @ velocity < 0
        unturned = 0 if turned else unturned + 1
        if turned:  # by the secant rule
            jump *= 1 / (1 + speed * length / float(np.abs(drift).max()))
        elif unturned <= jumps:
            slower = float(np.abs(drift).max()) / (speed * length)
            jump = min(longest, jump * min(slower / max(1 - slower, 1e-3), 4))
        velocity = drift / length
    return unknown


def _is_steady(drift: FloatArray, earlier: FloatArray) -> bool:
    return bool(np.abs(drift - earlier).max() < 0.3 * np.abs(drift).max())
