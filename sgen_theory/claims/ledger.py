"""A claim as data, and its status as computed from that data."""

import math
from typing import Any, Literal, TypeAlias

import numpy as np

from ..core.records import Record

Value: TypeAlias = float | str
Paper: TypeAlias = Literal["Priel & Kanter", "Leisch, Trapletti & Hornik"]
Status: TypeAlias = Literal["holds", "holds in a limit", "misprint", "contradicted", "inconclusive"]

PRIEL_KANTER: Paper = "Priel & Kanter"
LEISCH: Paper = "Leisch, Trapletti & Hornik"

# Wide enough that a hundred checks pass by chance for any seed, not only for a chosen one.
STANDARD_ERRORS = 4
RATE_TOLERANCE = 0.3


class Limit(Record):
    """The printed form's error at several sizes, which should shrink like ``size ** -rate``."""

    variable: str
    sizes: tuple[float, ...]
    errors: tuple[float, ...]
    rate: float

    @property
    def measured_rate(self) -> float:
        """Minus the slope of the errors against the sizes, on logarithmic axes."""
        return -float(np.polyfit(np.log(self.sizes), np.log(np.abs(self.errors)), 1)[0])

    @property
    def shown(self) -> bool:
        """Say whether the error shrinks at least at the stated rate."""
        return self.measured_rate >= self.rate * (1 - RATE_TOLERANCE)


class Claim(Record):
    """What a paper says, what we predict, and what was measured.

    ``printed`` is the prediction as the paper prints it, for ``parameters``; ``corrected`` is ours
    where that differs, and ``correction`` says it in words. Values are numbers, or words that must
    be equal. A number agrees with ``measured`` within ``tolerance`` (absolute, fixed beforehand)
    plus four times ``error`` (one standard error). ``slip`` marks a correction that is only a
    matter of typesetting; ``limit`` is evidence that the printed form is right asymptotically.
    """

    id: str
    paper: Paper
    where: str
    says: str
    quantity: str
    parameters: str
    printed: Value
    measured: Value
    notebook: str
    tolerance: float = 0.0
    error: float = 0.0
    corrected: Value | None = None
    correction: str = ""
    slip: bool = False
    limit: Limit | None = None

    def _checked(self) -> dict[str, Any]:
        names = ("printed", "measured", "corrected", "tolerance", "error")
        values = {name: getattr(self, name) for name in names}
        return {name: float(v) for name, v in values.items() if not isinstance(v, str | None)}

    @property
    def predicted(self) -> Value:
        """The prediction that we ourselves make."""
        return self.printed if self.corrected is None else self.corrected

    @property
    def passed(self) -> bool:
        """Say whether our own prediction meets the measurement."""
        return self._agrees(self.predicted)

    @property
    def status(self) -> Status:
        """The verdict on the printed form."""
        if self._agrees(self.printed):
            return "holds"
        if not self.passed:
            return "inconclusive"
        if self.limit is not None and self.limit.shown:
            return "holds in a limit"
        return "misprint" if self.slip else "contradicted"

    def _agrees(self, prediction: Value) -> bool:
        if isinstance(prediction, str) or isinstance(self.measured, str):
            return prediction == self.measured
        allowed = self.tolerance + STANDARD_ERRORS * self.error
        return math.isfinite(allowed) and abs(prediction - self.measured) <= allowed

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"status": self.status, "passed": self.passed}

    def rows(self) -> list[tuple[str, Any]]:
        return [*super().rows(), ("status", self.status)]
