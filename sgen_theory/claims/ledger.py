"""A claim as data, and its status as computed from that data."""

import math
import re
from typing import Any, Literal, TypeAlias

import numpy as np

from ..core.records import Record

Value: TypeAlias = float | str
Paper: TypeAlias = Literal["Priel & Kanter", "Leisch, Trapletti & Hornik"]
Status: TypeAlias = Literal[
    "holds",
    "holds typically",
    "holds in a limit",
    "holds in a range",
    "not reproduced",
    "misprint",
    "contradicted",
    "our finding",
    "inconclusive",
]

PRIEL_KANTER: Paper = "Priel & Kanter"
LEISCH: Paper = "Leisch, Trapletti & Hornik"

# Wide enough that a hundred checks pass by chance for any seed, not only for a chosen one.
STANDARD_ERRORS = 4
# Three sizes leave room for the next order, but not for a rate of half or twice the expected one.
RATE_TOLERANCE = 0.3
# The papers give no number for "typical". Ours is three draws in four.
TYPICAL_SHARE = 0.75


class Limit(Record):
    """The printed form's measured ``errors`` at several ``sizes`` of a ``variable``.

    We expect them to fall as the size to the power minus ``rate``.
    """

    variable: str
    sizes: tuple[float, ...]
    errors: tuple[float, ...]
    rate: float

    @property
    def measured_rate(self) -> float:
        """Minus the slope of the errors against the sizes, on logarithmic axes."""
        if not all(0 < abs(error) < math.inf for error in self.errors):
            return math.nan
        return -float(np.polyfit(np.log(self.sizes), np.log(np.abs(self.errors)), 1)[0])

    @property
    def shown(self) -> bool:
        """Say whether the error shrinks at the expected rate, neither slower nor faster."""
        return abs(self.measured_rate - self.rate) < RATE_TOLERANCE * self.rate


class Range(Record):
    """The ``printed`` form beside what was ``measured``, with its standard ``error``.

    Both are for the ``regime`` to which we would confine the form.
    """

    regime: str
    printed: float
    measured: float
    error: float = 0.0


class Restated(Record):
    """The ``value`` that another equation, ``where``, predicts, which exposes a misprint."""

    where: str
    value: float


class Claim(Record):
    """One statement of a paper, what it predicts for ``parameters``, and what was measured.

    ``says`` paraphrases the statement with its hedges. ``printed`` is the paper's own prediction,
    and ``None`` for a finding of ours, which may stand ``beside`` a claim. ``corrected`` is our
    prediction where that differs, and ``correction`` is our comment. Values are numbers, or words
    that must be equal. A number agrees with ``measured`` within ``tolerance`` (absolute, fixed
    beforehand) plus four times ``error`` (one standard error).

    With ``draws``, ``printed`` names an outcome, and ``measured`` is the share of so many drawn
    networks that have it. ``limit``, ``inside`` and ``restated`` are evidence in favour of a
    printed form that misses; each counts only if its own numbers agree. ``id`` names the entry,
    ``paper`` and ``where`` locate the statement, ``quantity`` is what was measured, and
    ``notebook`` is where the course treats it.
    """

    id: str
    paper: Paper
    where: str
    says: str
    quantity: str
    parameters: str
    printed: Value | None
    measured: Value
    notebook: str
    tolerance: float = 0.0
    error: float = 0.0
    corrected: Value | None = None
    correction: str = ""
    draws: int | None = None
    limit: Limit | None = None
    inside: Range | None = None
    restated: Restated | None = None
    beside: str | None = None

    def _checked(self) -> dict[str, Any]:
        names = ("printed", "measured", "corrected", "tolerance", "error")
        values = {name: getattr(self, name) for name in names}
        return {name: float(v) for name, v in values.items() if not isinstance(v, str | None)}

    @property
    def predicted(self) -> Value | None:
        """The prediction that we ourselves make."""
        if self.corrected is not None:
            return self.corrected
        return self.printed if self.restated is None else self.restated.value

    @property
    def passed(self) -> bool:
        """Say whether the measurement and all the evidence are as we ourselves predict."""
        if self.draws:
            return float(self.measured) >= TYPICAL_SHARE
        limit, inside = self.limit, self.inside
        return (
            self._agrees(self.predicted)
            and (limit is None or limit.shown)
            and (inside is None or self._near(inside.printed, inside.measured, inside.error))
        )

    @property
    def status(self) -> Status:
        """The verdict on the printed form. A failed check gives none."""
        if not self.passed:
            return "inconclusive"
        if self.printed is None:
            return "our finding"
        if self.draws:
            return "holds typically"
        if self._agrees(self.printed):
            return "holds"
        if self.limit is not None:
            return "holds in a limit"
        if self.inside is not None:
            return "holds in a range"
        if self.restated is not None and self._agrees(self.restated.value):
            return "misprint"
        # Our copies lack the figures, and a caption alone cannot be contradicted.
        return "not reproduced" if re.fullmatch(r"fig\. \d+", self.where) else "contradicted"

    def _agrees(self, prediction: Value | None) -> bool:
        if isinstance(prediction, str | None) or isinstance(self.measured, str):
            return prediction == self.measured
        return self._near(prediction, self.measured, self.error)

    def _near(self, prediction: float, measured: float, error: float) -> bool:
        allowed = self.tolerance + STANDARD_ERRORS * error
        return math.isfinite(allowed) and bool(abs(prediction - measured) <= allowed)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"status": self.status, "passed": self.passed}

    def rows(self) -> list[tuple[str, Any]]:
        return [*super().rows(), ("status", self.status)]


def finding(*, predicted: Value, **fields: Any) -> Claim:
    """Return a statement of our own, on the subject of ``paper`` at ``where``."""
    return Claim(printed=None, corrected=predicted, **fields)


def share(outcomes: list[bool]) -> dict[str, Any]:
    """Return the fields of a claim about drawn networks.

    The error counts two more draws of each kind (Agresti and Coull), so it is never zero.
    """
    draws, hits = len(outcomes), int(sum(outcomes))
    middle = (hits + 2) / (draws + 4)
    error = math.sqrt(middle * (1 - middle) / (draws + 4))
    return {"draws": draws, "measured": hits / draws, "error": error}
