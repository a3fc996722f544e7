"""How a model depends on its named parameters."""

import operator
from collections.abc import Collection, Mapping
from functools import cached_property, reduce
from typing import Any

import numpy as np
import sympy

from ..core.errors import SgenError, brief
from ..core.exact import exact
from ..core.records import Record
from .expression import Expression, filters
from .formulas.algebra import rebuilt
from .formulas.effort import bounded_effort
from .formulas.graphs import Translation, graph_of, lag_symbols
from .formulas.text import require_distinct_names
from .graph import Graph
from .layers import Layer, RadialLayer
from .nodes import Constant, Filters, Linear, Node, Parameter
from .weights import Component, Fourier, Matrix, Vector, Weights, fourier, vector

Values = Mapping[str, sympy.Expr]
# This share of a range lies between its end and the first value that is checked.
_JUST_INSIDE = sympy.Rational(1, 10**12)


class Family(Record):
    """A model as it was written, with symbols, and the ``values`` that some of them have.

    ``definition`` is a delay map's formula, a stack of layers or a graph. The model's own fields
    hold the same with the values put in, so that a method which varies nothing sees only numbers.
    """

    definition: Any
    gain: sympy.Expr = sympy.S.One
    shortcut: Vector | None = None
    values: tuple[tuple[str, sympy.Expr], ...] = ()

    def _checked(self) -> dict[str, Any]:
        for name, value in self.values:
            if name in self.symbols:
                require_assumptions(self.symbols[name], value)
        return {}

    @property
    def formula(self) -> sympy.Expr | None:
        """A delay map's formula, in x1, x2, ... and its parameters."""
        return self.definition if isinstance(self.definition, sympy.Expr) else None

    @cached_property
    def symbols(self) -> dict[str, sympy.Symbol]:
        """The symbols that stand for parameters, by name."""
        if self.formula is not None:
            found = self.formula.free_symbols - lag_symbols(self.formula).keys()
        else:
            found = _symbols((self.definition, self.gain, self.shortcut))
        return {symbol.name: symbol for symbol in sorted(found, key=str)}

    @cached_property
    def parameters(self) -> dict[str, sympy.Expr]:
        """Each parameter's value, or its symbol if it has none. A network's gain is one of them."""
        known = dict(self.values)
        found = {name: known.get(name, symbol) for name, symbol in self.symbols.items()}
        if self.formula is not None:
            return found
        written = {"gain": self.gain} | self._leaves
        return {name: _substituted(value, known) for name, value in written.items()} | found

    @property
    def _leaves(self) -> dict[str, sympy.Expr]:
        return self.definition.parameters if isinstance(self.definition, Graph) else {}

    def require_clear_names(self) -> None:
        """Refuse a network's symbols if a name could mean two things."""
        require_distinct_names(found := _symbols((self.definition, self.gain, self.shortcut)))
        for symbol in lag_symbols(sympy.Tuple(*found)):
            raise SgenError(f"{symbol} is the name of a lag; call the parameter something else")
        for name in self._leaves.keys() & self.symbols:
            if self._leaves[name] != self.symbols[name]:
                raise SgenError(f"both a parameter and a symbol are named {name}; rename one")
        own = self.symbols.get("gain")
        if own is not None and (
            own != self.gain or own in _symbols((self.definition, self.shortcut))
        ):
            raise SgenError("only the gain itself may be named gain; rename the other symbol")

    def at(self, changes: Mapping[str, sympy.Expr | None]) -> "Family":
        """Return the family with other values; ``None`` makes a parameter a symbol again."""
        family, values = self, dict(self.values) | dict(changes)
        if self.formula is None and "gain" in values:
            gain = values.pop("gain")
            if gain is not None or self.gain != self.symbols.get("gain"):
                family = self.replace(gain=sympy.Symbol("gain") if gain is None else gain)
        # A leaf that was written with a number holds its value itself.
        if own := {k: values.pop(k) for k in changes if k in self._leaves.keys() - self.symbols}:
            leaves = {k: Parameter(k, sympy.Symbol(k) if v is None else v) for k, v in own.items()}
            nodes = (
                leaves.get(node.name, node) if isinstance(node, Parameter) else node
                for node in self.definition.nodes
            )
            family = family.replace(definition=self.definition.replace(nodes=tuple(nodes)))
        kept = ((k, v) for k, v in values.items() if v is not None and k in family.symbols)
        return family.replace(values=tuple(sorted(kept, key=operator.itemgetter(0))))

    def model_fields(self) -> dict[str, Any]:
        """Return the fields of the model at these values."""
        if self.formula is not None:
            # In a whole graph, "gain" is the factor on the filters, which a formula leaves at 1.
            leaves = {k: Parameter(k + "_" * (k == "gain"), v) for k, v in self.parameters.items()}
            return {"layers": graph_of(self.formula, leaves), "family": self}
        known = dict(self.values)
        written = {"layers": self.definition, "gain": self.gain, "shortcut": self.shortcut}
        fields = {name: _substituted(part, known) for name, part in written.items()}
        return fields | {"family": self if known.keys() & self.symbols.keys() else None}

    def graph(self, written: Graph, varied: Collection[str]) -> Graph:
        """Return the graph of g in which every parameter is a leaf, and all weights are numbers.

        ``written`` is the graph with symbols among its weights. Parameters that are not
        ``varied`` enter exponents as numbers.
        """
        leaves = {name: Parameter(name, value) for name, value in self.parameters.items()}
        if self.formula is not None:
            return graph_of(self.formula, leaves, varied)
        fixed = {name: value for name, value in self.parameters.items() if name not in varied}
        formulas = Translation({name: Expression(1, leaf) for name, leaf in leaves.items()}, fixed)
        parts: list[Expression] = []
        for node, sources, units in zip(
            written.nodes, written.operands, written.sizes, strict=True
        ):
            operands = [parts[source] for source in sources]
            if isinstance(node, Parameter):
                derived = node.value.free_symbols
                parts.append(formulas.of(node.value if derived else sympy.Symbol(node.name)))
            elif not _symbols(node):
                parts.append(Expression(units, node, *operands))
            elif isinstance(node, Constant):
                parts.append(_joined([formulas.of(entry) for entry in node.values.exact]))
            else:
                assert isinstance(node, Filters | Linear)
                parts.append(_weighted_sums(node.weights, formulas, *operands))
        return parts[-1].graph()


