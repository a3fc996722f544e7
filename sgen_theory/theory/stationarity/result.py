"""A verdict on stationarity, with the argument for it."""

from typing import Any, Literal, TypeAlias

from ...core import display
from ...core.records import Plottable, Record
from ..polynomials.roots import Roots

Verdict: TypeAlias = Literal["stationary", "non_stationary", "undecided"]
Interval: TypeAlias = tuple[float, float]


class Hypothesis(Record):
    """One premise of a rule, as it was checked.

    Attributes:
        statement: The premise in words.
        holds: Whether the model meets it.
    """

    statement: str
    holds: bool = True

    def __str__(self) -> str:
        return self.statement if self.holds else f"not met: {self.statement}"


class Stationarity(Plottable):
    """Whether the law of x[t] tends to one stationary law from every start.

    Numbers are on the network's scale, except ``closed_classes``.

    Attributes:
        verdict: ``"stationary"``, ``"non_stationary"`` or ``"undecided"``.
        rule: The theorem that was applied.
        reason: Its conclusion.
        hypotheses: Its premises.
        integration_order: 0 for a stationary process, k if its k-th difference is stationary, and
            otherwise ``None``.
        differencing: A filter that makes it stationary, also a seasonal one.
        margin: A number that is positive on the stationary side.
        margin_of: What the margin measures.
        drift_function: The function V of the proof, as text.
        drifts: Brackets of the mean step far above and far below the origin.
        growth: A factor per step that escaping paths reach.
        closed_classes: Enclosures, in the data's units, of sets that bounded noise cannot leave.
        roots: Where the roots of the linear part lie.
    """

    verdict: Verdict
    rule: str
    reason: str
    hypotheses: tuple[Hypothesis, ...] = ()
    integration_order: int | None = None
    differencing: str | None = None
    margin: float | None = None
    margin_of: str | None = None
    drift_function: str | None = None
    drifts: tuple[Interval, Interval] | None = None
    growth: float | None = None
    closed_classes: tuple[tuple[Interval, ...], ...] | None = None
    roots: Roots | None = None

    def _checked(self) -> dict[str, Any]:
        return {"integration_order": 0} if self.verdict == "stationary" else {}

    def given(self, *premises: str | Hypothesis) -> "Stationarity":
        """Return the verdict with further premises, put first.

        Args:
            *premises: Statements that hold, or checked hypotheses.

        Examples:
            >>> Stationarity("undecided", "none", "No rule applies.").given("g is odd").hypotheses
            (Hypothesis(statement=g is odd, holds=True),)
        """
        added = (Hypothesis(p) if isinstance(p, str) else p for p in premises)
        return self.replace(hypotheses=(*added, *self.hypotheses))

    def rows(self) -> list[tuple[str, Any]]:
        margin = None if self.margin is None else f"{self.margin:.4g} ({self.margin_of})"
        rows = [
            ("verdict", self.verdict.replace("_", "-")),
            ("rule", self.rule),
            *((f"premise {i}", str(h)) for i, h in enumerate(self.hypotheses, 1)),
            ("so", self.reason),
            ("drift function", self.drift_function),
            ("margin", margin),
            ("order of integration", self.integration_order or None),
            ("stationary after", self.differencing),
        ]
        for index, parts in enumerate(self.closed_classes or (), 1):
            rows.append((f"closed class {index}", " and ".join(map(span, parts))))
        return [(label, value) for label, value in rows if value is not None]

    def __repr__(self) -> str:
        return display.text_table(self.rows())


def span(interval: Interval) -> str:
    """Return a bracket as text, or one number if its ends print alike."""
    low, high = (f"{end + 0.0:.4g}" for end in interval)
    return low if low == high else f"[{low}, {high}]"
