"""Curves and points of a few equations: pseudo-arclength continuation, and Newton to any digits.

*Equations* are a function from a point to its residuals and their Jacobian, or ``None`` in the
Jacobian's place to have it by differences. Written on ``Local.at``, one function serves floats and
balls. ``scale`` gives each unknown its unit: lengths and errors are measured in these.

>>> circle = lambda u: ([u[0] ** 2 + u[1] ** 2 - 1], [[2 * u[0], 2 * u[1]]])
>>> steps = list(follow(circle, [1.0, 0.0], [0, 1], [1, 1], box=([-2, -2], [2, 0.6])))
>>> steps[-1].point.round(9), steps[-1].ending
(array([0.8, 0.6]), 'edge')
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from flint import arb, arb_mat, ctx
from scipy.linalg import lapack

from ...core.arrays import FloatArray

Equations: TypeAlias = Callable[[Any], tuple[Any, Any]]

_NEWTON_STEPS = 12
# Newton's method squares its error, so after a step this short only rounding is left.
_CONVERGED = 1e-9
# It also ends if one more step, shrinking only by the last ratio, would be this short.
_FORESEEN = 1e-11
_SHORTEST = 1e-9
# The angle, in radians, by which a step aims to turn the tangent, and the most that it may.
_TURN, _SHARPEST = 0.1, 0.3
_MOST_STEPS = 5_000


class Lost(Exception):
    """Newton's method or a continuation gave up. The message is the reason, in a user's words."""


class Step(NamedTuple):
    """A point of a curve, and its tangent of length 1 in units of the scale.

    The last has an ``ending``: the curve reached the ``"edge"`` of its box, or is ``"closed"``.
    """

    point: FloatArray
    tangent: FloatArray
    ending: Literal["edge", "closed"] | None = None


def linearised(equations: Equations, point: Any, scale: Any) -> tuple[Any, Any]:
    """Return the residuals and the Jacobian as arrays, the latter by differences if need be."""
    residual, jacobian = equations(point)
    if jacobian is None:
        share = arb(2) ** (-ctx.prec // 3) if isinstance(point[0], arb) else 1e-6
        columns = []
        for unit, size in zip(np.eye(len(point), dtype=int), map(float, scale), strict=True):
            ahead, behind = (equations(point + unit * (way * share * size))[0] for way in (1, -1))
            columns.append((np.array(ahead) - np.array(behind)) / (2 * share * size))
        jacobian = np.array(columns).T
    return np.array(residual), np.array(jacobian)


def _solved(matrix: FloatArray, target: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the solution, and the last column of the inverse."""
    if not (np.isfinite(matrix).all() and np.isfinite(target).all()):
        raise Lost("the model is not finite there")
    targets = np.zeros((len(target), 2), order="F")
    targets[:, 0], targets[-1, 1] = target, 1
    *_, found, singular = lapack.dgesv(matrix, targets)
    if singular or not np.isfinite(found).all():
        raise Lost("the equations are singular")
    return found[:, 0], found[:, 1]


def newton(equations: Equations, start: Any, scale: Any, across: Any = None) -> FloatArray:
    """Return the solution near a start, in float64, or raise ``Lost``.

    With one equation fewer than unknowns, steps are normal to ``across``: a tangent, or a unit
    vector to hold one unknown.
    """
    return _corrected(equations, start, np.asarray(scale, dtype=float), across)[0]


def _corrected(equations: Equations, start: Any, scale: FloatArray, across: Any) -> tuple[Any, ...]:
    """Return the solution, and in units of the scale the last matrix and any tangent from it."""
    point, previous = np.array(start, dtype=float), math.inf
    for iteration in range(_NEWTON_STEPS):
        residual, matrix = linearised(equations, point, scale)
        matrix = matrix * scale
        if across is not None:
            matrix, residual = np.vstack([matrix, across / scale]), np.append(residual, 0.0)
        step, tangent = _solved(matrix, residual) if residual.any() else (residual, None)
        point, size = point - step * scale, float(abs(step).max())
        if size < _CONVERGED or (iteration and size * size < _FORESEEN * previous):
            return point, matrix, tangent
        if iteration > 1 and size > previous:
            break
        previous = size
    raise Lost("Newton's method does not converge")


