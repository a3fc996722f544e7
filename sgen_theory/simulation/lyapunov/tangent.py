"""Tangent vectors along a path, as sliding windows: O(N) a step and vector, and no Jacobian.

A perturbation obeys ``v[t] = grad g . (v[t-1], ..., v[t-N])``, so it is a series like the path
itself. Gram-Schmidt keeps the vectors apart (Benettin et al. 1980), as seldom as accuracy allows.
"""

import math

import numpy as np

from ...core.arrays import FloatArray, allocate
from ...core.jit import REORDER, kernel
from ...model.arithmetic import FLOAT64
from ...model.network import Model
from ..engine.free_run import lagged
from ..engine.products import Products
from .growth_rates import finite_slopes

_LONGEST_INTERVAL = 512
# The share of a vector that Gram-Schmidt must leave: below the first the interval is halved and
# taken again, and above the second it is doubled.
_TOO_CLOSE, _WELL_APART = 1e-6, 1e-3
# The filters serve as a basis for up to so many sums a step, or with so many lags for each unit.
_FEW_SUMS, _LONG = 8, 16
# The gradients of a block of steps are taken at once: so many values a node, and at most in all.
_BLOCK_VALUES, _GRAPH_VALUES = 2**15, 2**22
# A larger graph spends its walk on taking and joining units, which its operations do not.
_FEW_NODES = 32


