"""One unit's weights, kept exact: a list of numbers, or a sum of Fourier components."""

import decimal
import math
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import sympy

from ..core import display
from ..core.arrays import FloatArray, float_series, read_only, whole_number
from ..core.errors import SgenError, brief
from ..core.exact import Number, exact, expression, is_float, to_float
from ..core.limits import MAX_LAGS
from ..core.records import Record


class _FloatSequence:
    """Lets exact weights be read like the array of their ``values``."""

    def __len__(self: Any) -> int:
        return self.size

    def __iter__(self: Any) -> Iterator[float]:
        return iter(self.values.tolist())

    def __getitem__(self: Any, index: Any) -> Any:
        return self.values[index]

    def __array__(self: Any, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.values, dtype=dtype, copy=copy)


class Vector(Record, _FloatSequence):
    """Exact numbers.

    Attributes:
        values: Floats, each of which stands for the decimal that it prints as. An entry with
            symbols has NaN.
        overrides: (index, sympy expression) pairs for the entries that are no such decimal.
    """

    values: FloatArray
    overrides: tuple[tuple[int, sympy.Expr], ...] = ()

    @cached_property
    def exact(self) -> tuple[sympy.Expr, ...]:
        """The entries as sympy numbers. Slow for long vectors: prefer ``fractions``."""
        special = dict(self.overrides)
        decimals = enumerate(self.values.tolist())
        return tuple(special[j] if j in special else sympy.Rational(repr(v)) for j, v in decimals)

    @cached_property
    def fractions(self) -> tuple[Fraction, ...] | None:
        """The entries as fractions, or ``None`` if one is irrational."""
        entries = [Fraction(repr(value)) for value in self.values.tolist()]
        for index, number in self.overrides:
            if not number.is_Rational:
                return None
            entries[index] = Fraction(int(number.p), int(number.q))
        return tuple(entries)

    @cached_property
    def total(self) -> sympy.Expr:
        """The exact sum of the entries."""
        values = self.values
        if self.overrides:
            values = np.delete(values, [index for index, _ in self.overrides])
        # 700 digits span all of float64, so that no term is rounded.
        with decimal.localcontext(decimal.Context(prec=700)) as context:
            total = sum(map(context.create_decimal, map(repr, values[values != 0].tolist())))
        return sympy.Add(sympy.Rational(*total.as_integer_ratio()), *(n for _, n in self.overrides))

    @cached_property
    def free_symbols(self) -> frozenset[sympy.Symbol]:
        """The symbols among the entries."""
        return frozenset().union(*(entry.free_symbols for _, entry in self.overrides))

    @property
    def size(self) -> int:
        """The number of entries."""
        return len(self.values)

    def __repr__(self) -> str:
        return display.text(self.exact if self.free_symbols else self.values)


def vector(entries: Any, name: str, *, symbols: bool = False) -> Vector:
    """Return a non-empty sequence of parameters as a ``Vector``."""
    if isinstance(entries, Vector):
        return entries
    if isinstance(entries, Fourier):
        return vector(entries.exact, name, symbols=symbols)
    if hasattr(entries, "__array__") and not isinstance(entries, sympy.MatrixBase):
        entries = np.asarray(entries)
        if entries.ndim != 1:
            raise SgenError(f"{name} must be one sequence of numbers, not shape {entries.shape}")
    if isinstance(entries, str | bytes | Mapping | Set) or not hasattr(entries, "__len__"):
        raise SgenError(f"{name} must be a sequence of numbers, not {brief(entries)}")
    if len(entries) == 0:
        raise SgenError(f"{name} is empty; give at least one number")
    whole_number(len(entries), f"the length of {name}", maximum=MAX_LAGS)
    if isinstance(entries, np.ndarray) and entries.dtype == np.float64:
        return Vector(float_series(entries, name))
    values, overrides = [], []
    for index, entry in enumerate(entries):
        if not (isinstance(entry, float) or (type(entry) is int and abs(entry) < 2**53)):
            number = exact(entry, f"{name}[{index}]", symbols=symbols)
            entry = 0.0 if number.free_symbols else to_float(number)
            if not is_float(number):
                overrides.append((index, number))
        values.append(entry)
    floats = float_series(values, name)
    floats[[index for index, number in overrides if number.free_symbols]] = math.nan
    return Vector(floats, tuple(overrides))


class Component(Record):
    """One term ``a cos(2 pi K j/N - pi phi)`` of Fourier weights.

    Attributes:
        K: The wave number.
        a: The amplitude.
        phi: The phase in units of pi.
    """

    K: sympy.Expr
    a: sympy.Expr
    phi: sympy.Expr

    def _checked(self) -> dict[str, Any]:
        return {name: exact(getattr(self, name), name, symbols=True) for name in ("K", "a", "phi")}


def is_whole(wave_number: sympy.Expr) -> bool:
    """Say whether K is a whole number; a symbol is, as in the paper, unless declared otherwise."""
    return bool(
        wave_number.is_integer or (wave_number.is_Symbol and wave_number.is_integer is None)
    )