def _broken(symbol: sympy.Symbol, value: sympy.Expr) -> list[str]:
    facts = symbol.assumptions0
    return [fact for fact in facts if getattr(value, f"is_{fact}") not in (facts[fact], None)]


def require_range(family: Family | None, name: str, first: float, last: float) -> None:
    """Refuse a parameter's range if its inside breaks the assumptions. An end may be their edge."""
    if family is not None and name in family.symbols:
        if family.symbols[name].is_integer:
            raise SgenError(f"{name} cannot vary smoothly: its symbol has integer=True; drop that")
        ends = [exact(end, name) for end in (first, last)]
        for end, other in (ends[::-1], ends):
            if _broken(family.symbols[name], inside := end + (other - end) * _JUST_INSIDE):
                require_assumptions(family.symbols[name], end)
                require_assumptions(family.symbols[name], inside)


def require_assumptions(symbol: sympy.Symbol, value: sympy.Expr) -> None:
    """Refuse a value that a symbol's assumptions rule out, since sympy simplifies with them."""
    facts = symbol.assumptions0
    if broken := _broken(symbol, value):
        # Of all that follows from an assumption, name a plain one: positive, not nonnegative.
        fact = min(broken, key=lambda name: (not facts[name], name[:3] in ("ext", "non"), name))
        raise SgenError(
            f"{symbol} cannot be {brief(value)}: its symbol has {fact}={facts[fact]}, which sympy "
            "simplifies with; write the model with a symbol that allows this value"
        )


def _joined(parts: list[Expression]) -> Expression:
    return parts[0].join(*parts[1:]) if parts[1:] else parts[0]


def _weighted_sums(weights: Matrix, formulas: Translation, *inputs: Expression) -> Expression:
    """Return sums with symbolic weights as numeric sums, each times a formula."""

    def summed(rows: list[Weights]) -> Expression:
        return rows @ inputs[0] if inputs else filters(rows)

    units = []
    for row in weights.rows:
        factors, rows = zip(*_separated(row).items(), strict=True)
        terms = summed(list(rows)) * _joined([formulas.of(factor) for factor in factors])
        units.append(np.ones((1, len(rows))) @ terms)
    return _joined(units)


def _separated(row: Weights) -> dict[sympy.Expr, Weights]:
    """Return numeric rows by the formulas that multiply them, so that they add up to a row."""
    if isinstance(row, Vector):
        table: dict[sympy.Expr, list[Any]] = {}
        for index, entry in enumerate(row.exact):
            for term in sympy.Add.make_args(entry):
                number, factor = term.as_independent(*term.free_symbols, as_Add=False)
                table.setdefault(factor, [0] * row.size)[index] += number
        return {factor: vector(entries, "weights") for factor, entries in table.items()}
    if row.N.free_symbols or any(wave.K.free_symbols for wave in row.components):
        raise SgenError("N and K of Fourier weights cannot be varied; write numbers for them")
    pairs = [(row.offset, fourier(row.N, 0))] if row.offset != 0 else []
    for wave in row.components:
        if wave.phi.free_symbols:
            angle = sympy.pi * wave.phi
            pairs.append((wave.a * sympy.cos(angle), fourier(row.N, wave.K)))
            pairs.append((wave.a * sympy.sin(angle), fourier(row.N, wave.K, phi="1/2")))
        else:
            pairs.append((wave.a, fourier(row.N, wave.K, phi=wave.phi)))
    groups = dict.fromkeys(factor for factor, _ in pairs)
    return {key: reduce(operator.add, [w for f, w in pairs if f == key]) for key in groups}


def _symbols(part: Any) -> set[sympy.Symbol]:
    """Return the symbols in any part of a model."""
    if isinstance(part, sympy.Expr | Vector | Fourier | Graph):
        return set(part.free_symbols)
    if isinstance(part, Matrix):
        return _symbols(part.rows)
    if isinstance(part, Layer | Node):
        return _symbols(tuple(part.fields().values()))
    return set().union(*map(_symbols, part)) if isinstance(part, tuple) else set()


def _substituted(part: Any, values: Values) -> Any:
    """Return any part of a model with values in place of its symbols."""
    if isinstance(part, sympy.Expr):
        with bounded_effort():
            return rebuilt(part, values) if part.free_symbols else part
    if isinstance(part, Vector):
        if not part.free_symbols:
            return part
        return vector(
            [_substituted(entry, values) for entry in part.exact], "weights", symbols=True
        )
    if isinstance(part, Matrix):
        return Matrix(_substituted(part.rows, values))
    if isinstance(part, Graph):
        return part.replace(nodes=_substituted(part.nodes, values))
    if isinstance(part, Fourier | Component | Layer | RadialLayer | Node):
        return part.replace(**{k: _substituted(v, values) for k, v in part.fields().items()})
    return tuple(_substituted(item, values) for item in part) if isinstance(part, tuple) else part
