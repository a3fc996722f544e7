"""The equations of a fixed point with some multipliers on the unit circle, in floats and balls."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from ...core.arrays import FloatArray
from ...core.records import Record
from ..bifurcations.arclength import Equations, Lost, newton
from ..bifurcations.local import Place
from .plane import NOISE, Plane

_CREPT = 1e-5


class Conditions(Record):
    """A multiplier 1 if ``fold``, one of -1 if ``flip``, and a pair for each frequency in a point.

    Where two sheets of fixed points ``cross``, the fold's equations are singular. The excess has a
    saddle there instead, whose equations are regular. ``extra`` is one more function that vanishes.
    """

    plane: Plane
    fold: bool = False
    flip: bool = False
    cross: bool = False
    extra: Callable[[Place, Any], Any] | None = None

    def __call__(self, point: Any) -> tuple[Any, Any]:
        place = self.plane.at(point)
        residuals, rows = self._critical(place, point)
        if self.extra is not None:
            residuals.append(self.extra(place, point))
            rows.append(self._extra_gradient(point))
        matrix = np.zeros((len(rows), len(point)))
        for target, row in zip(matrix, rows, strict=True):
            target[: len(row)] = row
        if self.plane.on_rim(point):  # the level is held, and derivatives by it may not exist
            matrix[:, 0], matrix[0] = 0, np.eye(len(point))[0]
        return residuals, matrix

    def _critical(self, place: Place, point: Any, saddle: Any = None) -> tuple[list[Any], Any]:
        """Return the residuals and the gradients of all equations but the extra one."""
        if self.cross:
            (axes, curvature), gradient = saddle or self._axes(place, point), place.gradient
            residuals, rows = list(axes.astype(gradient.dtype) @ gradient), list(axes @ curvature)
        else:
            residuals = [point[0] if self.plane.on_rim(point) else place.excess]
            rows = [place.gradient]
        for half_turns in [0] * (self.fold and not self.cross) + [1] * self.flip:
            d = place.characteristic(half_turns * place.numbers.pi)
            residuals.append(d.value.real)
            rows.append([z.real for z in d.gradient])
        for index, frequency in enumerate(point[3:]):
            d, turn = place.characteristic(frequency), place.numbers.turn(frequency)
            row = [*d.gradient, *[0] * index, d.by_frequency]
            # Divided by sin w, the imaginary part has no solutions that are folds or flips.
            height, slopes = d.value.imag / turn.imag, [z.imag / turn.imag for z in row]
            slopes[-1] -= height * turn.real / turn.imag
            residuals += [d.value.real, height]
            rows += [[z.real for z in row], slopes]
        return residuals, rows

    def frozen(self, start: FloatArray) -> Equations:
        """Return the equations with their Jacobian at a solution, which is enough to polish it."""
        matrix = self(start)[1]
        axes = self._axes(self.plane.at(start), start) if self.cross else None

        def equations(point: Any) -> Any:
            place = self.plane.at(point)
            residuals = self._critical(place, point, axes)[0]
            return residuals + ([self.extra(place, point)] if self.extra else []), matrix

        return equations

    def _axes(self, place: Place, point: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the two directions in which the excess bends, and its curvature."""
        curvature, scale = place.curvature, self.plane.scale(point)[:3]
        form = curvature * np.outer(scale, scale)
        if not np.isfinite(form).all():
            raise Lost("the model is not finite there")
        return np.linalg.eigh(form)[1][:, [0, 2]].T * scale, curvature

    def _extra_gradient(self, point: FloatArray) -> list[float]:
        assert self.extra is not None
        steps = np.diag(1e-7 * self.plane.scale(point))
        here, *near = (self.extra(self.plane.at(p), p) for p in [point, *point + steps])
        return list((np.array(near) - here) / steps.diagonal())

    def regular(self, point: FloatArray) -> bool:
        """Say whether a solution is isolated, and not one of a whole curve of them."""
        matrix = self(point)[1] * self.plane.scale(point)
        matrix /= np.linalg.norm(matrix, axis=1)[:, None]
        return bool(np.isfinite(matrix).all() and np.linalg.cond(matrix) < 100 / NOISE)

    def solved(self, start: FloatArray, across: Any = None) -> tuple["Conditions", FloatArray]:
        """Return the solution nearest a start, and the conditions that are regular at it."""
        plane, scale = self.plane, self.plane.scale(start)
        plain, crossing, found = self.replace(cross=False), self.replace(cross=True), []
        if self.fold and not plane.on_rim(start):
            with suppress(Lost):
                point = newton(crossing, start, scale, across)
                found += [(crossing, point)] * _sheets_cross(plane, point)
        try:
            point = newton(plain, start, scale, across)
        except Lost:
            if not found:
                raise
        else:
            # Newton's method may also creep up to a crossing by the singular equations.
            if not found or abs((point - found[0][1]) / scale).max() > _CREPT:
                found.append((plain, point))
        return min(found, key=lambda each: float(np.linalg.norm((each[1] - start) / scale)))


def _sheets_cross(plane: Plane, point: FloatArray) -> bool:
    """Say whether the excess is zero along a whole line of saddles through a point."""
    place, scale = plane.at(point), plane.scale(point)[:3]
    if not np.isfinite(curvature := place.curvature).all():
        return False
    falling, flat, rising = np.linalg.eigvalsh(curvature * np.outer(scale, scale))
    rest = max(abs(place.excess) / math.sqrt(NOISE), *abs(place.gradient * scale), abs(flat))
    return bool(rest < 100 * NOISE * min(-falling, rising))
