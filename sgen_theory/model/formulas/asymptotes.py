"""The lines that a formula in u approaches at both ends."""

from contextlib import suppress
from typing import Any

import sympy

from ..activations import Activation, u
from ..domain import doubtful_part
from .effort import bounded_effort
from .graphs import activation_graph

# Sympy's limits are checked here, where what decays like 1/sqrt(u) or faster is small.
_FAR, _CLOSE = sympy.Integer(10) ** 12, 1e-4
_UNKNOWN = None, None


def asymptotes(function: Activation) -> tuple[Any, Any]:
    """Return an activation's ``slopes`` and ``offsets``, or ``None`` twice if they are in doubt."""
    if (graph := activation_graph(function.formula)) is None or doubtful_part(graph):
        return _UNKNOWN
    # A limit that sympy cannot take raises an error of almost any kind.
    with suppress(Exception), bounded_effort():
        ends = [_line(function.pieces[0], -1), _line(function.pieces[-1], 1)]
        if None not in ends:
            slopes, offsets = zip(*ends, strict=True)
            return slopes, offsets
    return _UNKNOWN


def _line(piece: sympy.Expr, way: int) -> Any:
    slope = sympy.limit(piece / u, u, way * sympy.oo)
    if not (slope.is_comparable and slope.is_finite):
        return None
    offset = sympy.limit(rest := piece - slope * u, u, way * sympy.oo)
    if not (offset.is_comparable and offset.is_finite):
        return None
    gap = (rest - offset).evalf(40, subs={u: way * _FAR})
    return (slope, offset) if abs(gap) < _CLOSE else None
