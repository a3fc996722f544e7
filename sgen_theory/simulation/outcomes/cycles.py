"""Does the path repeat?"""

import numpy as np

from ...core.arrays import FloatArray
from ...measure.period import least_period
from ...model.network import Model
from ..engine.free_run import EPSILON, lagged
from ..lyapunov.growth_rates import MOST_LAGS_FOR_ROOTS, by_differences
from .result import LongRun
from .stage import SHOWN_EXPONENTS, Stage, shortest_stage

# Shares of the range: values are equal within the first, and a fading overtone is ignored within
# the second.
EQUAL, _FADED = 1e-9, 1e-6
LONGEST_PRODUCT = 2048


def repeating(stage: Stage) -> LongRun | None:
    """Return the cycle that the end of the stage is on."""
    end, allowed = stage.end, EQUAL * stage.spread + stage.noise
    period = least_period(end, allowed)
    if period is None or period == 1 or stage.spread < 1e3 * stage.noise:
        return None
    if np.abs(change(end, (len(end) - period) // period * period, period)).max() > allowed:
        return None
    whole = period
    period = least_period(end[-2 * whole :], _FADED * stage.spread + stage.noise) or whole
    if whole % period:  # no overtone, but a faint rotation that happens to come round
        return None
    exponents, errors = by_differences(stage.model, *cycle_exponents(stage, period))
    reason = f"the path repeats every {period} steps"
    if exponents[0] > 4 * errors[0] + 1e-9:
        # A function in float32 has so few states that its chaos soon repeats.
        coarse = stage.model.body.black_boxes and stage.noise > EQUAL * stage.spread
        if coarse or not np.array_equal(end[whole:], end[:-whole]):
            return None
        reason += ", exactly on an unstable cycle; any disturbance would grow"
    elif exponents[0] > -4 * errors[0] - 1e-9:
        reason += "; its largest exponent is zero, so a disturbance would persist"
    return LongRun(
        "periodic", reason, period=period, dimension=0, exponents=exponents, errors=errors
    )


def change(run: FloatArray, lag: int, width: int) -> FloatArray:
    """Return how the last ``width`` values differ from those ``lag`` steps earlier."""
    return np.asarray(run[-width:] - run[-width - lag : -lag])


def monodromy(model: Model, run: FloatArray, period: int) -> FloatArray:
    """Return the Jacobian of the last ``period`` steps of a run, for windows in time order."""
    lags = model.lags
    windows = np.eye(lags + period, lags)
    for t, gradient in enumerate(model.gradient(lagged(run, lags)[-period:])):
        windows[lags + t] = gradient[::-1] @ windows[t : t + lags]
    return windows[period:]


def cycle_exponents(stage: Stage, period: int) -> tuple[FloatArray, ...]:
    """Return a cycle's exponents: from its multipliers where float64 resolves them, or by a run."""
    model, lags = stage.model, stage.model.lags
    if lags <= MOST_LAGS_FOR_ROOTS and period <= LONGEST_PRODUCT:
        product = monodromy(model, stage.run, period)
        size = float(np.linalg.norm(product))
        if 1e-100 < size < 1e100:
            moduli = np.sort(np.abs(np.linalg.eigvals(product)))[::-1][:SHOWN_EXPONENTS]
            if moduli[-1] > 1e-6 * size:
                errors = (EQUAL + 16 * EPSILON * period * size / moduli) / period
                return np.log(moduli) / period, errors
    steps = max(2 * shortest_stage(model), 16 * period)
    exponents, errors = stage.exponents(SHOWN_EXPONENTS, steps)
    # A longer run sharpens a doubtful exponent, unless it is too small to matter over this one.
    doubtful = abs(exponents[0]) < 10 * errors[0] or exponents[0] > 0
    if doubtful and (abs(exponents[0]) + errors[0]) * steps > 1e-3:
        return stage.exponents(SHOWN_EXPONENTS, 8 * steps)
    return exponents, errors
