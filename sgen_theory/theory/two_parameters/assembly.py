"""Traces and rough points, turned into the curves and points that a user sees."""

import math
from contextlib import suppress
from fractions import Fraction

import mpmath
import numpy as np
from flint import arb

from ...core.arrays import FloatArray
from ...core.precision import midpoint, working_precision
from ..bifurcations.arclength import Lost, between, polished
from ..fixed_points import in_data_units
from .plane import NOISE, Plane, unstable_counts
from .points import Special, coefficient, kind_of
from .result import BifurcationCurve, CodimensionTwoPoint
from .tongues import Edge
from .tracing import STEP, Trace

# Digits beyond those asked for, since a parameter may be small beside the box.
_SPARE_DIGITS = 10
_REAL = {"fold": [0.0], "flip": [math.pi], "hopf": []}


def others_outside(slopes: FloatArray, frequencies: list[float]) -> int:
    """Count the multipliers outside the unit circle, with those at some frequencies divided out."""
    rest = np.r_[1.0, -slopes].astype(complex)
    for angle in frequencies + [-w for w in frequencies if w not in (0, math.pi)]:
        turns = np.exp(1j * angle * np.arange(len(rest)))
        rest = (turns * np.cumsum(rest / turns))[:-1]
    return int(unstable_counts(-rest.real[None, 1:])[0]) if np.isfinite(rest).all() else 1


def curve_of(trace: Trace, specials: list[Special]) -> BifurcationCurve:
    """Return a curve that runs through its points of codimension 2, and what holds along it."""
    plane, kind = trace.conditions.plane, kind_of(trace)
    points, marked = _through(trace, specials)
    found, borders = np.full(len(points), np.nan), np.zeros(len(points), bool)
    for index in np.flatnonzero(~marked):
        place, point = plane.at(points[index]), points[index]
        with np.errstate(all="ignore"):
            found[index] = coefficient(plane, kind, place, point)
        critical = [*_REAL[trace.kind], *point[3:]]
        borders[index] = not others_outside(place.slopes[: plane.lags], critical)
    found[abs(found) * plane.unit ** (2 - (kind in ("fold", "transcritical"))) < NOISE**1.5] = 0
    borders |= marked & (np.r_[borders[1:], False] | np.r_[False, borders[:-1]])
    frequencies = points[:, 3] if kind == "hopf" else np.full(len(points), _REAL[trace.kind][0])
    values = plane.local.model.to_data(points[:, 0])
    return BifurcationCurve(
        kind, points[:, 1:3], trace.endings, values, frequencies, found, borders
    )


def _through(trace: Trace, specials: list[Special]) -> tuple[FloatArray, np.ndarray]:
    """Return a trace's points with the special ones put in, and which those are."""
    plane = trace.conditions.plane
    rows = {float(index): (point, False) for index, point in enumerate(trace.points)}
    for special in specials:
        conditions, point = special.conditions, special.point
        if trace.kind == "hopf":
            ends = {"1:1": [0.0], "1:2": [math.pi]}.get(special.kind, point[3:])
            candidates = [np.r_[point[:3], frequency] for frequency in ends]
        else:
            candidates = [point[:3]] * getattr(conditions, trace.kind)
        for candidate in candidates:
            index, share, distance = trace.nearest(candidate)
            if len(candidate) > len(point):
                if distance < STEP / 8 and index in (0, len(trace.points) - 2):
                    rows[0.0 if index + share < 0.5 else index + 1.0] = candidate, True
            elif distance < STEP / 8 and trace.passes(candidate):
                rows[round(index + share, 6)] = candidate, True
    ordered = [rows[key] for key in sorted(rows)]
    for index in range(len(ordered) - 1, 0, -1):
        (first, special_first), (second, special_second) = ordered[index - 1 : index + 1]
        if special_first and special_second:
            with suppress(Lost):
                middle = between(trace.conditions, first, second, 0.5, plane.scale(first))
                ordered.insert(index, (middle, False))
    points, marked = map(np.array, zip(*ordered, strict=True))
    return points, marked


def tongue_curve(plane: Plane, ratio: Fraction, edge: Edge) -> BifurcationCurve:
    """Return the edge of a tongue as a curve."""
    ones, values = np.ones(len(edge.points)), plane.local.model.to_data(edge.points[:, 0])
    arrays = values, 2 * math.pi * float(ratio) * ones, np.nan * ones, edge.attracts
    return BifurcationCurve("tongue", edge.points[:, 1:], ("tip", edge.ending), *arrays, ratio)


def point_of(special: Special, digits: int) -> CodimensionTwoPoint:
    """Return a point to some digits, or raise ``Lost``."""
    conditions, point = special.conditions, special.point
    plane = conditions.plane
    critical = [0.0] * conditions.fold + [math.pi] * conditions.flip + list(point[3:])
    critical *= 1 + (special.kind in ("1:1", "1:2"))
    borders = not others_outside(plane.at(point).slopes[: plane.lags], critical)
    with working_precision(digits + _SPARE_DIGITS):
        balls = polished(
            conditions.frozen(point), point, plane.scale(point), digits + _SPARE_DIGITS
        )
        balls = [arb(0) if 0 in ball else ball for ball in balls]
        numbers = [in_data_units(plane.local.model, balls[0]), *map(midpoint, balls[1:])]
    with working_precision(digits):
        value, *rest = (+mpmath.mpf(number) for number in numbers)
    return CodimensionTwoPoint(
        special.kind, plane.local.names, tuple(rest[:2]), value, tuple(rest[2:]), borders, digits
    )
