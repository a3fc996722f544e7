"""A model over a box of two parameters: its units, and g at many places at once."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from ...core.arrays import ComplexArray, FloatArray
from ...model.arithmetic import FLOAT64
from ..bifurcations.local import Local, Place
from ..polynomials.circle import count_outside

# Batches hold about this many numbers, whatever the lags.
BATCH = 2**18
# A quantity of order 1 that is smaller than this is zero but for rounding.
NOISE = 1e-9
# Up to here, eigenvalues of many small matrices are quicker than the argument principle.
_FEW_LAGS = 12
# Cubics through samples of D this dense are good to 1e-3.
_SAMPLES_PER_LAG, _FEWEST_SAMPLES = 16, 256
# Fixed points are followed up to this multiple of their usual distance from the centre.
_FAR = 1e5
# Rounding may put a point of the box's edge this share of the box beyond it.
ON_EDGE = 1e-12


class Plane:
    """A point is a level and both parameters, followed by the frequencies of complex multipliers.

    ``centre`` and ``unit`` say where the fixed points usually are, and ``levels`` how far to look.
    If the formula ends at a fixed point 0, as x**p does, ``rim`` is a level just within it.
    """

    def __init__(self, local: Local, box: FloatArray, within: tuple[float, float] | None) -> None:
        self.local, self.within = local, within
        self.low, self.high = box.T
        self.size = self.high - self.low
        self.centre, self.unit = 0.0, 1.0
        self.rim: float | None = None
        self.coefficients: dict[bytes, float] = {}
        self.bank = local.graph.bank.values
        self.lags = int(np.flatnonzero(self.bank.any(axis=0)).max(initial=0)) + 1
        self.bank = self.bank[:, : self.lags]
        self.sums = local.at([0.0, *self.low]).numbers.sums
        # Each point of a curve is visited for its tests, its crossings and its stability.
        self._remembered = lru_cache(BATCH // (4 * sum(local.graph.sizes) + self.lags))(self._at)
        # The transfer function turns once in 2 pi/N.
        self.frequency_unit = math.pi * min(1.0, 8 / self.lags)

    @property
    def levels(self) -> tuple[float, float]:
        """The lowest and the highest level of a fixed point that is followed."""
        return self.within or (self.centre - _FAR * self.unit, self.centre + _FAR * self.unit)

    def on_rim(self, point: Any) -> bool:
        """Say whether a point's level is the one at which the formula ends."""
        return self.rim is not None and abs(float(point[0])) < 1e-14 * self.unit

    def at(self, point: Any) -> Place:
        """Return the model at a point, in floats or balls."""
        level = 0 * point[1] + self.rim if self.on_rim(point) else point[0]
        return (self._remembered if isinstance(level, float) else self._at)(level, *point[1:3])

    def _at(self, *point: Any) -> Place:
        return self.local.at(point)

    def scale(self, point: Any) -> FloatArray:
        """Return the unit of each unknown at a point."""
        level = max(self.unit, 4 * abs(float(point[0]) - self.centre))
        return np.array([level, *self.size, *[self.frequency_unit] * (len(point) - 3)])

    def chart(self, points: FloatArray) -> FloatArray:
        """Return points in coordinates in which the scale is about 1 everywhere."""
        level = np.arcsinh(4 * (points[..., :1] - self.centre) / self.unit) / 4
        shares = (points[..., 1:3] - self.low) / self.size
        return np.concatenate([level, shares, points[..., 3:] / self.frequency_unit], axis=-1)

    def holds(self, point: Any) -> bool:
        """Say whether a point is in the box, or on its edge."""
        inside = abs(self.chart(point)[1:3] - 0.5).max() <= 0.5 + ON_EDGE
        return bool(inside and self.levels[0] <= point[0] <= self.levels[1])

    def where(self, values: Any) -> str:
        """Return two values of the parameters in words."""
        return ", ".join(f"{k} = {v:.6g}" for k, v in zip(self.local.names, values, strict=True))

    def places(self, values: Any) -> str:
        """Return the first of some places in words, and how many others there are."""
        return self.where(values[0]) + f" (and {len(values) - 1} more)" * (len(values) > 1)

    def walk(self, filtered: FloatArray, values: FloatArray, *wanted: str | None) -> list[Any]:
        """Return g for each column of the filters and the parameters, and ``wanted`` gradients.

        Each is by the filters and, unless it is ``None``, in a last row by that parameter.
        """
        graph, count = self.local.graph, filtered.shape[1]
        named = dict(zip(self.local.names, values[:, None], strict=True))
        with np.errstate(all="ignore"):
            signals = graph.forward(FLOAT64, filtered, named)
            found = [signals[-1], *(graph.gradient(FLOAT64, signals, name) for name in wanted)]
        return [a if a.shape[1] == count else np.broadcast_to(a, (len(a), count)) for a in found]

    def excess(self, levels: FloatArray, values: FloatArray) -> FloatArray:
        """Return g(x, ..., x) - x and its derivative by x, as two rows."""
        found = np.empty((2, len(levels)))
        for part in batches(len(levels), 8 * max(self.local.graph.sizes)):
            g, by_filter = self.walk(np.outer(self.sums, levels[part]), values[:, part], None)
            with np.errstate(all="ignore"):
                found[:, part] = g[0] - levels[part], self.sums @ by_filter - 1
        return found


