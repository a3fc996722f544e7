"""The backward equation of the amplitudes, solved without cancellation at any barrier.

Finite volumes with exponentially fitted rates (Scharfetter & Gummel) turn it into a jump process
whose detailed balance is exact. Solved as it stands, it would lose a digit for each 2.3 of barrier.
So the bottom of the well is made absorbing too: the mean time is then the mean length of an
excursion from there over the chance that an excursion escapes, and neither needs a subtraction.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import splu

from ...core.arrays import FloatArray
from .escape import Escape
from .update import Sequential

# Above this barrier a grid's small error in the exponent of a non-gradient flow starts to show.
MODERATE_BARRIER = 25.0
_SPACING = {1: 0.02, 2: 0.13}  # in thermal widths, near the well and the saddle
_WALL = 16.0  # where the domain ends, in temperatures above a well
_BLOCK = 512


def log_time(escape: Escape, variance: float, event: str, rule: Sequential) -> float:
    """Return the logarithm of the mean time from the well to an event, in sequential steps.

    With unequal temperatures the exponent is the escape path's action. The prefactor is that of
    the gradient flow with the same barrier, times the ratio of the two flows' times, which hardly
    depends on the noise and is taken at a moderate barrier.
    """
    own = escape.landscape.temperatures
    barrier = escape.diffusion_action / variance
    if escape.is_gradient or barrier <= MODERATE_BARRIER:
        inertia = (escape.action - escape.diffusion_action) / variance
        return _solve(escape, own * variance, variance, event, rule) + inertia
    common = np.full_like(own, escape.height / escape.action)
    loud = escape.diffusion_action / MODERATE_BARRIER
    ratio = _solve(escape, own * loud, loud, event, rule) - _solve(
        escape, common * loud * escape.action / escape.diffusion_action, loud, event, rule
    )
    return _solve(escape, common * variance, variance, event, rule) + ratio


def _faces(escape: Escape, temperatures: FloatArray, axis: int, shift: float) -> FloatArray:
    """Return cell faces along one axis, crowded where the well and the saddle lie."""
    landscape, temperature = escape.landscape, temperatures[axis]
    direction = np.eye(len(temperatures))[axis]
    bottom = landscape.states.get(axis, 0 * direction)
    reach = np.geomspace(1e-9, 30, 400)
    rise = landscape.potential(bottom + np.outer(reach, direction)) - landscape.potential(bottom)
    beyond = reach[np.argmax((rise / temperature > _WALL) | (reach == reach[-1]))]
    top = bottom[axis] + beyond + 2 * shift
    mirrored = escape.mirrored and axis == 0
    centres, widths = [], []
    for point in (escape.start, escape.saddle, *([-escape.saddle] if mirrored else [])):
        stiffness = np.abs(1 - landscape.principal_slopes(point)).max()
        centres.append(point[axis])
        widths.append(math.sqrt(temperature / landscape.gains[axis] / stiffness))
    places = [-top if mirrored else 0.0]
    while len(places) < 2 or places[-2] < top:
        nearest = min(math.hypot(w, places[-1] - c) for c, w in zip(centres, widths, strict=True))
        places.append(places[-1] + _SPACING[len(temperatures)] * min(nearest, top / 7))
    return np.array(places)


def _log_bernoulli(rise: FloatArray) -> Any:
    """Return ln(rise/(exp(rise) - 1)), the fitted rate of a jump up this many temperatures."""
    size = np.maximum(np.abs(rise), 1e-300)
    return np.log(size / -np.expm1(-size)) - np.maximum(rise, 0)


def _in_blocks(function: Callable[[FloatArray], Any], points: FloatArray) -> FloatArray:
    blocks = np.array_split(points, 1 + len(points) // _BLOCK)
    return np.concatenate([function(block) for block in blocks])


def _jumps(
    escape: Escape,
    faces: list[FloatArray],
    points: FloatArray,
    past: FloatArray,
    temperatures: FloatArray,
) -> Iterator[tuple[Any, ...]]:
    """Yield jumps between neighbouring cells: from, to, the rate on level ground, and the rise."""
    landscape = escape.landscape
    potential = _in_blocks(landscape.potential, points)
    index = np.arange(len(points)).reshape([len(face) - 1 for face in faces])
    lower, upper = np.s_[..., :-1], np.s_[..., 1:]
    for axis, (face, d) in enumerate(zip(faces, landscape.dimensions, strict=True)):
        volumes, spacings = np.diff(face**d) / d, (face[2:] - face[:-2]) / 2
        conductance = landscape.diffusivities[axis] * face[1:-1] ** (d - 1) / spacings
        lines = np.moveaxis(index, axis, -1)
        for here, there in ((lower, upper), (upper, lower)):
            inside = past[lines[here]] < 0
            tail, head = lines[here][inside], lines[there][inside]
            rate = np.broadcast_to(conductance / volumes[here], inside.shape)[inside]
            # A jump across the boundary ends on it, a share of the way along.
            share = np.maximum(past[tail] / np.minimum(past[tail] - past[head], past[tail]), 1e-9)
            rise = share * (potential[head] - potential[tail]) / temperatures[axis]
            yield tail, head, rate / share, rise


def _solve(
    escape: Escape, temperatures: FloatArray, variance: float, event: str, rule: Sequential
) -> float:
    slope = escape.unstable_slope if event == "separatrix" else 1.0
    shift = rule.shift(slope) * math.sqrt(variance * rule.draws)
    faces = [_faces(escape, temperatures, axis, shift) for axis in range(len(temperatures))]
    centres = [(face[1:] + face[:-1]) / 2 for face in faces]
    grid = np.stack(np.meshgrid(*centres, indexing="ij"), axis=-1)
    points = grid.reshape(-1, len(faces))
    past, size = escape.beyond(points, event) - shift, len(points)
    jumps = _jumps(escape, faces, points, past, temperatures)
    tail, head, rate, rise = map(np.concatenate, zip(*jumps, strict=True))
    # Cells are coarse past the saddle, where one at the bottom of a deep well could be a trap.
    rise = np.where(escape.beyond(points, "separatrix")[tail] > 0, np.minimum(rise, 20), rise)
    log_speed = np.log(rule.speed(_in_blocks(escape.landscape.leading_slopes, points)))
    log_rate = np.log(variance * rate) + _log_bernoulli(rise)
    log_rate += (log_speed[tail] + log_speed[head]) / 2
    home = int(np.linalg.norm(points - escape.start, axis=1).argmin())

    # The chance to escape falls like exp(-depth), the least climb; dividing by it avoids underflow.
    climbs = sparse.csr_array((np.maximum(rise, 1e-300), (head, tail)), shape=(size, size))
    depth = dijkstra(climbs, indices=np.flatnonzero(past >= 0), min_only=True)
    total = sparse.diags_array(np.bincount(tail, np.exp(log_rate), size) + (past >= 0))
    out = past[head] >= 0
    kept = ~out & (head != home)

    def excursions(scale: FloatArray, right_side: FloatArray) -> FloatArray:
        entries = np.exp(log_rate[kept] + scale[tail[kept]] - scale[head[kept]])
        moves = sparse.csc_array((entries, (tail[kept], head[kept])), shape=(size, size))
        options = {"SymmetricMode": True, "Equil": False}  # no pivoting, hence no subtraction
        return splu((total - moves).tocsc(), "MMD_AT_PLUS_A", 0, options=options).solve(right_side)

    exits = np.bincount(tail[out], np.exp((log_rate + depth[tail])[out]), size)
    chance = excursions(depth, exits.astype(float))
    length = excursions(0 * depth, (past < 0).astype(float))
    from_home = math.log(length[home] / chance[home]) + depth[home]
    # The start lies between cell centres, which matters when the well is shallow.
    relative = length * math.exp(-from_home) + 1 - chance * np.exp(-depth)
    line = (
        relative if len(faces) == 1 else relative.reshape(grid.shape[:2]).take(0, 1 - escape.origin)
    )
    at_start = np.interp(escape.start[escape.origin], centres[escape.origin], line)
    return float(from_home + math.log(at_start))
