"""Tangent vectors along a path, as sliding windows: O(N) a step and vector, and no Jacobian.

A perturbation obeys ``v[t] = grad g . (v[t-1], ..., v[t-N])``, so it is a series like the path
itself. Gram-Schmidt keeps the vectors apart (Benettin et al. 1980), as seldom as accuracy allows.
"""

import math

import numpy as np

from ..core.arrays import FloatArray, allocate
from ..core.jit import REORDER, kernel
from ..model.layers import layer
from ..model.network import Model
from .free_run import lagged

_LONGEST_INTERVAL = 512
# The share of a vector that Gram-Schmidt must leave: below the first the interval is halved and
# taken again, and above the second it is doubled.
_TOO_CLOSE, _WELL_APART = 1e-6, 1e-3
_BLOCK_VALUES = 2**15


def lags_in_use(model: Model) -> int:
    """Return the longest lag that has a weight."""
    used = model.shortcut_values != 0
    if model.stack:
        used = used | model.stack[0].matrix.any(axis=0)
    return int(np.flatnonzero(used)[-1]) + 1 if used.any() else 1


class Tangents:
    """Orthonormal tangent vectors that are carried along consecutive runs of one path."""

    def __init__(self, model: Model, count: int, rng: np.random.Generator) -> None:
        self.model, self.lags = model, lags_in_use(model)
        self.count = min(count, self.lags)
        self.singular = False
        self._interval = 1
        self._vectors = allocate((self.count, self.lags + _LONGEST_INTERVAL), "lower count")
        start = np.linalg.qr(rng.standard_normal((self.lags, self.count)))[0]
        self._vectors[:, : self.lags] = start.T
        # With few first-layer units, the gradient is kept as a combination of their weights.
        self._head, self._basis = None, np.empty((0, self.lags))
        widest = max((part.units for part in model.stack), default=1)
        if model.stack and (model.stack[0].units * self.count <= 8 or self.lags > 16 * widest):
            first = model.stack[0]
            bare = layer(np.eye(first.units), first.bias, first.activation)
            self._head = Model((bare, *model.stack[1:]))
            rows = [*(model.gain_value * first.matrix)]
            rows += [model.shortcut_values] if model.shortcut_values.any() else []
            self._basis = np.array(rows)[:, self.lags - 1 :: -1].copy()
        self._block = max(8, _BLOCK_VALUES // max(widest, 4 if self._head else model.lags))

    def follow(self, run: FloatArray, growth: FloatArray, stride: int, done: int = 0) -> None:
        """Add each vector's logarithmic growth along a run to ``growth``, a row for each stride.

        ``done`` steps are in ``growth`` already. A vector that is annihilated gets -inf.
        """
        lags, steps = self.model.lags, len(run) - self.model.lags
        for start in range(0, steps, self._block):
            with np.errstate(over="ignore", invalid="ignore"):
                slopes = self._slopes(run[start : start + lags + self._block])
            oldest = slopes[:, 0] if self._head is None else slopes.dot(self._basis[:, 0])
            self.singular = self.singular or not oldest.all()
            rows = (done + start + np.arange(len(slopes))) // stride if self.complete else None
            block = growth[
                (done + start) // stride : (done + start + len(slopes) - 1) // stride + 1
            ]
            gained = np.zeros(block.shape)
            self._interval = _carry(
                slopes, self._basis, self._vectors, gained,
                stride, (done + start) % stride, self._interval,
            )  # fmt: skip
            if rows is not None:
                # The Jacobian's determinant gives the last growth, however fast it contracts.
                with np.errstate(divide="ignore", invalid="ignore"):
                    volume = np.bincount(rows - rows[0], np.log(np.abs(oldest)))
                    others = gained[:, :-1].sum(axis=1)
                    gained[:, -1] = np.where(np.isfinite(others), volume - others, -np.inf)
            block += gained

    @property
    def complete(self) -> bool:
        """Say whether the vectors span the whole tangent space."""
        return self.count == self.lags

    def _slopes(self, run: FloatArray) -> FloatArray:
        """Return each step's gradient: on the basis if there is one, or else oldest lag first."""
        if self._head is None:
            gradient = self.model.gradient(np.ascontiguousarray(lagged(run, self.model.lags)))
            return gradient[:, self.lags - 1 :: -1].copy()
        inputs, units = run[self.model.lags - self.lags : -1], self._head.lags
        sums = np.empty((len(run) - self.model.lags, units))
        _weighted_sums(np.array(inputs), self._basis, sums)
        slopes = np.ones((len(sums), len(self._basis)))
        slopes[:, :units] = self._head.gradient(sums)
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
    for t in range(len(sums)):
        for unit in range(sums.shape[1]):
            total = 0.0
            for j in range(lags):
                total += basis[unit, j] * path[np.uint64(t + j)]
            sums[t, unit] = total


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