class Tangents:
    """Orthonormal tangent vectors that are carried along consecutive runs of one path."""

    def __init__(self, model: Model, count: int, rng: np.random.Generator) -> None:
        in_use = np.flatnonzero(model.graph.bank.values.any(axis=0))
        self.model, self.lags = model, int(in_use.max(initial=0)) + 1
        self.count = min(count, self.lags)
        self.singular = False
        self._interval = 1
        self._vectors = allocate((self.count, self.lags + _LONGEST_INTERVAL), "lower count")
        start = np.linalg.qr(rng.standard_normal((self.lags, self.count)))[0]
        self._vectors[:, : self.lags] = start.T
        # If that is cheaper, the gradient is kept as a combination of the filters.
        body, self._basis = model.body, np.empty((0, self.lags))
        if len(body.bank.rows) * self.count <= _FEW_SUMS or self.lags > _LONG * body.width:
            self._basis = model.graph.bank.values[:, self.lags - 1 :: -1].copy()
        is_intricate = len(body.nodes) > _FEW_NODES and not body.black_boxes
        lowered = is_intricate and model.formula is None and not len(self._basis)
        self._products = Products(model) if lowered else None
        values = min(_BLOCK_VALUES, _GRAPH_VALUES // len(body.nodes))
        self._block = max(8, values // max(body.width, 4 if len(self._basis) else model.lags))

    def follow(self, run: FloatArray, growth: FloatArray, stride: int, done: int = 0) -> None:
        """Add each vector's logarithmic growth along a run to ``growth``, a row for each stride.

        ``done`` steps are in ``growth`` already. A vector that is annihilated gets -inf.
        """
        lags = self.model.lags
        for start in range(0, len(run) - lags, self._block):
            with np.errstate(all="ignore"):
                slopes = finite_slopes(self._slopes(run[start : start + lags + self._block]))
            # The Jacobian's determinant is the slope by the oldest lag, up to its sign.
            determinants = slopes.dot(self._basis[:, 0]) if len(self._basis) else slopes[:, 0]
            self.singular = self.singular or not determinants.all()
            first, offset = divmod(done + start, stride)
            gained = np.zeros(((offset + len(slopes) - 1) // stride + 1, self.count))
            self._interval = _carry(
                slopes, self._basis, self._vectors, gained, stride, offset, self._interval
            )
            if self.count == self.lags:
                # The change of volume gives the last growth, however fast it contracts.
                rows = (offset + np.arange(len(slopes))) // stride
                with np.errstate(divide="ignore", invalid="ignore"):
                    volume = np.bincount(rows, np.log(np.abs(determinants)))
                    others = gained[:, :-1].sum(axis=1)
                    gained[:, -1] = np.where(np.isfinite(others), volume - others, -np.inf)
            growth[first : first + len(gained)] += gained

    def _slopes(self, run: FloatArray) -> FloatArray:
        """Return each step's gradient: on the basis if there is one, or else oldest lag first."""
        if self._products is not None:
            windows = np.ascontiguousarray(lagged(run, self.model.lags)[:, ::-1].T)
            return self._products.gradient(windows)[-self.lags :].T.copy()
        if not len(self._basis):
            gradient = self.model.gradient(np.ascontiguousarray(lagged(run, self.model.lags)))
            return gradient[:, self.lags - 1 :: -1].copy()
        graph = self.model.graph
        sums = np.empty((len(self._basis), len(run) - self.model.lags))
        _weighted_sums(np.array(run[self.model.lags - self.lags : -1]), self._basis, sums)
        slopes = np.empty(sums.shape[::-1])
        slopes[:] = graph.gradient(FLOAT64, graph.forward(FLOAT64, sums)).T
        return slopes


@kernel(fastmath=REORDER)
def _dot(left: FloatArray, right: FloatArray) -> float:
    total = 0.0
    for j in range(len(left)):
        total += left[j] * right[j]
    return total


@kernel(fastmath=REORDER)
def _weighted_sums(path: FloatArray, basis: FloatArray, sums: FloatArray) -> None:
    lags = basis.shape[1]
    for unit in range(len(sums)):
        for t in range(sums.shape[1]):
            total = 0.0
            for j in range(lags):
                total += basis[unit, j] * path[np.uint64(t + j)]
            sums[unit, t] = total


@kernel(fastmath=REORDER)
def _extend(slopes: FloatArray, basis: FloatArray, vectors: FloatArray) -> None:
    """Append one value to every vector for each row of slopes."""
    lags = basis.shape[1]
    for t in range(len(slopes)):
        for i in range(len(vectors)):
            value = 0.0
            for unit in range(len(basis)):
                total = 0.0
                for j in range(lags):
                    total += basis[unit, j] * vectors[i, np.uint64(t + j)]
                value += slopes[t, unit] * total
            if len(basis) == 0:
                for j in range(lags):
                    value += slopes[t, j] * vectors[i, np.uint64(t + j)]
            vectors[i, t + lags] = value


@kernel(fastmath=REORDER)
def _project_out(frame: FloatArray, i: int) -> float:
    """Remove the earlier rows from row i, and return the length that is left."""
    for earlier in range(i):
        overlap = _dot(frame[earlier], frame[i])
        for j in range(frame.shape[1]):
            frame[i, j] -= overlap * frame[earlier, j]
    return math.sqrt(_dot(frame[i], frame[i]))


@kernel()
def _rescue(frame: FloatArray, i: int, vector: FloatArray) -> float:
    """Normalise what one step has left of a vector, entry by entry; return its log length."""
    _project_out(frame, i)
    largest = 0.0
    for j in range(len(vector)):
        terms = abs(vector[j])
        for earlier in range(i):
            terms += abs(frame[earlier, j] * _dot(frame[earlier], vector))
        if not 1e-13 * terms < abs(frame[i, j]) < math.inf:
            frame[i, j] = 0.0
        largest = max(largest, abs(frame[i, j]))
    for j in range(len(vector)):
        frame[i, j] = frame[i, j] / largest if largest > 0 else 0.0
    length = _project_out(frame, i)
    growth = math.log(length) + math.log(largest) if length > 1e-8 else -math.inf
    attempt = 0
    while length <= 1e-8:  # annihilated: go on with any other direction
        attempt += 1
        for j in range(len(vector)):
            frame[i, j] = math.sin((attempt + i) * (j + 1.0) ** 2)
        _project_out(frame, i)
        length = _project_out(frame, i)
    for j in range(len(vector)):
        frame[i, j] /= length
    return growth


@kernel()
def _carry(
    slopes: FloatArray,
    basis: FloatArray,
    vectors: FloatArray,
    growth: FloatArray,
    stride: int,
    offset: int,
    interval: int,
) -> int:
    """Carry the vectors through all steps, and return the interval to go on with."""
    count, lags = len(vectors), basis.shape[1]
    frame, gained = np.empty((count, lags)), np.empty(count)
    t = 0
    while t < len(slopes):
        row = (offset + t) // stride
        steps = min(interval, len(slopes) - t, (row + 1) * stride - offset - t)
        _extend(slopes[t : t + steps], basis, vectors)
        accurate, easy = True, True
        for i in range(count):
            for j in range(lags):
                frame[i, j] = vectors[i, np.uint64(steps + j)]
            whole = math.sqrt(_dot(frame[i], frame[i]))
            left = _project_out(frame, i)
            easy = easy and left > _WELL_APART * whole and 1e-40 < left < 1e40
            if left > _TOO_CLOSE * whole and 1e-100 < left < 1e100:
                gained[i], shrink = math.log(left), 1 / left
                for j in range(lags):
                    frame[i, j] *= shrink
            elif steps == 1:
                gained[i] = _rescue(frame, i, vectors[i, 1 : 1 + lags])
            else:
                accurate = False
                break
        if not accurate:
            interval = steps // 2
            continue
        for i in range(count):
            growth[row, i] += gained[i]
            for j in range(lags):
                vectors[i, j] = frame[i, j]
        t += steps
        if easy and steps == interval:
            interval = min(2 * interval, _LONGEST_INTERVAL)
    return interval
