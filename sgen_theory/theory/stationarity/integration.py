"""The difference operator, and networks on differences written as networks on levels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy

from ...core.arrays import whole_number
from ...core.errors import SgenError
from ...core.limits import MAX_LAGS, MAX_WEIGHTS
from ...model.graph import Graph
from ...model.layers import Layer, layer
from ...model.network import Model, checked_model
from ...model.nodes import Filters
from ...model.weights import Matrix, matrix

MAX_ORDER = 100

z = sympy.Symbol("z")
t = sympy.Symbol("t", integer=True)
x = sympy.IndexedBase("x")


def difference_terms(
    order: int = 1, seasonal: int = 0, period: int | None = None
) -> dict[int, int]:
    """Return the non-zero coefficients of ``(1 - z)^order (1 - z^period)^seasonal``, by power.

    >>> difference_terms(2), difference_terms(1, 1, 12)
    ({0: 1, 1: -2, 2: 1}, {0: 1, 1: -1, 12: -1, 13: 1})
    """
    order = whole_number(order, "order", 0, MAX_ORDER)
    seasonal = whole_number(seasonal, "seasonal", 0, MAX_ORDER)
    if seasonal and period is None:
        raise SgenError("a seasonal difference needs the season's length; give period")
    season = 1 if period is None else whole_number(period, "period", maximum=MAX_LAGS)
    whole_number(order + seasonal * season, "the longest lag of the difference", 0, MAX_LAGS)
    product = sympy.expand((1 - z) ** order * (1 - z**season) ** seasonal)
    terms = (term.as_coeff_exponent(z) for term in sympy.Add.make_args(product))
    return dict(sorted((int(power), int(coefficient)) for coefficient, power in terms))


def difference(order: int = 1, seasonal: int = 0, period: int | None = None) -> sympy.Expr:
    """Return the difference of x[t] as a formula: Leisch, Trapletti & Hornik's eq. 10-12.

    Args:
        order: The number of ordinary differences, from 0 to 100.
        seasonal: The number of seasonal differences, from 0 to 100.
        period: The season's length, needed for seasonal ones.

    Examples:
        >>> difference(2)
        -2*x[t - 1] + x[t - 2] + x[t]
    """
    terms = difference_terms(order, seasonal, period)
    return sympy.Add(*(coefficient * x[t - lag] for lag, coefficient in terms.items()))


def on_levels(
    model: Model, order: int = 1, seasonal: int = 0, period: int | None = None, **fields: Any
) -> Model:
    """Return the model of x, given that of ``w = D(L) x``, D = (1-z)^order (1-z^period)^seasonal.

    Every filter is convolved with D, and the shortcut polynomial c(z) becomes D(z) c(z). The
    arithmetic is exact, so the unit roots are exact too. (Leisch, Trapletti & Hornik's section 4
    speaks loosely of adding the shortcuts to the hidden weights, which is another function.)

    Args:
        model: The model of the differences, without a transform. Its noise is kept, and its history
            is dropped, since differences do not fix the levels.
        order: The number of ordinary differences, from 0 to 100.
        seasonal: The number of seasonal differences, from 0 to 100.
        period: The season's length, needed for seasonal ones.
        **fields: The new model's ``noise``, ``history``, ``transform``, ``timeline``, ``name`` or
            ``notes``.

    Examples:
        >>> from sgen_theory import perceptron
        >>> levels = on_levels(perceptron([0.1], shortcut=[0.3]))
        >>> levels.shortcut.exact, levels.layers[0].weights[0].exact
        ((13/10, -3/10), (1/10, -1/10))
    """
    model = checked_model(model)
    if model.transform is not None:
        raise SgenError(
            "a transform of the differences has no form on levels; if it is the levels that were "
            "transformed, remove it from the model and pass transform= to on_levels"
        )
    if unknown := sorted(
        set(fields) - {"noise", "history", "transform", "timeline", "name", "notes"}
    ):
        raise SgenError(f"on_levels has no argument {unknown[0]}; check its spelling")
    terms = difference_terms(order, seasonal, period)
    lags = whole_number(model.lags + max(terms), "the number of lags", maximum=MAX_LAGS)
    layers = _on_levels(model, terms, lags) if model.layers else ()
    shortcut = (0,) * model.lags if model.shortcut is None else model.shortcut.exact
    product = _convolve((1, *(-c for c in shortcut)), terms)
    kept = {"history": None, "timeline": None} | fields
    return model.replace(layers=layers, shortcut=[-c for c in product[1:]], **kept)


def _on_levels(model: Model, terms: dict[int, int], lags: int) -> Any:
    """Return a model's layers, or its graph, with the difference written into the filters."""

    def convolved(rows: Sequence[Any]) -> Matrix:
        whole_number(len(rows) * lags, "the number of weights", maximum=MAX_WEIGHTS)
        return matrix([_convolve(row.exact, terms) for row in rows], "weights")

    if isinstance(layers := model.layers, Graph):
        nodes = [
            Filters(convolved(node.weights.rows)) if isinstance(node, Filters) else node
            for node in layers.nodes
        ]
        return layers.replace(nodes=tuple(nodes))
    first, *rest = layers
    if not isinstance(first, Layer):  # distances are not linear, so they need a layer before them
        whole_number(model.lags * lags, "the number of weights", maximum=MAX_WEIGHTS)
        first, rest = layer(np.eye(model.lags)), [first, *rest]
    return [first.replace(weights=convolved(first.weights)), *rest]


def _convolve(coefficients: Sequence[Any], terms: dict[int, int]) -> list[Any]:
    product: list[Any] = [0] * (len(coefficients) + max(terms))
    for power, coefficient in enumerate(coefficients):
        if coefficient != 0:
            for lag, factor in terms.items():
                product[power + lag] += factor * coefficient
    return product