class Fourier(Record, _FloatSequence):
    """Weights ``W_j = offset + sum a cos(2 pi K j/N - pi phi)`` for j = 1..N. See ``fourier``.

    Attributes:
        N: The number of lags.
        components: The terms of the sum.
        offset: The constant part of every weight.
    """

    N: sympy.Expr
    components: tuple[Component, ...]
    offset: sympy.Expr

    def _checked(self) -> dict[str, Any]:
        size = exact(self.N, "N", symbols=True)
        if not size.free_symbols:
            whole_number(size, "N", maximum=MAX_LAGS)
        offset = exact(self.offset, "offset", symbols=True)
        return {"N": size, "components": tuple(self.components), "offset": offset}

    def term(self, j: sympy.Expr | int) -> sympy.Expr:
        """Return W_j as a formula.

        Args:
            j: A lag, or a symbol.

        Examples:
            >>> fourier(4, 1).term(sympy.Symbol("j"))
            cos(pi*j/2)
        """
        j = expression(j, "j")
        waves = (
            c.a * sympy.cos(2 * sympy.pi * c.K * j / self.N - sympy.pi * c.phi)
            for c in self.components
        )
        return sympy.Add(self.offset, *waves)

    @cached_property
    def free_symbols(self) -> frozenset[sympy.Symbol]:
        """The symbols among the parameters."""
        parameters = [self.N, self.offset, *(p for c in self.components for p in (c.K, c.a, c.phi))]
        return frozenset().union(*(p.free_symbols for p in parameters))

    @property
    def size(self) -> int:
        """N as an int."""
        return int(exact(self.N, "N"))

    @cached_property
    def exact(self) -> tuple[sympy.Expr, ...]:
        """The weights as sympy expressions."""
        return tuple(self.term(j) for j in range(1, self.size + 1))

    @cached_property
    def values(self) -> FloatArray:
        """The weights in float64."""
        size, lag = self.size, np.arange(1, self.size + 1)
        total = np.full(size, to_float(exact(self.offset, "offset")))
        for c in self.components:
            wave_number = exact(c.K, "K") % size
            whole = int(wave_number)
            # Whole turns are removed in integers, so that large N costs no accuracy.
            turns = (whole * lag % size + to_float(wave_number - whole) * lag) / size
            turns -= to_float(exact(c.phi, "phi") % 2) / 2
            total += to_float(exact(c.a, "a")) * np.cos(2 * math.pi * (turns - np.round(turns)))
        return read_only(total)

    def __add__(self, other: Any) -> "Fourier":
        if isinstance(other, int) and other == 0:  # the start of sum()
            return self
        if not isinstance(other, Fourier):
            raise SgenError(f"only Fourier weights add to Fourier weights, not {brief(other)}")
        if other.N != self.N:
            raise SgenError(f"Fourier weights of N = {self.N} and {other.N} do not add; use one N")
        return Fourier(self.N, self.components + other.components, self.offset + other.offset)

    __radd__ = __add__

    def __repr__(self) -> str:
        return f"Fourier(W_j = {self.term(sympy.Symbol('j'))}, j = 1..{self.N})"

    def _repr_html_(self) -> None:
        return None

    def _repr_latex_(self) -> str:
        term = sympy.latex(self.term(sympy.Symbol("j")))
        return rf"$W_j = {term},\quad j = 1,\dots,{sympy.latex(self.N)}$"


Weights: TypeAlias = Vector | Fourier


def _length(row: Weights) -> sympy.Expr:
    return row.N if isinstance(row, Fourier) else sympy.Integer(row.size)


@dataclass(frozen=True)
class Matrix:
    """Exact rows of one length."""

    rows: tuple[Weights, ...]

    @property
    def inputs(self) -> sympy.Expr:
        """The length of a row, which may be a symbol."""
        return _length(self.rows[0])

    @cached_property
    def values(self) -> FloatArray:
        """The weights in float64."""
        return read_only(np.array([row.values for row in self.rows]))

    def __reduce__(self) -> tuple[Any, ...]:
        return Matrix, (self.rows,)


def matrix(rows: Any, name: str) -> Matrix:
    """Return a non-empty list of rows, each a sequence or ``fourier(...)``, as a ``Matrix``."""
    if isinstance(rows, Matrix):
        return rows
    ordered = hasattr(rows, "__len__") and np.iterable(rows)
    if isinstance(rows, str | bytes | Fourier | Vector | Mapping | Set) or not ordered:
        raise SgenError(f"{name} must be a list with one row for each unit, not {brief(rows)}")
    if len(rows) == 0:
        raise SgenError(f"{name} is empty; a layer needs at least one unit")
    is_table = type(rows) is np.ndarray and rows.ndim == 2 and rows.dtype == np.float64
    if is_table and np.isfinite(rows).all():  # so one row's checks hold for all
        return Matrix((vector(rows[0], f"{name}[0]"), *map(Vector, rows[1:])))
    checked = tuple(
        row if isinstance(row, Fourier) else vector(row, f"{name}[{index}]", symbols=True)
        for index, row in enumerate(rows)
    )
    for index, row in enumerate(checked):
        if _length(row) != _length(checked[0]):
            raise SgenError(
                f"{name}[{index}] has {_length(row)} entries but {name}[0] has "
                f"{_length(checked[0])}; every unit of a layer takes the same inputs"
            )
    return Matrix(checked)


def fourier(N: Number, K: Number, a: Number = 1, phi: Number = 0, offset: Number = 0) -> Fourier:
    """Return the exact weights ``W_j = a cos(2 pi K j/N - pi phi) + offset``, j = 1..N.

    These are Priel & Kanter's eq. 6, 15 and 18. ``+`` sums components (eq. 21). Any parameter may
    be a sympy symbol, for the symbolic functions.

    Args:
        N: The number of lags, up to 1,000,000.
        K: The wave number: the periods in N lags. It need not be whole.
        a: The amplitude.
        phi: The phase in units of pi. A positive one lowers the frequency of oscillation.
        offset: A constant added to every weight: the paper's bias b.

    Examples:
        >>> fourier(4, 1, a="3/2").exact
        (0, -3/2, 0, 3/2)
    """
    return Fourier(N, (Component(K, a, phi),), offset)
