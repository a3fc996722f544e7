"""Does the path grow without bound?"""

import math

import numpy as np

from ...core.arrays import FloatArray
from ...measure.oscillation import smooth_window
from ...measure.period import least_period
from ...model.arithmetic import FLOAT64
from ...model.domain import leaves_domain, undefined_part
from ...model.network import Model
from ...model.structure import output_range
from ..engine.cost import steps_within
from ..engine.free_run import round_off, run_from
from .result import LongRun
from .stage import Stage, shortest_stage

HUGE = 1e250
_FAR = 1e100
# A path is moved out to _FAR in rungs of a factor 4. For a linear model, the first few suffice.
_FEWEST_RUNGS = 15
_RUNG_SECONDS, _FEWEST_STRIDES = 1.0, 5


def overflowing(model: Model, path: FloatArray) -> LongRun:
    """Return the verdict on a path whose next value is past the range of float64, or is NaN."""
    if undefined := undefined_part(model, path):
        reason = f"the path {leaves_domain(len(path) - model.lags, undefined)}"
        return LongRun("undecided", reason, undefined=undefined)
    window = path[: -model.lags - 1 : -1, None]
    signals = np.vstack(model.graph.forward(FLOAT64, model.graph.bank.values @ window))
    if np.isnan(signals[-1, 0]) and not (np.abs(signals) > _FAR).any():
        reason = "the path reaches an input at which an activation is not a number in float64"
        return LongRun("undecided", reason)
    reason = "the path grows past the range of floating-point numbers"
    return LongRun("diverges", reason, growth_factor=_growth_factor(path))


def _growth_factor(path: FloatArray) -> float:
    with np.errstate(divide="ignore"):
        heights = np.maximum.accumulate(np.log(np.abs(path)))
    heights = heights[heights >= (heights[np.isfinite(heights)].min(initial=0) + heights[-1]) / 2]
    if len(path) < 4:
        return math.inf
    ratios = path[-3:] / path[-4:-1]
    if np.ptp(ratios) <= 1e-9 * abs(ratios[-1]):
        return float(ratios[-1])
    if len(heights) < 4 and abs(ratios[2]) > abs(ratios[1]) ** 1.2:
        return math.inf
    if len(heights) < 2:
        return float(abs(ratios[-1]))
    return math.exp(np.polyfit(np.arange(len(heights)), heights, 1)[0])


def escaping(stage: Stage) -> LongRun | None:
    """Return a divergence too slow to overflow: steady growth that goes on at every larger size."""
    model, origin = stage.model, float(stage.run[: stage.steps // 64].mean())
    length = stage.steps // 4
    sizes = np.array([_size(stage.run[-k * length :][:length] - origin) for k in (3, 2, 1)])
    gains = np.diff(sizes)
    # At a unit root, the errors of all steps add up.
    rounding = length * max(stage.noise, _rounding_creep(stage, length))
    if not (gains[0] > 0.05 * sizes[0] and gains[1] > max(0.995 * gains[0], rounding)):
        return None
    if np.isfinite(output_range(model.graph)).all() or not _keeps_growing(stage, origin, sizes[-1]):
        return None
    reason = "the path grows steadily, and goes on growing when it is moved further out"
    if gains[1] < 1.005 * gains[0]:
        window = smooth_window(length)
        drift = float(window @ np.diff(stage.run[-length - 1 :]))
        if abs(drift) * length > 0.01 * gains[1]:
            return LongRun("diverges", reason, drift=drift)
    ratios = stage.run[-3:] / stage.run[-4:-1]
    # Exponential growth multiplies the values by the same factor as their gains.
    raw = [_size(stage.run[-k * length :][:length]) for k in (2, 1)]
    if abs(raw[1] / raw[0] / (gains[1] / gains[0]) - 1) > 0.02 and gains[1] < 4 * gains[0]:
        return LongRun("diverges", reason + "; it grows like a power of time", growth_factor=1.0)
    factor = math.exp(math.log(gains[1] / gains[0]) / length)
    return LongRun("diverges", reason, growth_factor=-factor if (ratios < -0.5).all() else factor)


def _rounding_creep(stage: Stage, length: int) -> float:
    """Return the drift that rounding alone can keep up where steps fade slowly."""
    model = stage.model
    if model.is_linear and model.evaluate(np.zeros(model.lags)):
        return 0.0  # its constant is a drift, however small
    delay = np.arange(1, model.lags + 1) @ model.gradient(stage.run[: -model.lags - 1 : -1])
    return round_off(model, stage.end) / max(1 / length, abs(float(delay)))


def _size(values: FloatArray) -> float:
    unit = float(np.abs(values).max()) or 1.0
    return unit * math.sqrt(smooth_window(len(values)) @ (values / unit) ** 2)


def _repeats_its_steps(stage: Stage) -> bool:
    """Say whether trees of differences are on a cycle of steps, which is the same at any level.

    Scaling such a state outwards would scale its differences, and could start another cycle.
    """
    model = stage.model
    if not any(box.flat for box in model.body.black_boxes):
        return False
    blind = not model.body.bank.values.sum(axis=1).any() and model.shortcut_values.sum() == 1
    return blind and least_period(np.diff(stage.end), 4 * stage.noise) is not None


def _keeps_growing(stage: Stage, origin: float, size: float) -> bool:
    """Restart from the last state scaled outwards, also where each unit switches."""
    model, offsets = stage.model, stage.run[-stage.model.lags :] - origin
    if size > _FAR or _repeats_its_steps(stage):
        return True
    inputs = model.unit_inputs(origin + np.outer([0, 1], offsets[::-1]))
    # In a stack, only the first layer's inputs are sure to be linear along the way.
    near, far = np.hstack([np.empty((2, 0)), *(inputs[:1] if model.is_stack else inputs)])
    switches = near / (near - far)
    count = 0 if model.is_linear else math.log(_FAR, 4) - math.log(size, 4)
    rungs = 4.0 ** np.arange(1, max(count, _FEWEST_RUNGS) + 1)
    factors = np.r_[rungs, np.sort(switches[(switches > 1) & (switches < 1e30)])[:32]]
    length = min(4 * shortest_stage(model), stage.steps // 4)
    expected = None
    factors, affordable = np.sort(factors), steps_within(model, _RUNG_SECONDS) // (3 * length)
    if affordable < len(factors):  # a slow model takes ever longer strides
        places = np.geomspace(1, len(factors), max(affordable, _FEWEST_STRIDES)).round() - 1
        factors = factors[np.unique(places).astype(int)]
    for factor in factors:
        run = run_from(model, origin + factor * offsets, 3 * length) - origin
        if not np.abs(run).max() < HUGE:
            return True
        earlier, later = _size(run[-2 * length : -length]), _size(run[-length:])
        # Far enough out, a constant drift is lost in rounding.
        if expected is not None and expected < 1e-13 * length * factor * size:
            return True
        if not later > earlier > 0.5 * factor * size:
            return False
        expected = later - earlier
    return True
