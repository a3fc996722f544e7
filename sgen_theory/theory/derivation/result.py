"""A derivation, its steps and its crossings, as text, as HTML and as LaTeX."""

import textwrap
from collections.abc import Iterator
from html import escape
from typing import Any, Literal

import sympy

from ...core import display, latex
from ...core.records import Record

Kind = Literal["hopf", "flip", "fold", "transcritical", "pitchfork"]

_WIDTH = 100


class Step(Record):
    """One step of a derivation. Its ``words`` are plain text.

    Attributes:
        heading: The section that it belongs to.
        parts: The words, as pieces of text and the formulas between them.
        equation: What they lead to.
    """

    heading: str
    parts: tuple[Any, ...]
    equation: sympy.Eq

    @property
    def words(self) -> str:
        """The words as plain text."""
        return "".join(map(plain_text, self.parts))

    def __iter__(self) -> Iterator[Any]:
        return iter((self.words, self.equation))

    def rows(self) -> list[tuple[str, Any]]:
        return [("words", self.words), ("equation", self.equation)]

    def to_dict(self) -> dict[str, Any]:
        return {"heading": self.heading, "words": self.words, "equation": str(self.equation)}

    def __repr__(self) -> str:
        return f"{textwrap.fill(self.words, _WIDTH)}\n    {plain_text(self.equation)}"

    def _latex(self) -> str:
        return f"{''.join(map(latex.cell, self.parts))}\n{latex.displayed(self.equation)}"

    def _repr_html_(self) -> str:
        words = (display.html_text(p) if isinstance(p, str) else _inline(p) for p in self.parts)
        return f"<p>{''.join(words)}</p><p>$${escape(latex.mathematics(self.equation))}$$</p>"


class Crossing(Record):
    """One way in which a fixed point loses stability.

    ``critical`` and the results after it are formulas in the other parameters, or ``None`` without
    a closed form.

    Attributes:
        kind: ``"hopf"`` (Neimark-Sacker), ``"flip"``, ``"fold"``, ``"transcritical"`` or
            ``"pitchfork"``.
        fixed_point: The level, as a formula in all parameters.
        condition: An equation in the parameters. It has the level or the frequency too where they
            cannot be eliminated.
        critical: The parameter's value at the crossing.
        frequency: The multiplier's angle, in radians per step.
        lyapunov_coefficient: The real part of ``cubic`` at a ``"hopf"`` point.
        value: The level at the crossing.
        cubic: c in ``z -> lambda z (1 + c |z|^2)``.
        growth: The rate of log|lambda| with the parameter. If it is positive, the point is stable
            below the critical value.
        criticality: ``"supercritical"``, ``"subcritical"`` or ``"degenerate"``, where the sign is
            known.
        amplitude_law: The squared amplitude of x near the crossing.
        requires: A condition on the other parameters, under which this is a crossing.
        equations: What defines the level, the frequency and the parameter together.
        remark: Any limit of the result.
    """

    kind: Kind
    fixed_point: sympy.Expr
    condition: sympy.Eq
    critical: sympy.Expr | None = None
    frequency: sympy.Expr | None = None
    lyapunov_coefficient: sympy.Expr | None = None
    value: sympy.Expr | None = None
    cubic: sympy.Expr | None = None
    growth: sympy.Expr | None = None
    criticality: str | None = None
    amplitude_law: sympy.Eq | None = None
    requires: sympy.Basic = sympy.true
    equations: tuple[sympy.Eq, ...] = ()
    remark: str | None = None

    def rows(self) -> list[tuple[str, Any]]:
        return [row for row in super().rows() if row[1] is not sympy.true and row[1] != ()]


class Derivation(Record):
    """The way from a model to the points at which it loses stability.

    Attributes:
        parameter: The symbol that varies.
        steps: Words and equations, in order.
        crossings: One for each way in which a fixed point can lose stability.
        symbols: Every symbol with its meaning.
        complete: Whether no other crossing exists for general values of the other parameters. If
            not, the steps say what is left open.
    """

    parameter: sympy.Symbol | None
    steps: tuple[Step, ...]
    crossings: tuple[Crossing, ...]
    symbols: tuple[tuple[sympy.Symbol, str], ...]
    complete: bool

    def _headed(self) -> Iterator[tuple[str, Step]]:
        """Yield each step, with its heading if that is new."""
        for before, step in zip((None, *self.steps), self.steps, strict=False):
            yield ("" if before and before.heading == step.heading else step.heading), step

    def __repr__(self) -> str:
        lines = []
        for heading, step in self._headed():
            lines += [f"\n{heading}\n{'-' * len(heading)}"] * bool(heading) + [repr(step)]
        return "\n".join([*lines, "\nSymbols\n-------", display.text_table(self.symbols)]).strip()

    def _repr_html_(self) -> str:
        parts = [
            f"<h4>{display.html_text(heading)}</h4>" * bool(heading) + step._repr_html_()
            for heading, step in self._headed()
        ]
        return "".join([*parts, "<h4>Symbols</h4>", display.html_table(self.symbols)])

    def _latex(self) -> str:
        lines = []
        for heading, step in self._headed():
            lines += [rf"\subsection*{{{latex.escaped(heading)}}}"] * bool(heading) + [
                step._latex()
            ]
        meanings = (f"{latex.cell(name)}: {latex.escaped(text)}.\n" for name, text in self.symbols)
        return "\n".join([*lines, r"\subsection*{Symbols}", *meanings]).strip()


def plain_text(part: Any) -> str:
    """Return words, a formula or an equation as one line."""
    if isinstance(part, sympy.Eq):
        return f"{part.lhs} = {part.rhs}"
    return str(part)


def _inline(formula: sympy.Basic) -> str:
    return f"${escape(latex.mathematics(formula))}$"
