"""Counting the close pairs of a delay embedding, in memory linear in the points."""

import math

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import FloatArray
from ..core.jit import kernel

# A squared distance's exponent and first bit of mantissa name its bin: four bins to a doubling of
# the distance, with no logarithm to take.
_SHIFT = 51
BINS = 120
GROUPS = 16
_BLOCK = 1024


def bin_edges(largest: float) -> FloatArray:
    """Return the upper edges of the bins of distance, the last at about ``largest``."""
    top = np.array([largest**2]).view(np.int64) >> _SHIFT
    return np.sqrt(((top + np.arange(1 - BINS, 1)) << _SHIFT).view(np.float64))


def pair_counts(
    points: FloatArray, centres: NDArray[np.int64], theiler: int, edges: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the pairs closer than each edge, and all pairs, by the time groups of their ends.

    ``points`` has a row for each coordinate. One end of a pair is among ``centres``, and the ends
    are more than ``theiler`` steps apart. If all points are centres, each pair is visited once.
    """
    size = points.shape[1]
    order = np.argsort(points[0], kind="stable")
    ordered = np.ascontiguousarray(points[:, order])
    places = np.sort(np.argsort(order)[centres])
    stops = np.searchsorted(ordered[0], ordered[0, places] + edges[-1], "right")
    everyone = len(centres) == size
    starts = places + 1 if everyone else np.searchsorted(ordered[0], ordered[0, places] - edges[-1])
    groups = np.arange(size) * GROUPS // size
    counts = np.zeros((GROUPS, GROUPS, BINS), np.int64)
    lowest = int(np.array([edges[0] ** 2 * 1.01]).view(np.int64)[0] >> _SHIFT) - 1
    _count(ordered, order, groups[order], places, starts, stops, theiler, lowest, counts)
    if everyone:
        counts = counts + counts.transpose(1, 0, 2)
    bounds = np.searchsorted(groups, np.arange(GROUPS + 1))
    totals = np.zeros((GROUPS, GROUPS))
    for group in range(GROUPS):
        times = centres[groups[centres] == group, None]
        near = np.minimum(times + theiler + 1, bounds[1:]) - np.maximum(
            times - theiler, bounds[:-1]
        )
        totals[group] = (np.diff(bounds) - np.maximum(near, 0)).sum(axis=0)
    return np.cumsum(counts, axis=2).astype(float), totals


@kernel()
def _count(
    points: FloatArray,
    times: NDArray[np.int64],
    groups: NDArray[np.int64],
    places: NDArray[np.int64],
    starts: NDArray[np.int64],
    stops: NDArray[np.int64],
    theiler: int,
    lowest: int,
    counts: NDArray[np.int64],
) -> None:
    """Add the pairs of each centre and the points in its strip along the first coordinate."""
    squares, cells = np.empty(_BLOCK), np.empty(_BLOCK, np.uint64)
    bits = squares.view(np.int64)
    # Each group has one more cell, for the pairs that do not count: the loop needs no branch.
    tallies = np.zeros((GROUPS, GROUPS * (BINS + 1)), np.int64)
    for index in range(len(places)):
        centre = places[index]
        time, tally = times[centre], tallies[groups[centre]]
        for start in range(starts[index], stops[index], _BLOCK):
            size = min(_BLOCK, stops[index] - start)
            for j in range(size):
                squares[j] = math.inf if abs(times[np.uint64(start + j)] - time) <= theiler else 0.0
            for axis in range(len(points)):
                own = points[axis, centre]
                for j in range(size):
                    squares[j] += (points[axis, np.uint64(start + j)] - own) ** 2
            for j in range(size):
                cell = min(max((bits[j] >> _SHIFT) - lowest, 0), BINS)
                cells[j] = cell + (BINS + 1) * groups[np.uint64(start + j)]
            for j in range(size):
                tally[cells[j]] += 1
    for first in range(GROUPS):
        for second in range(GROUPS):
            for cell in range(BINS):
                counts[first, second, cell] = tallies[first, second * (BINS + 1) + cell]
