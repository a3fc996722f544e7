"""The record that ``passage_time`` returns."""

import math
from dataclasses import field
from functools import cached_property
from typing import Any

import mpmath
import numpy as np
import sympy

from ...core.arrays import FloatArray, one_of, real_number
from ...core.errors import SgenError
from ...core.precision import working_precision
from ...core.records import Plottable, Record, Table

PUBLISHED = "published law"
CUBIC = "cubic Kramers-Langer"
FULL = "full Kramers-Langer"
BACKWARD = "backward equation"
INTEGRAL = "exact integral equation"
LEAST_ACTION = "least-action path"
GAUSSIAN_TAIL = "Gaussian tail with extremal index"
NO_ESCAPE = "no escape"
# The delay is known to about a third, which then changes a chance by at most a tenth.
_FEWEST_DELAYS = 4


class Rung(Record):
    """One ``method``'s ``formula``, its mean time in ``steps``, and its ``barrier``.

    The published law has free constants, and so neither number.
    """

    method: str
    steps: Any
    barrier: float | None
    formula: sympy.Basic


class PassageTime(Plottable):
    """The mean number of ``steps`` from the attractor ``start`` to the ``event`` at ``target``.

    ``steps`` is an mpmath number, which may lie far past the range of float64; it is infinite if
    the noise cannot cause the passage. ``barrier`` is B = Delta U/T. ``ladder`` holds every method
    that applies, from the crudest to the chosen one, and ``notes`` what else the reader must know.

    ``path`` is the most probable series that gets there, in the data's units, and ``escapes`` are
    typical noisy ones, as rows that end on the event. Either is ``None`` where the method gives
    none. ``delay`` is about the number of steps that the passage itself takes, and
    ``relative_error`` the standard error of a prefactor that was integrated on random nodes.
    ``method`` names the chosen method, and ``formula`` is its law.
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
    relative_error: float | None = None
    delay: float = field(default=0.0, repr=False)
    route: Any = field(default=None, repr=False)
    escapes: FloatArray | None = field(default=None, repr=False)

    @cached_property
    def path(self) -> FloatArray | None:
        """The most probable series. Methods that do not need it find it when first asked."""
        return (
            self.route if self.route is None or isinstance(self.route, np.ndarray) else self.route()
        )

    def chance(self, steps: float) -> float:
        """Return the probability of a passage within some steps of the start.

        After the ``delay`` the wait is exponential.

        Args:
            steps: The span. One of only a few delays is refused.

        Examples:
            >>> import sgen_theory as sg
            >>> found = sg.passage_time(sg.perceptron([1.5]), sg.Gaussian(0.2))
            >>> round(found.chance(float(found.steps)), 2)  # 1 - 1/e
            0.63
        """
        steps = real_number(steps, "steps", above=0)
        if mpmath.isinf(self.steps) and self.barrier == math.inf:
            return 0.0
        if mpmath.isinf(self.steps):
            raise SgenError("the mean time is infinite, so passages have no rate; use sg.ensemble")
        if math.isinf(self.delay):
            raise SgenError("these passages may come at no steady rate; count those of sg.ensemble")
        least = _FEWEST_DELAYS * (self.delay - 1)
        if min(steps, self.steps) < least:
            raise SgenError(
                f"a passage itself takes some {self.delay:.0f} steps, so the span and the mean "
                f"time must be above {least:.0f}; count the passages of sg.ensemble instead"
            )
        with working_precision(15):
            idle = max(self.delay - 1, 0)
            each = min(1 / (self.steps - idle), 1)
            return float(-mpmath.expm1((steps - idle) * mpmath.log1p(-each)))

    def rung(self, method: str) -> Rung:
        """Return one rung of the ladder.

        Args:
            method: The name of its method.

        Examples:
            >>> import sgen_theory as sg
            >>> found = sg.passage_time(sg.perceptron([1.5]), sg.Gaussian(0.2))
            >>> found.rung(found.method).steps == found.steps
            True
        """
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
