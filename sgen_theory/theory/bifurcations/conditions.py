"""The equations of a fixed point, and of each way in which it bifurcates in one parameter.

A point is a level and the parameter's value, and for a Neimark-Sacker point also the frequency.
All serve floats and balls.
"""

from typing import Any

from .arclength import Equations
from .local import Local


def fixed(local: Local) -> Equations:
    """Return the equation of the curve of fixed points."""

    def equations(point: Any) -> Any:
        place = local.at(point)
        return [place.excess], [place.gradient]

    return equations


def real_crossing(local: Local, half_turns: int) -> Equations:
    """Return the equations of a fold, for 0 half turns, or of a flip, for 1."""

    def equations(point: Any) -> Any:
        place = local.at(point)
        d = place.characteristic(half_turns * place.numbers.pi)
        return [place.excess, d.value.real], [place.gradient, place.numbers.real(d.gradient)]

    return equations


def complex_crossing(local: Local) -> Equations:
    """Return the equations of a Neimark-Sacker point."""

    def equations(point: Any) -> Any:
        place = local.at(point[:-1])
        d = place.characteristic(point[-1])
        row = [*d.gradient, d.by_frequency]
        rows = [[*place.gradient, 0], [z.real for z in row], [z.imag for z in row]]
        return [place.excess, d.value.real, d.value.imag], rows

    return equations


def saddle(local: Local) -> Equations:
    """Return the equations of a saddle of the excess. Where that is zero, two curves cross."""

    def equations(point: Any) -> Any:
        place = local.at(point)
        return place.gradient, place.curvature

    return equations


def on_kink(local: Local, activation: int, unit: int, kink: Any) -> Equations:
    """Return the equations of a fixed point at which one unit's input is at a kink."""

    def equations(point: Any) -> Any:
        place = local.at(point)
        values, rates = place.unit_inputs[activation][unit]
        return [place.excess, values[0] - kink], [place.gradient, rates]

    return equations
