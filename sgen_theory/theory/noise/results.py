"""The record that ``passage_time`` returns."""

from typing import Any

import mpmath
import sympy

from ...core.arrays import one_of
from ...core.precision import working_precision
from ...core.records import Record, Table

PUBLISHED = "published law"
CUBIC = "cubic Kramers-Langer"
FULL = "full Kramers-Langer"
BACKWARD = "backward equation"
INTEGRAL = "exact integral equation"
NO_ESCAPE = "no escape"


class Rung(Record):
    """One method's mean time and barrier. The published law has free constants, and so neither."""

    method: str
    steps: Any
    barrier: float | None
    formula: sympy.Basic


class PassageTime(Record):
    """The mean number of ``steps`` from the attractor ``start`` to the ``event`` at ``target``.

    ``steps`` is an mpmath number, which may lie far past the range of float64; it is infinite if
    the noise cannot cause the passage. ``barrier`` is B = Delta U/T. ``ladder`` holds every method
    that applies, from the crudest to the chosen one, and ``notes`` what else the reader must know.
    """

    steps: Any
    barrier: float
    method: str
    formula: sympy.Basic
    event: str
    start: str
    target: str
    ladder: tuple[Rung, ...] = ()
    notes: tuple[str, ...] = ()

    def rung(self, method: str) -> Rung:
        """Return one rung of the ladder by its method's name."""
        by_method = {rung.method: rung for rung in self.ladder}
        return by_method[one_of(method, "method", list(by_method))]

    def rows(self) -> list[tuple[str, Any]]:
        shown = [row for row in super().rows() if row[0] not in ("ladder", "notes")]
        if len(self.ladder) > 1:
            body = tuple((r.method, r.steps or "constants unknown") for r in self.ladder)
            shown.append(("ladder", Table(("method", "steps"), body)))
        return shown + [("note", note) for note in self.notes]


def steps_from(log_time: float) -> mpmath.mpf:
    """Return a time from its logarithm, without overflow."""
    with working_precision(15):
        return mpmath.exp(log_time)
