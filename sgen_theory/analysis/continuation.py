"""The noise-free path that follows a model's history, for as long as the verdict speaks of it."""

import numpy as np

from ..core.arrays import FloatArray
from ..simulation.engine.cost import steps_within
from .course import free_path
from .result import Analysis

_FEWEST_STEPS, _MOST_STEPS, _SECONDS = 120, 2**22, 4.0
# An explosion is followed until it is so many times as wide as the starts' range.
_DWARFING = 10


def continuation(analysis: Analysis) -> FloatArray:
    """Follow the path until it shows its long run; an exploding one, until it dwarfs the data."""
    model, run, course = analysis.model, analysis.long_run, analysis.course
    arrival = run.transient or analysis.leaves_range_after or 0
    wanted = max(1.25 * arrival + 8 * (run.dominant_period or 0), _FEWEST_STEPS)
    if run.kind == "diverges":
        wanted = course.steps if course.behaviour == "trend" else max(wanted, run.steps)
    shown = [concern.step or 0 for concern in analysis.concerns]
    wanted = max(wanted, analysis.outlook.last if analysis.outlook else 0, *shown)
    count = int(min(wanted, _MOST_STEPS, max(steps_within(model, _SECONDS), _FEWEST_STEPS)))
    path = model.to_data(free_path(model, run, count, analysis.seed))
    low, high = analysis.start_range
    reach = _DWARFING * (high - low) if course.behaviour == "explodes" else 1e300
    far = ~(np.abs(path - (low + high) / 2) < reach)
    return np.asarray(path[: far.argmax() + (reach < 1e300)] if far.any() else path)
