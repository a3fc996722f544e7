"""Priel & Kanter's eq. 11 and 28, derived from the closed sum."""

from functools import cache
from typing import NamedTuple

import sympy

from ...core.errors import SgenError
from ...model.network import Model
from ...model.weights import Fourier, fourier
from .closed_sum import is_whole, multiplier, transfer_function


class Resonance(NamedTuple):
    """A frequency at which the transfer function is real, and its value there."""

    frequency: sympy.Expr
    height: sympy.Expr
    kind: str


@cache
def resonance_height() -> sympy.Lambda:
    """Return (N, a) -> G at the frequency 2 pi K/N of the weights, by l'Hopital's rule.

    >>> resonance_height()(*sympy.symbols("N a"))
    N*a/2
    """
    size, number = sympy.symbols("N K", positive=True, integer=True, cls=sympy.Dummy)
    a, step = sympy.symbols("a w", positive=True, cls=sympy.Dummy)
    closed = transfer_function(fourier(size, number, a)).subs(2 * sympy.pi * number / size, step)
    top, bottom = sympy.fraction(closed, exact=True)
    slope = (top.diff(multiplier) / bottom.diff(multiplier)).subs(multiplier**-size, 1)
    slope = sympy.expand_power_exp(slope).subs(multiplier**size, 1)
    value = sympy.cancel(slope.subs(sympy.cos(step), (multiplier + 1 / multiplier) / 2))
    return sympy.Lambda((size, a), value)


def first_resonance(model: Model, slopes: list[sympy.Expr]) -> tuple[Resonance, sympy.Basic]:
    """Return the resonance that can come first, and the conditions under which it does.

    For whole K and no phase, G = (1 - lambda^-N)(-W_N/2 + i Y) on the circle, with Y real. So G is
    real only at the components' own frequencies, where it vanishes, and where it equals -W_N.
    """
    rows = model.stack[0].weights if model.stack else ()
    waves = [(d, row) for d, row in zip(slopes, rows, strict=True) if isinstance(row, Fourier)]
    plain = all(is_whole(c.K) and c.phi == 0 for _, row in waves for c in row.components)
    if not plain or len(waves) < len(rows) or model.shortcut is not None:
        raise SgenError(
            "the onset has a closed form only for Fourier weights with whole K, no phase and no "
            "shortcut; give the symbols values, or see theory.modes.phase for its expansion in 1/N"
        )
    size = model.order
    strengths: dict[sympy.Expr, sympy.Expr] = {}
    for slope, row in waves:
        for number, a in [*((c.K, c.a) for c in row.components), (sympy.Integer(0), row.offset)]:
            if number.is_Integer and size.is_Integer:
                number = min(number % size, -number % size)
            strengths[number] = strengths.get(number, 0) + slope * a
    found, ranges = [], []
    for number, a in strengths.items():
        frequency = 2 * sympy.pi * number / size
        kind = "pitchfork" if number == 0 else "flip" if 2 * number == size else "hopf"
        height = resonance_height()(size, a) * (1 if kind == "hopf" else 2)
        if a != 0:
            found.append(Resonance(frequency, height, kind))
            ranges += [number > 0, 2 * number < size] if kind == "hopf" else []
    numbers = [number for number in strengths if number != 0]
    ranges += [sympy.Ne(one, other) for i, one in enumerate(numbers) for other in numbers[:i]]
    for resonance in found:
        rivals = [other.height for other in found if other is not resonance]
        rivals += [-sum(strengths.values())] if rivals else []
        lead = [sympy.factor_terms((resonance.height - h) / size) > 0 for h in [0, *rivals]]
        conditions = sympy.And(*ranges, *lead)
        if conditions != sympy.false:
            return resonance, conditions
    raise SgenError(
        "eq. 11 needs a component with a positive amplitude and 0 < K < N/2; "
        "give the symbols values for the exact onset"
    )
