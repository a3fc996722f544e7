"""Numbers, formulas, rows of weights and activations, as a model file holds them."""

import base64
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any

import numpy as np
import sympy

from ...core.arrays import FloatArray
from ...core.errors import SgenError, brief
from ...core.exact import exact, is_float, is_number_text, to_float
from ...core.limits import MAX_FORMULA_PARTS, MAX_NUMBER_LENGTH
from ...model.activations import ACTIVATIONS, Activation, activation
from ...model.formulas.effort import bounded_effort
from ...model.formulas.text import formula, text_of
from ...model.weights import Component, Fourier, Vector, Weights
from .schema import FourierEntry, PackedEntry

# A packed row counts as three parts of a file, and a list as one.
_SHORTEST_PACKED = 4
# Finding an activation's kinks and pieces is as much work as reading so many characters.
_ACTIVATION_SIZE = 250
# What may be assumed of a symbol.
_FACTS = frozenset(sympy.Symbol("x", prime=True).assumptions0) | {"even", "odd", "composite"}


class Reader:
    """Reads one file's terms. A string is a formula only if the file declares ``symbols``."""

    def __init__(self, names: Iterable[str], assumptions: Mapping[str, dict[str, bool]]) -> None:
        self.symbols = {name: _symbol(name, facts) for name, facts in assumptions.items()}
        self.symbols |= {name: sympy.Symbol(name) for name in names if name not in assumptions}
        self._read: dict[tuple[str, str], Any] = {}
        self._characters, self._calls = 0, count()

    def _parsed(self, kind: str, text: str, size: int, parse: Callable[[str], Any]) -> Any:
        """Parse each text once. The limits on size and on effort hold for the file as a whole."""
        if (kind, text) not in self._read:
            self._characters += size
            if self._characters > MAX_FORMULA_PARTS:
                raise SgenError(
                    f"the file has over {MAX_FORMULA_PARTS:,} characters of formulas, "
                    f"with {_ACTIVATION_SIZE} more counted for each activation"
                )
            with bounded_effort(self._characters, self._calls):
                self._read[kind, text] = parse(text)
        return self._read[kind, text]

    def formula(self, text: str) -> sympy.Expr:
        """Return a formula, in the file's own symbols."""
        return self._parsed("formula", text, len(text), partial(formula, symbols=self.symbols))

    def number(self, entry: Any) -> Any:
        """Return a number as it is, for the model to check, and a formula parsed."""
        if not self.symbols or not isinstance(entry, str) or is_number_text(entry):
            return entry
        found = self.formula(entry)
        if unknown := {symbol.name for symbol in found.free_symbols} - self.symbols.keys():
            raise SgenError(f'{brief(min(unknown))} is not among the "parameters"; add it there')
        return found

    def numbers(self, entries: list[Any] | None) -> list[Any] | None:
        """Return a list of what ``number`` returns."""
        return list(map(self.number, entries)) if self.symbols and entries else entries

    def rows(self, entries: list[Any], inputs: int) -> list[Any]:
        """Return rows of weights. Fourier ones get the length ``inputs``."""
        return [self._row(row, inputs) for row in entries]

    def _row(self, row: Any, inputs: int) -> Any:
        if isinstance(row, FourierEntry):
            return self._fourier(row, inputs)
        return unpacked(row) if isinstance(row, PackedEntry) else self.numbers(row)

    def _fourier(self, row: FourierEntry, inputs: int) -> Fourier:
        waves = tuple(Component(*map(self.number, (c.K, c.a, c.phi))) for c in row.fourier)
        return Fourier(inputs, waves, self.number(row.offset))

    def activation(self, text: str) -> Activation:
        """Return an activation from its name or its formula."""
        size = len(text) + _ACTIVATION_SIZE
        return ACTIVATIONS.get(text) or self._parsed("activation", text, size, activation)