def between(equations: Equations, first: Any, second: Any, share: float, scale: Any) -> FloatArray:
    """Return the point of a curve at a share of the way between two near points of it."""
    return newton(equations, first + share * (second - first), scale, second - first)


def located(
    equations: Equations, first: Any, second: Any, test: Callable[[Any], float], scale: Any
) -> FloatArray:
    """Return the point of a curve, between two near ones, at which ``test`` changes its sign."""
    from scipy.optimize import brentq  # deferred: a slow import

    points, values = {0.0: first, 1.0: second}, dict[float, float]()

    def tested(share: float) -> float:
        if share not in points:
            a, b = max(s for s in points if s < share), min(s for s in points if s > share)
            guess = points[a] + (share - a) / (b - a) * (points[b] - points[a])
            points[share] = newton(equations, guess, scale, second - first)
        values[share] = test(points[share])
        return values[share]

    # Where another curve crosses, the equations are singular; the secant makes the last step.
    with suppress(Lost):
        return np.asarray(points[brentq(tested, 0.0, 1.0, xtol=1e-13, disp=False)])
    a, b = sorted(values, key=lambda share: abs(values[share]))[:2]
    return np.asarray(points[a] + (points[b] - points[a]) * values[a] / (values[a] - values[b]))


def follow(
    equations: Equations,
    start: Any,
    heading: Any,
    scale: Any,
    box: tuple[Any, Any] | None = None,
    longest: float = 0.05,
    accept: Callable[[Step, Step], bool] | None = None,
    singular: bool = False,
) -> Iterator[Step]:
    """Yield the curve through a solution, the start first, on the side that ``heading`` points to.

    There is one equation fewer than unknowns. ``box`` has the lowest and the highest value of each
    unknown, and the last step lands on its edge. ``accept`` may refuse a step, which is then
    halved. ``scale`` may be a function of the point. If the curve cannot be followed, ``Lost`` is
    raised with the reason. At a ``singular`` start, ``heading`` must be the tangent itself.
    """
    scale_at = scale if callable(scale) else lambda _: np.asarray(scale, dtype=float)
    point = np.array(start, dtype=float)
    low, high = np.array(box or ([-math.inf], [math.inf]), dtype=float)
    units = scale_at(point)
    way = np.asarray(heading, dtype=float) / units
    matrix = linearised(equations, point, units)[1] * units
    if not np.isfinite(matrix).all():
        raise Lost("the model is not finite there")
    if not singular:
        _, sizes, directions = np.linalg.svd(matrix)
        if sizes[-1] > _CONVERGED * sizes[0]:
            way = directions[-1] * math.copysign(1, directions[-1] @ way)
    first = here = Step(point, way / np.linalg.norm(way) * units)
    yield here
    length, behind = longest / 4, list[Step]()
    for count in range(_MOST_STEPS):
        units = scale_at(here.point)
        here = here._replace(tangent=here.tangent / np.linalg.norm(here.tangent / units))
        try:
            there, turn = _stepped(equations, here, behind, length, units, (low, high))
            if count > 3 and _passes(first, here, there, units):
                there = first._replace(ending="closed")
            if accept and not accept(here, there):
                raise Lost("the curve changes too fast to be followed")
        except Lost:
            length /= 2
            if length < _SHORTEST:
                raise
            continue
        yield there
        if there.ending:
            return
        behind = [here, *behind[:1]]
        here, length = there, min(longest, length * min(2.0, _TURN / max(turn, 1e-9)))
    raise Lost(f"the curve has not ended after {_MOST_STEPS:,} steps")


def _bend(here: Step, behind: list[Step], length: float, scale: FloatArray) -> Any:
    """Return how far the curve will have left its tangent, or 0 if that cannot be foreseen.

    The offset is a polynomial in the way along the tangent, with the offsets and the slopes of
    the points ``behind``. A start there saves about half of Newton's steps.
    """
    rows, targets, way, reached = [], [], here.tangent / scale**2, 0.0
    powers = range(2, 2 + 2 * len(behind))
    for point, tangent, _ in behind:
        chord, pace = point - here.point, float(tangent @ way)
        share = float(chord @ way) / length
        if not (share < reached and pace > 0):
            return 0.0
        rows += [[share**k for k in powers], [k * share ** (k - 1) for k in powers]]
        targets += [chord - share * length * here.tangent, length * (tangent / pace - here.tangent)]
        reached = share
    bend = np.linalg.solve(rows, targets).sum(axis=0) if behind else np.zeros(len(way))
    return bend if np.linalg.norm(bend / scale) < _SHARPEST * length / 2 else 0.0


