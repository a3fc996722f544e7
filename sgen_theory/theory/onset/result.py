"""What ``onset`` returns."""

from dataclasses import field
from typing import Any, Literal, TypeAlias

import mpmath

from ..bifurcations.parameter import AtParameter

Kind: TypeAlias = Literal["hopf", "flip", "pitchfork", "transcritical", "fold", "none"]

_REMARKS = {
    "asymptotic": "with a phase this is only the leading order in 1/K and 1/(N/2 - K); give the "
    "symbols values for the exact onset",
    "whole": "K is taken to be a whole number",
    "kink": "a unit reaches its kink, so the multipliers jump rather than cross",
    "escape": "the fixed point runs off to infinity",
    "simultaneous": "several multipliers reach the circle together; this is the lowest frequency",
    "tangent": "the multipliers only touch the circle, and turn back",
    "transcritical": "the map is not odd about the point, so the crossing is transcritical",
    "imperfect": "the two curves of fixed points miss each other, by less than float64 can follow",
}


class Onset(AtParameter):
    """Where stability is lost: at ``critical``, with a multiplier exp(i ``frequency``).

    ``critical`` is a value of ``parameter``; if that is the gain, it is also ``gain``. ``value`` is
    the fixed point there in the data's units, ``level`` on the network's scale. ``enclosure``
    bounds ``critical`` from both sides. ``remark`` names anything degenerate, of which
    ``simultaneous`` is one case. For a model with symbols the fields are formulas that hold under
    ``conditions``. For the kind ``"none"`` the numbers are ``None``. Otherwise ``kind`` is
    ``"hopf"``, ``"flip"``, ``"fold"``, ``"pitchfork"`` or ``"transcritical"``.
    """

    frequency: Any
    kind: Kind
    value: Any = None
    remark: str | None = None
    conditions: Any = None
    level: Any = field(default=None, repr=False)
    simultaneous: bool = field(default=False, repr=False)
    enclosure: tuple[mpmath.mpf, mpmath.mpf] | None = field(default=None, repr=False)
    digits: int | None = field(default=None, repr=False)
    parameter: str = field(default="gain", repr=False)


def remark_on(causes: list[str]) -> str | None:
    """Return the sentences for some causes, of which unknown ones need none."""
    return "; ".join(_REMARKS[name] for name in causes if name in _REMARKS) or None
