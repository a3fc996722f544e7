"""A proof, by interval arithmetic, that bounded noise cannot bring a path to the target."""

import numpy as np

from ...model.network import Model
from .coordinates import Mean
from .walk import Course

ROUNDS = 2000


def confining_interval(course: Course) -> tuple[float, float] | None:
    """Return an interval that no path can leave and in which the event cannot happen, if found."""
    basins, event, (least, most) = course.basins, course.event, course.noise.support
    if not np.isfinite([least, most]).all():
        return None
    kicks = np.array([min(least, 0), max(most, 0)])
    box = np.array([basins.start.states.min(), basins.start.states.max()])
    if isinstance(event.coordinate, Mean) and not event.confirmed:
        needed = np.array([event.coordinate.level])
    elif event.confirmed:
        needed = np.array([basins.target.states.min(), basins.target.states.max()])
    else:
        return None
    slack = 1e-9 * (np.abs(box).max() + np.ptp(kicks)) * np.array([-1, 1])
    for _ in range(ROUNDS):
        image = _image(basins.update.model, *box) + kicks
        if ((box[0] <= needed) & (needed <= box[1])).all() or not np.abs(image).max() < 1e100:
            return None
        if image[0] >= box[0] - slack[0] / 2 and image[1] <= box[1] - slack[1] / 2:
            return float(box[0]), float(box[1])
        box = np.array([min(box[0], image[0] + slack[0]), max(box[1], image[1] + slack[1])])
    return None


def _image(model: Model, low: float, high: float) -> np.ndarray:
    """Enclose g over the windows whose values all lie between two bounds."""
    sides = np.array([-1, 1])
    middle, half = np.full(model.lags, (low + high) / 2), np.full(model.lags, (high - low) / 2)
    total = model.shortcut_values @ middle + sides * (np.abs(model.shortcut_values) @ half)
    for index, layer in enumerate(model.stack):
        matrix = layer.matrix * (1.0 if index else model.gain_value)
        inputs = matrix @ middle + layer.bias.values + np.outer(sides, np.abs(matrix) @ half)
        with np.errstate(all="ignore"):
            ends = layer.activation.function(inputs)
            if not layer.activation.monotonic:
                ends = np.outer(layer.activation.bounds, np.ones(layer.units))
            middle, half = ends.mean(axis=0), np.ptp(ends, axis=0) / 2
        if not np.isfinite(half).all():
            return sides * np.inf
    return np.asarray(total + (middle[0] + sides * half[0] if model.stack else 0))
