"""A formula whose terms in one lag are taken whole, as activations.

The parts of x/(1 + x^10) are unbounded, so no rule applies to them. The whole has asymptotes.
"""

from contextlib import suppress

import sympy

from ...core.errors import SgenError
from ...model.activations import activation
from ...model.expression import Expression
from ...model.formulas.algebra import rebuilt
from ...model.formulas.effort import bounded_effort
from ...model.formulas.graphs import Translation, graph_of
from ...model.network import Model

# Each term costs four limits in sympy, and a longer formula would take many seconds.
_MOST_OPERATIONS = 100


class _WholeTerms(Translation):
    def _translated(self, formula: sympy.Expr) -> Expression:
        factor, rest = formula.as_independent(*formula.free_symbols, as_Add=False)
        if len(rest.free_symbols) == 1 and not (rest.is_Add or rest.is_polynomial()):
            with suppress(SgenError):  # not every formula is an activation
                if (whole := activation(rest)).slopes:
                    return self.of(factor) * self.of(*rest.free_symbols).through(whole)
        return super()._translated(formula)


def with_whole_terms(model: Model) -> Model | None:
    """Return the same g in that form; ``None`` unless the model is a short formula."""
    if model.formula is None or sympy.count_ops(model.formula) > _MOST_OPERATIONS:
        return None
    with suppress(SgenError):  # a parameter's value may cancel all lags, or divide by zero
        with bounded_effort():
            formula = rebuilt(model.formula, model.parameters)
        return Model(graph_of(formula, {}, translation=_WholeTerms))
    return None
