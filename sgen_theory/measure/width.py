"""The width to which noise broadens an attractor, in the plane of two successive values."""

import math
from typing import Any

import numpy as np

from ..core.arrays import FloatArray, whole_number
from ..core.errors import SgenError
from ..core.records import Record
from .batches import BATCHES, batch_mean
from .curves import node_angles, squared_distances
from .windows import float_rows

MOST_POINTS = 400_000
# The width may change by this share when half of the noise-free points are dropped.
RESOLUTION = 0.02


class MeasuredWidth(Record):
    """The rms distance from the noise-free attractor.

    Attributes:
        value: The distance, in the series' units.
        error: One standard error.
        points: The number of noisy points used, evenly spread over the series.
    """

    value: float
    error: float
    points: int


def measured_width(series: Any, noise_free: Any, delay: int = 1) -> MeasuredWidth:
    """Return the rms distance of the points (x[t], x[t - delay]) from a noise-free attractor.

    This is the width of Priel & Kanter's fig. 8. Noise-free points that go once round a centre are
    joined into a closed curve; any others are taken as they are. The error is right if the series
    is some hundreds of relaxation times long.

    Args:
        series: One noisy run, or rows of runs, without the transient.
        noise_free: The same quantity (field, output or series) in one or more settled runs without
            noise.
        delay: The steps between a point's two coordinates.

    Examples:
        >>> t, rng = np.arange(20_000), np.random.default_rng(0)
        >>> clean = np.cos(0.7 * t)
        >>> round(measured_width(clean + rng.normal(0, 0.01, len(t)), clean).value, 3)
        0.01
    """
    delay = whole_number(delay, "delay")
    points = _plane(series, "the series", delay, 8 * BATCHES)
    clean = _plane(noise_free, "the noise-free series", delay, 1)
    size = float(np.ptp(clean)) or 1.0
    clean = clean[np.unique((clean / size).round(7) @ [1, 1j], return_index=True)[1]]
    loop = _loop(clean)
    squares = _squared_distances(points, clean if loop is None else loop, loop is not None)
    # A few points are a fixed point or a cycle; many sample a curve, and must sample it finely.
    if loop is not None or len(clean) > np.size(noise_free) // 2:
        every = -(-len(points) // 2000)
        halved = (clean if loop is None else loop)[::2]
        coarse = _squared_distances(points[::every], halved, loop is not None).mean()
        if coarse > (1 + 2 * RESOLUTION) * squares[::every].mean() + (1e-6 * size) ** 2:
            raise SgenError(
                f"{len(clean):,} distinct noise-free points do not outline the attractor as "
                "finely as its width; give a longer noise-free run, or rows at other phases"
            )
    mean, error = batch_mean(squares)
    width = math.sqrt(mean)
    return MeasuredWidth(width, error / (2 * width) if width else 0.0, len(points))


def _plane(series: Any, name: str, delay: int, least: int) -> FloatArray:
    runs = float_rows(series, name)
    now, before = runs[:, delay:].ravel(), runs[:, :-delay].ravel()
    if now.size < least:
        raise SgenError(f"{name} is too short; give at least {least + delay} values")
    if now.size <= MOST_POINTS:
        return np.column_stack([now, before])
    # An even stride could fall in step with the oscillation; the golden ratio's jitter cannot.
    slots = np.arange(MOST_POINTS)
    kept = ((slots + slots * 0.6180339887498949 % 1) * (now.size / MOST_POINTS)).astype(int)
    return np.column_stack([now[kept], before[kept]])


def _loop(points: FloatArray) -> FloatArray | None:
    """Return the points in order round their centre, if that order traces a closed curve."""
    if len(points) < 16:
        return None
    offsets = points - points.mean(axis=0)
    ordered = points[np.argsort(np.arctan2(offsets[:, 1], offsets[:, 0]))]
    length = np.hypot(*(ordered - np.roll(ordered, 1, axis=0)).T).sum()
    return ordered if length <= 2.5 * np.ptp(points, axis=0).sum() else None


def _squared_distances(points: FloatArray, nodes: FloatArray, joined: bool) -> FloatArray:
    from scipy.spatial import KDTree  # deferred: a slow import

    if not joined:
        return np.asarray(KDTree(nodes).query(points)[0] ** 2)
    return squared_distances(points, _resampled(nodes))


def _resampled(loop: FloatArray) -> FloatArray:
    """Return nodes that are evenly spaced once the loop is stretched to be round.

    That crowds them at the tips of a thin curve, where a spline in its own length would be rough.
    """
    from scipy.interpolate import CubicSpline  # deferred: a slow import

    _, sizes, axes = np.linalg.svd(loop - loop.mean(axis=0), full_matrices=False)
    aspect = max(sizes[1] / sizes[0], 1e-6)
    closed = np.vstack([loop, loop[:1]])
    steps = np.diff(closed, axis=0) @ axes.T / [1, aspect]
    arc = np.concatenate([[0], np.cumsum(np.hypot(*steps.T))])
    spline = CubicSpline(2 * math.pi * arc / arc[-1], closed, bc_type="periodic")
    return np.asarray(spline(node_angles(aspect)))
