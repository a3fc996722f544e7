"""LaTeX that compiles with amsmath alone, whatever a user's names and texts hold."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import sympy
from sympy.core.function import Application, AppliedUndef
from sympy.printing.latex import LatexPrinter

from . import display

_LOWER = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega"
)
_UPPER = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
_GREEK = {
    unicodedata.lookup(
        f"GREEK {'SMALL' if name.islower() else 'CAPITAL'} LETTER {name.replace('mbda', 'mda')}"
    ): name
    for name in f"{_LOWER} {_UPPER}".split()
}
_NAMED = {*_GREEK.values(), "ell", "varepsilon", "varphi"}
_SPECIAL = {c: "\\" + c for c in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\^{}",
    "~": r"\~{}",
    "$": r"{\char36}",  # \$ needs a font that a small installation lacks
    **{c: f"${c}$" for c in "<>|"},
    **{c: f"{{{c}}}" for c in "[]*"},  # after \\ they would be read as its options
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030c\u0327", "`'^~\"vc", strict=True))
_NAME = re.compile(r"([A-Za-z]+)([0-9]*)((?:_(?:[A-Za-z0-9]+|\{[-+A-Za-z0-9]+\}))*)('*)")
_AVERAGE = re.compile(r"\\langle [A-Za-z]\^[0-9] \\rangle")
# About one line of a page. A longer formula is set so that it can break.
_ONE_LINE = 260


def escaped(text: str) -> str:
    """Return plain text as LaTeX. A character that its base fonts lack is given by its number."""
    return "".join(map(_character, unicodedata.normalize("NFC", text)))


def _character(c: str) -> str:
    base, *marks = list(unicodedata.normalize("NFD", c))
    if c in _SPECIAL or c in _GREEK:
        return _SPECIAL.get(c) or rf"$\{_GREEK[c]}$"
    if c.isascii():
        return c if c.isprintable() else " "
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return rf"\{_ACCENTS[marks[0]]}{{{base}}}"
    return f"(U+{ord(c):04X})"


def name_of(name: str) -> str:
    r"""Return a symbol's name as mathematics.

    >>> print(name_of("beta_1"), name_of("growth_rate"), name_of("50%"))
    \beta_{1} \mathit{growth}_{\mathit{rate}} \text{50\%}
    """
    if _AVERAGE.fullmatch(name):
        return name
    if not (parts := _NAME.fullmatch(_GREEK.get(name[:1], name[:1]) + name[1:])):
        return rf"\text{{{escaped(name)}}}"
    head, number, indices, primes = parts.groups()
    below = ",".join(_word(i.strip("{}")) for i in [number, *indices.split("_")] if i)
    return _word(head) + primes + (f"_{{{below}}}" if below else "")


def _word(word: str) -> str:
    if word == "star":
        return "*"
    if word in _NAMED:
        return "\\" + word
    return rf"\mathit{{{word}}}" if word[1:] and word.isalpha() else word


class _Printer(LatexPrinter):  # type: ignore[misc]
    def _print_Symbol(self, expr: sympy.Symbol, style: str = "plain") -> str:
        name = self._settings["symbol_names"].get(expr) or name_of(expr.name)
        if name.startswith((r"\mathit", r"\text")):
            return rf"\mathinner{{{name}}}"  # spaced, or a times gain would read "again"
        return f"{{{name}}}" if "'" in name else name

    def _print_Mul(self, expr: sympy.Mul) -> str:
        """Hide intricate negative exponents, into which sympy would put numbers, even at poles."""

        def intricate(factor: sympy.Expr) -> bool:
            power = factor.as_base_exp()[1]
            return bool(power.free_symbols and power.is_negative and power.has(Application))

        if any(map(intricate, expr.args)):
            expr = sympy.Mul(*(sympy.UnevaluatedExpr(f) if intricate(f) else f for f in expr.args))
        return str(super()._print_Mul(expr))

    def _print_Function(self, expr: Any, exp: str | None = None) -> str:
        name = expr.func.__name__
        if not isinstance(expr, AppliedUndef) or hasattr(sympy.functions, name):
            return str(super()._print_Function(expr, exp))
        call = rf"{name_of(name)}\left({', '.join(map(self._print, expr.args))}\right)"
        return call if exp is None else f"{call}^{{{exp}}}"


def mathematics(formula: Any, names: dict[sympy.Symbol, str] | None = None) -> str:
    """Return a sympy object for math mode. ``names`` has LaTeX of our own for some symbols."""
    return str(_Printer({"symbol_names": names or {}}).doprint(formula))


def displayed(formula: Any) -> str:
    """Return a sympy object on a line of its own, or on several if it is long."""
    whole = mathematics(formula)
    if len(whole) <= _ONE_LINE:
        return rf"\[ {whole} \]"
    if isinstance(formula, sympy.Eq):
        whole = " = ".join(map(_breakable, formula.args))
    return rf"\begin{{flushleft}}$\displaystyle {whole}$\end{{flushleft}}"


def _breakable(formula: sympy.Expr) -> str:
    r"""Return a formula without \frac or \left round its long parts, in which no line can end."""
    whole = mathematics(formula)
    if len(whole) <= _ONE_LINE / 2:
        return whole
    if formula.is_Add:
        return " + ".join(map(_breakable, formula.as_ordered_terms())).replace("+ -", "-")
    if formula.is_Mul:
        factors = (f"({_breakable(f)})" if f.is_Add else _breakable(f) for f in formula.args)
        return re.sub(r"^-1 \\cdot ", "-", r" \cdot ".join(factors))
    if formula.is_Pow:
        return f"({_breakable(formula.base)})^{{{mathematics(formula.exp)}}}"
    return whole


def cell(value: Any, digits: int | None = None) -> str:
    """Return any value for running text."""
    if isinstance(value, sympy.Basic | sympy.MatrixBase):
        return f"${mathematics(value)}$"
    return escaped(display.text(value, digits))


def labelled(rows: Iterable[tuple[str, Any]], digits: int | None) -> str:
    """Return a result's labelled values as paragraphs, with each formula displayed."""
    lines = []
    for label, value in rows:
        items = value if isinstance(value, tuple) and value else (value,)
        if all(isinstance(item, sympy.Basic) and not item.is_Atom for item in items):
            shown = "\n".join(map(displayed, items))
        elif all(hasattr(item, "rows") and hasattr(item, "to_latex") for item in items):
            shown = "\n\n".join(["", *(item.to_latex() for item in items)])
        else:
            shown = cell(value, digits)
        lines.append(rf"\noindent\textbf{{{escaped(label)}:}} {shown}")
    return "\n\n".join(lines)


def table(rows: Sequence[Sequence[Any]], header: Sequence[str], digits: int | None) -> str:
    """Return rows of values as a ``tabular``."""
    lines = [" & ".join(cell(value, digits) for value in row) + r" \\" for row in [header, *rows]]
    lines[0] = rf"{lines[0]} \hline" if header else ""
    columns = "l" * max([1, *map(len, [header, *rows])])
    return "\n".join([rf"\begin{{tabular}}{{{columns}}}", *lines, r"\end{tabular}"])


def whole_document(body: str) -> str:
    """Return a file that pdflatex compiles."""
    head = [r"\documentclass{article}", r"\usepackage{amsmath}", r"\setlength{\parindent}{0pt}"]
    return "\n".join([*head, r"\begin{document}", body, r"\end{document}", ""])