def batches(count: int, width: int) -> list[slice]:
    """Return slices that cover ``count`` items of ``width`` numbers each."""
    step = max(1, BATCH // width)
    return [slice(start, start + step) for start in range(0, count, step)]


def unstable_counts(slopes: FloatArray) -> Any:
    """Return, for each row of slopes, how many multipliers are clearly outside the unit circle.

    With many lags, only a count of 0 is sure; a large one may be off by a few.
    """
    count, lags = slopes.shape
    counts = np.zeros(count, int)
    slopes = slopes * (1 + NOISE) ** -np.arange(1.0, lags + 1)
    unclear = np.flatnonzero(abs(slopes).sum(axis=1) >= 1)
    if not len(unclear):
        return counts
    if lags <= _FEW_LAGS:
        companions = np.tile(np.eye(lags, k=-1), (len(unclear), 1, 1))
        companions[:, 0] = slopes[unclear]
        counts[unclear] = (abs(np.linalg.eigvals(companions)) > 1).sum(axis=1)
        return counts
    counts[unclear], doubt = _sampled_counts(slopes[unclear])
    for row in unclear[(doubt > 0) & (counts[unclear] <= doubt)]:
        found = count_outside(slopes[row])
        counts[row] = 1 if found is None else found
    return counts


def sampled(slopes: FloatArray) -> ComplexArray:
    """Return D at even steps of frequency from 0 to pi, for each row of slopes."""
    return 1 - np.fft.rfft(np.pad(slopes, ((0, 0), (1, 0))), sample_count(slopes.shape[1]))


def sample_count(lags: int) -> int:
    """Return the number of samples of D around the whole circle."""
    return max(_FEWEST_SAMPLES, 1 << (_SAMPLES_PER_LAG * lags - 1).bit_length())


def _sampled_counts(slopes: FloatArray) -> tuple[Any, Any]:
    """Return how often the polygon of D winds around zero, and by how much D itself may differ."""
    values, lags = sampled(slopes), slopes.shape[1]
    turns = np.arange(1, lags + 1) * (2 * math.pi / sample_count(lags))
    # D leaves a chord by an eighth of its second derivative, which Bernstein's inequality bounds.
    bulge = (
        np.minimum(abs(slopes) @ turns**2, 1.1 * abs(1 - values).max(axis=1) * turns[-1] ** 2) / 8
    )
    start, chord = values[:, :-1], np.diff(values)
    share = np.clip(-(start * chord.conj()).real / (abs(chord) ** 2 + 1e-300), 0, 1)
    close = abs(start + share * chord) <= bulge[:, None] + NOISE
    winding = np.angle(values[:, 1:] * start.conj()).sum(axis=1) / math.pi
    return abs(winding.round()), 2 * close.sum(axis=1)
