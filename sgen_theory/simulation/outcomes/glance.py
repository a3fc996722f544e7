"""A quick verdict on a path, for when many models are judged and only their shares matter.

These are the classifier's tests without its patience. A path that swings steadily, and neither
repeats nor is chaotic, counts as quasi-periodic: telling a torus from a long cycle is what takes
the classifier its time. So does chaos too weak to show in one stage, below about 0.01 a step.
"""

import math

import numpy as np

from ...core.arrays import FloatArray, generator
from ...model.network import Model
from .chaos import chaotic
from .cycles import repeating
from .escape import HUGE, escaping, overflowing
from .rest import at_rest
from .result import LongRun
from .stage import Stage, shortest_stage

# A swing is steady if its size changes by less than this share over half of a stage.
_STEADY = 0.05


def glance(model: Model, window: FloatArray) -> LongRun:
    """Return the kind of a path's end, with any ``value``, ``period`` and ``exponents``."""
    rng, first = generator(0), shortest_stage(model)
    with np.errstate(all="ignore"):
        for steps in (first, 4 * first):
            stage = Stage(model, window, steps, rng)
            if not (within := np.abs(window := stage.run) < HUGE).all():
                return overflowing(model, stage.run[: max(int(within.argmin()), 1)])
            found = at_rest(stage, steps > first) or repeating(stage) or chaotic(stage)
            if found := found or _swinging(stage) or escaping(stage):
                return found
    return LongRun("undecided", "the path is still changing")


def largest_exponent(run: LongRun) -> float:
    """Return the rate at which neighbouring paths part, or NaN if the verdict has none."""
    if run.exponents is not None:
        return float(run.exponents[0])
    if run.growth_factor:
        return math.log(abs(run.growth_factor))
    return math.nan if run.drift is None else 0.0


def _swinging(stage: Stage) -> LongRun | None:
    parts = np.array_split(stage.end, 3)
    sizes, means = [np.ptp(part) for part in parts], [part.mean() for part in parts]
    if not (np.ptp(sizes) < _STEADY * stage.spread and np.ptp(means) < 0.25 * stage.spread):
        return None
    exponents, errors = stage.exponents(1, stage.steps)
    return LongRun("quasi_periodic", "the path swings steadily", exponents=exponents, errors=errors)