def _stepped(
    equations: Equations, here: Step, behind: list[Step], length: float, scale: FloatArray, box: Any
) -> tuple[Step, float]:
    """Return the next point, and the angle by which the curve has turned."""
    aim = here.point + length * here.tangent + _bend(here, behind, length, scale)
    (low, high), across = box, here.tangent
    # The edge is looked for first, since the model may not be defined beyond it.
    outside = (aim < low) | (aim > high)
    if not outside.any():
        point, matrix, tangent = _corrected(equations, aim, scale, across)
        outside, aim = (point < low) | (point > high), point
    if outside.any():
        edges = np.clip(aim, low, high)
        with np.errstate(all="ignore"):
            shares = np.where(outside, (edges - here.point) / (aim - here.point), math.inf)
        held = int(shares.argmin())
        across = np.eye(len(aim))[held] * math.copysign(1, aim[held] - here.point[held])
        aim = here.point + shares[held] * (aim - here.point)
        point, matrix, tangent = _corrected(equations, aim, scale, across)
        point[held] = edges[held]
    before, chord = here.tangent / scale, (point - here.point) / scale
    if np.linalg.norm(chord - (chord @ before) * before) > _SHARPEST * length / 2:
        raise Lost("the curve turns sharply")
    if outside.any() and np.linalg.norm(matrix[:-1], axis=1).min() < _CONVERGED:
        return Step(point, here.tangent, "edge"), 0.0  # two curves cross on the edge
    tangent = _solved(matrix, 0 * point)[1] if tangent is None else tangent
    tangent /= np.linalg.norm(tangent)
    turn = math.acos(np.clip(tangent @ before, -1, 1))
    if turn > _SHARPEST:
        raise Lost("the curve turns sharply")
    return Step(point, tangent * scale, "edge" if outside.any() else None), turn


def _passes(first: Step, here: Step, there: Step, scale: FloatArray) -> bool:
    """Say whether a step passes through the curve's start, in the direction that it began with."""
    chord, offset = (there.point - here.point) / scale, (first.point - here.point) / scale
    if not 0 < chord @ offset <= chord @ chord:
        return False
    miss = np.linalg.norm(offset - chord * (chord @ offset) / (chord @ chord))
    aligned = (first.tangent / scale) @ (here.tangent / scale) > math.cos(_SHARPEST)
    return bool(aligned and miss < _SHARPEST / 6 * np.linalg.norm(chord))


def polished(equations: Equations, start: Any, scale: Any, digits: int) -> list[arb]:
    """Return a solution of as many equations as unknowns, as balls, or raise ``Lost``.

    Call it inside ``working_precision`` of more than ``digits``. A radius is 10^-digits of the
    scale, which the last Newton step was well within: an estimate, not a proof. Where the
    equations are singular the steps shrink only slowly, and twice the precision is needed.
    """
    point = np.array([arb(each).mid() for each in start])
    radii = [arb(10) ** -digits * float(size) for size in scale]
    previous, stalls = arb.pos_inf(), 0
    while stalls < 4:
        residual, matrix = linearised(equations, point, scale)
        if not all(arb(each).is_finite() for each in (*residual, *matrix.flat)):
            raise Lost("the model is not finite there")
        step = [arb(0)] * len(point)
        if not all(arb(each).mid().is_zero() for each in residual):
            try:
                target = arb_mat([[each] for each in residual]).mid()
                step = arb_mat(matrix.tolist()).mid().solve(target, algorithm="approx").entries()
            except ZeroDivisionError:
                raise Lost("the equations are singular") from None
        point = np.array([(a - b).mid() for a, b in zip(point, step, strict=True)])
        size = max((abs(a) / radius).mid() for a, radius in zip(step, radii, strict=True))
        if size < 0.01:
            return [value + arb(0, radius) for value, radius in zip(point, radii, strict=True)]
        stalls, previous = stalls + (not size < 0.85 * previous), size
    raise Lost("Newton's method does not converge")
