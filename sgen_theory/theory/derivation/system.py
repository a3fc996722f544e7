"""A model as a formula in a few weighted sums of the past, with that formula's derivatives."""

from functools import cached_property
from itertools import zip_longest
from typing import Any

import numpy as np
import sympy

from ...model.activations import SWITCHES, Activation, u
from ...model.arithmetic import Signal, entrywise
from ...model.formulas.algebra import replaced
from ...model.formulas.graphs import lag_symbols
from ...model.network import Model
from ...model.weights import Fourier, Weights
from ..arithmetic.algebra import Algebra, Values, size
from ..arithmetic.ratios import TooLarge
from ..arithmetic.weights import weight_sum
from ..bifurcations.parameter import is_gain, varied
from ..characteristic import Formulas, unit_slopes
from .page import Page

# Beyond these a reader gains nothing from seeing the formula written out.
_MOST_WEIGHTS, _MOST_SUMS, _MOST_PARTS, _MOST_NODES = 64, 12, 600, 200


def freed(model: Model, parameter: Any) -> tuple[Model, sympy.Symbol | None]:
    """Return a model in which the parameter to vary is a symbol, and that symbol."""
    names = model.parameters
    if parameter is None and not names:
        return model, None
    unset = [name for name, value in names.items() if value is None]
    if parameter is None and len(unset) == 1 and "gain" not in names:
        (parameter,) = unset
    if is_gain(model, name := varied(model, parameter)):
        written = model.with_symbols.gain
        if not written.is_Symbol:
            return model.with_parameters(gain=None), sympy.Symbol("gain")
        name = written.name
    model = model.with_parameters(**{name: None})
    found = [symbol for symbol in model.free_symbols if symbol.name == name]
    return model, found[0] if found else sympy.Symbol(name)


class _Unevaluated(Formulas):
    """Sympy's arithmetic on a whole head, which stops when that grows too long."""

    def apply(self, activation: Activation, x: Signal) -> Signal:
        if max(map(size, x.flat)) > _MOST_PARTS:
            raise TooLarge
        return entrywise(lambda at: replaced(activation.formula, {u: at}), x)


class System:
    """``x = head(sums)``. Each of the ``sums`` is Fourier weights, or a weight for some lags."""

    def __init__(self, model: Model, page: Page, algebra: Algebra) -> None:
        self.model, self.algebra = model, algebra
        self.level = page.level
        self.sums: dict[sympy.Symbol, Fourier | dict[int, sympy.Expr]] = {}
        if model.formula is None:
            self.head = self._network(page)
        else:
            known = {k: v for k, v in model.parameters.items() if v is not None}
            values = {s: known[s.name] for s in model.formula.free_symbols if s.name in known}
            for symbol, lag in lag_symbols(model.formula).items():
                # A path is not held to a lag's assumptions, so nothing here may simplify with them.
                values[symbol] = plain = sympy.Symbol(symbol.name, real=symbol.is_real)
                self.sums[plain] = {lag: sympy.S.One}
                page.meanings[plain] = page.meanings.pop(page.lag(lag))
            self.head = replaced(model.formula, values)
        if len(self.sums) > _MOST_SUMS or size(self.head) > _MOST_PARTS:
            raise TooLarge
        self._derivatives: dict[tuple[sympy.Symbol, ...], sympy.Expr] = {(): self.head}

    def _network(self, page: Page) -> sympy.Expr:
        graph = self.model.graph
        rows = graph.bank.rows
        count = sum(
            _count(row) for part in graph.matrices for row in part.rows[: _MOST_WEIGHTS + 1]
        )
        if count > _MOST_WEIGHTS or len(rows) > _MOST_SUMS or len(graph.nodes) > _MOST_NODES:
            raise TooLarge
        for index, row in enumerate(rows, start=1):
            symbol = page.name(f"y_{index}" if rows[1:] else "y", "a weighted sum of past values")
            self.sums[symbol] = row if isinstance(row, Fourier) else by_lag(row)
        named = {name: np.array([[value]]) for name, value in graph.parameters.items()}
        return graph.forward(_Unevaluated(), np.array([list(self.sums)]).T, named)[-1].item()

    @property
    def smooth(self) -> bool:
        """Whether the head has no kinks."""
        return not self.head.has(*SWITCHES)

    def linearise(self, level: sympy.Expr) -> None:
        """Take a kinked head's slopes from the graph, which knows them only at this ``level``."""
        slopes = [self.model.gain * slope for slope in unit_slopes(self.model, level)]
        for symbol, slope in zip_longest(self.sums, slopes, fillvalue=sympy.S.One):  # a shortcut's
            self._derivatives[symbol,] = slope

    @property
    def waves(self) -> bool:
        """Whether some weights are Fourier weights."""
        return any(isinstance(row, Fourier) for row in self.sums.values())

    @cached_property
    def totals(self) -> dict[sympy.Symbol, sympy.Expr]:
        """The sum of each row of weights."""
        return {
            symbol: weight_sum(row) if isinstance(row, Fourier) else sympy.Add(*row.values())
            for symbol, row in self.sums.items()
        }

    @cached_property
    def excess(self) -> sympy.Expr:
        """g(x, ..., x) - x, in the symbol ``level``."""
        return self.derivative() - self.level

    def derivative(self, *by: sympy.Symbol) -> sympy.Expr:
        """Return a derivative of the head by some sums, where all lags are at ``level``."""
        at_rest = {symbol: total * self.level for symbol, total in self.totals.items()}
        return replaced(self._unevaluated(by), at_rest)

    def _unevaluated(self, by: tuple[sympy.Symbol, ...]) -> sympy.Expr:
        if by not in self._derivatives:
            self._derivatives[by] = self.algebra.derivative(self._unevaluated(by[:-1]), by[-1])
        return self._derivatives[by]

    def slopes(self, values: Values) -> dict[int, sympy.Expr]:
        """Return g's derivatives by the lags, ascending, without those that are zero."""
        found: dict[int, sympy.Expr] = {}
        for symbol, row in self.sums.items():
            factor = self.algebra.tidy(self.derivative(symbol), values)
            for lag, weight in (by_lag(row) if isinstance(row, Fourier) else row).items():
                found[lag] = found.get(lag, 0) + factor * weight
        tidied = {lag: self.algebra.tidy(found[lag], values) for lag in sorted(found)}
        return {lag: slope for lag, slope in tidied.items() if slope != 0}


def by_lag(row: Weights) -> dict[int, sympy.Expr]:
    """Return the weights that are not zero."""
    return {lag: weight for lag, weight in enumerate(row.exact, start=1) if weight != 0}


def _count(row: Weights) -> int:
    if isinstance(row, Fourier):
        return 1 + 2 * len(row.components)
    return row.size if row.free_symbols or row.size > 5_000 else int(np.count_nonzero(row.values))