def _symbol(name: str, facts: dict[str, bool]) -> sympy.Symbol:
    if facts.keys() <= _FACTS and facts.get("commutative", True):
        with suppress(ValueError):  # sympy's word for a contradiction
            if (symbol := sympy.Symbol(name, **facts)).is_real is not False:
                return symbol
    raise SgenError(f"the assumptions on {brief(name)} are unknown, or fit no real number")


def assumptions_of(symbol: sympy.Symbol) -> dict[str, bool]:
    """Return what is assumed of a symbol: one fact if that implies the rest."""
    facts = {key: value for key, value in symbol.assumptions0.items() if key != "commutative"}
    single = ({key: value} for key, value in facts.items())
    return next((one for one in single if sympy.Symbol(symbol.name, **one) == symbol), facts)


def formula_entry(expression: sympy.Expr) -> str:
    """Return a formula's text, once it is sure that loading can read it."""
    symbols = {symbol.name: symbol for symbol in expression.free_symbols}
    for name, symbol in symbols.items():
        if isinstance(symbol, sympy.Dummy) or not name.isidentifier() or name == "pi":
            raise SgenError(f"a model file cannot name the symbol {brief(symbol)}; call it w1, say")
    with bounded_effort(MAX_FORMULA_PARTS):
        formula(text := text_of(formula(expression)), symbols)
    return text


def number_entry(number: sympy.Expr) -> int | float | str:
    """Return an exact number, or a formula in symbols."""
    if number.free_symbols:
        return formula_entry(number)
    if not number.is_Rational or max(abs(number.p), number.q) >= 10 ** (MAX_NUMBER_LENGTH // 2 - 1):
        shown = "so long a fraction" if number.is_Rational else brief(number)
        raise SgenError(
            f"a model file holds decimals and fractions, so it cannot keep {shown} exactly; "
            "round it first, as with sympy.N(value, 50)"
        )
    if number.is_Integer and abs(number) < 2**53:
        return int(number)
    return to_float(number) if is_float(number) else str(number)


def value_entry(value: sympy.Expr | None) -> int | float | str | None:
    """Return a parameter's value, which may be irrational, or ``None`` for a free one."""
    if value is None:
        return None
    return number_entry(value) if value.is_Rational else formula_entry(exact(value, "a value"))


def numbers_entry(entries: Vector) -> list[Any]:
    """Return exact numbers."""
    written = entries.values.tolist()
    for index, number in entries.overrides:
        written[index] = number_entry(number)
    return list(written)


def packed_entry(values: FloatArray) -> dict[str, str]:
    """Return floats as their bytes, with the last axis running fastest."""
    return {"float64": base64.b64encode(values.astype("<f8").tobytes()).decode()}


def unpacked(entry: PackedEntry) -> FloatArray:
    """Return packed floats as one sequence."""
    try:
        return np.frombuffer(base64.b64decode(entry.float64, validate=True), "<f8").astype(float)
    except ValueError:
        raise SgenError(f"{brief(entry.float64)} is not base64 of float64 numbers") from None


def row_entry(row: Weights, packed: bool = False) -> Any:
    """Return one unit's weights. Floats are ``packed`` as their bytes, in half the room."""
    if packed and isinstance(row, Vector) and not row.overrides and row.size >= _SHORTEST_PACKED:
        return packed_entry(row.values)
    if isinstance(row, Vector):
        return numbers_entry(row)
    waves = [{name: number_entry(v) for name, v in c.fields().items()} for c in row.components]
    return {"fourier": waves, "offset": number_entry(row.offset)}


def activation_entry(each: Activation) -> str:
    """Return an activation's name if it is built in, and otherwise its formula."""
    if each == ACTIVATIONS.get(each.name):
        return each.name
    if activation(text := formula_entry(each.formula)) != each:
        raise SgenError(
            f"a model file holds built-in activations and formulas, but {each} has a name or "
            f"properties of its own; give it as {text!r}"
        )
    return text
