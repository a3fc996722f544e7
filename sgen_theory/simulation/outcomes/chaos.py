"""Is the path chaotic to its end?"""

import numpy as np

from ..engine.cost import slope_seconds
from ..lyapunov import kaplan_yorke
from .result import LongRun
from .stage import SHOWN_EXPONENTS, Stage, shortest_stage

_MOST_EXPONENTS = 96
# Multiply-adds that may go into further exponents, for the dimension alone.
_DIMENSION_WORK = 2 * 10**10
_SLOW_SECONDS = 0.25


def chaotic(stage: Stage) -> LongRun | None:
    """Return chaos if the range is steady and neighbouring paths part, at the very end too."""
    model = stage.model
    ranges = [float(np.ptp(part)) for part in np.array_split(stage.end, 3)]
    growing = ranges[2] > 1.15 * ranges[1] > 1.15**2 * ranges[0]
    if growing or min(ranges) <= max(0.3 * max(ranges), 1e3 * stage.noise):
        return None
    steps = min(8 * shortest_stage(model), stage.watched)
    rate, error = stage.exponents(1, steps // 8)
    if rate[0] < -4 * error[0] - 8 * 8 / steps:
        return None
    while True:
        exponents, errors = stage.exponents(SHOWN_EXPONENTS, steps)
        sure = exponents[0] > 5 * errors[0] and exponents[0] * steps > 30
        if (sure and errors[0] < min(0.002, exponents[0] / 10)) or steps >= stage.watched:
            break
        if exponents[0] < -4 * errors[0]:
            return None
        steps = min(4 * steps, stage.watched)
    if not sure:
        return None
    # Chaos that has just ended still has a positive mean exponent, but none in the last part.
    if stage.exponents(1, steps // 4)[0][0] < 0.2 * exponents[0]:
        return None
    count = len(exponents)
    while (dimension := kaplan_yorke(exponents, errors, model.lags)) is None:
        # Each try takes the path's gradients again, so a slow model gets one.
        slow = steps * slope_seconds(model) > _SLOW_SECONDS
        count = max(2 * count, _MOST_EXPONENTS * slow)
        if count > _MOST_EXPONENTS or steps * model.lags * count > _DIMENSION_WORK:
            break
        exponents, errors = stage.exponents(count, steps)
    reason = "the path stays bounded, and neighbouring paths part from it exponentially"
    return LongRun("chaotic", reason, dimension=dimension, exponents=exponents, errors=errors)
