"""The Jacobian and the characteristic equation at a fixed point (Priel & Kanter, eq. 7-10)."""

from functools import cache

import sympy

from ..core.arrays import whole_number
from ..core.errors import SgenError, brief
from ..core.precision import midpoint, working_precision
from ..model.activations import Activation, u
from ..model.network import Model, checked_model
from ..model.weights import Fourier
from .equilibria.stability import linearise
from .fixed_points import FixedPoint, fixed_points
from .linear.closed_sum import multiplier, transfer_function
from .precise.formulas import branch_formula, from_mpf, jumps, snapped
from .precise.network import BallNetwork, Diagonal
from .precise.weights import weight_sum

_SHOWN_DIGITS = 30
_MOST_LAGS_IN_A_MATRIX = 1_000
_MOST_LAGS_WRITTEN_OUT = 20_000
_MOST_EXACT_WEIGHTS = 2_000
# Up to here a polynomial is shorter than the closed sum.
_FEW_LAGS = 12


def any_model(model: Model) -> Model:
    """Return a ``model`` argument that may have symbols among its parameters."""
    return model if isinstance(model, Model) else checked_model(model)


def unit_slopes(model: Model, level: sympy.Expr) -> list[sympy.Expr]:
    """Return the output's derivative by each first-layer unit's input, at a constant window."""
    if not model.stack:
        return []
    sums = [0 if level == 0 else weight_sum(row) * level for row in model.stack[0].weights]
    inputs = [model.gain * total for total in sums]
    slopes = []
    for index, layer in enumerate(model.stack):
        if index:
            inputs = [sympy.Add(*map(sympy.Mul, row.exact, inputs)) for row in layer.weights]
        inputs = [_tidy(s + b) for s, b in zip(inputs, layer.bias.exact, strict=True)]
        slopes.append([_slope(layer.activation, at) for at in inputs])
        inputs = [layer.activation(at) for at in inputs]
    back = slopes[-1]
    for layer, below in zip(model.stack[:0:-1], slopes[-2::-1], strict=True):
        columns = zip(*(row.exact for row in layer.weights), strict=True)
        totals = (sympy.Add(*map(sympy.Mul, column, back)) for column in columns)
        back = list(map(sympy.Mul, totals, below))
    if any(slope.has(sympy.nan) for slope in back):
        raise _no_linearisation()
    return back


def _tidy(total: sympy.Expr) -> sympy.Expr:
    """Return 0 for a sum that cancels to 100 digits, as logistic(1) + logistic(-1) - 1 does."""
    return sympy.Integer(0) if total.is_number and not total.is_comparable else total


def _slope(activation: Activation, at: sympy.Expr) -> sympy.Expr:
    left, right = (_derivative(activation, side).subs(u, at) for side in (-1, 1))
    if activation.smooth or at.is_positive or (left == right and not jumps(activation)):
        return right
    return left if at.is_negative else sympy.nan


@cache
def _derivative(activation: Activation, side: int) -> sympy.Expr:
    return branch_formula(activation, side).diff(u)


def _no_linearisation() -> SgenError:
    return SgenError(
        "the fixed point lies on a kink or jump of an activation, where there is no Jacobian; "
        "choose another fixed point, or use a smooth activation"
    )


def resting_level(model: Model) -> sympy.Expr:
    """Return the level that is a fixed point whatever the symbols are, or raise an error."""
    if not model.stack:
        return sympy.Integer(0)
    signal = [model.stack[0].activation(bias) for bias in model.stack[0].bias.exact]
    for layer in model.stack[1:]:
        sums = (sympy.Add(*map(sympy.Mul, row.exact, signal)) for row in layer.weights)
        signal = [
            layer.activation(_tidy(s + b)) for s, b in zip(sums, layer.bias.exact, strict=True)
        ]
    leak = (weight_sum(model.shortcut) if model.shortcut else 0) - 1
    if _tidy(signal[0]) == 0:
        return sympy.Integer(0)
    if leak != 0 and all(weight_sum(row) == 0 for row in model.stack[0].weights):
        return -signal[0] / leak
    raise SgenError(
        "the fixed point depends on the model's symbols; pass a symbol for it as at=, "
        "or give the parameters values"
    )


def _chosen(model: Model, at: FixedPoint | int | None) -> FixedPoint:
    if isinstance(at, FixedPoint):
        if at.model != model:
            raise SgenError(
                "at is a fixed point of another model; take it from fixed_points(model)"
            )
        return at
    points = fixed_points(model)
    if not points:
        raise SgenError("the model has no fixed point to linearise at; see long_run instead")
    if at is None:
        return min(points, key=lambda point: (abs(point.level), point.level < 0))
    if isinstance(at, float):
        raise SgenError(f"at must be a fixed point or its index, not {brief(at)}")
    return points[whole_number(at, "at", -len(points), len(points) - 1)]


def _linear_part(model: Model, at: FixedPoint | int | sympy.Expr | None) -> list[sympy.Expr]:
    """Return gain times ``unit_slopes``: exact where the fixed point is, else to 30 digits."""
    if isinstance(at, sympy.Expr):
        return [model.gain * slope for slope in unit_slopes(model, at)]
    if model.free_symbols and at is not None:
        raise SgenError("for a model with symbols, at must be a sympy expression for the level")
    small = sum(layer.units * layer.inputs for layer in model.stack[1:]) <= _MOST_EXACT_WEIGHTS
    plain = all(layer.activation.name == "identity" for layer in model.stack)
    unbiased = not any(layer.bias.values.any() for layer in model.stack)
    centred = unbiased and all(layer.activation(0) == 0 for layer in model.stack)
    if plain or (at is None and centred and small):
        return _linear_part(model, sympy.Integer(0))
    if model.free_symbols:
        return _linear_part(model, resting_level(model))
    point, diagonal = _chosen(model, at), Diagonal(model)
    if point.enclosure == (0, 0) and small:
        return _linear_part(model, sympy.Integer(0))
    with working_precision(diagonal.resolution + _SHOWN_DIGITS):
        network = BallNetwork(diagonal)
        level = from_mpf(point.enclosure[0]).union(from_mpf(point.enclosure[1]))
        if not linearise(network, level, network.gain).exists:
            raise _no_linearisation()
        through = (network.gain * d for d in network.sensitivities(network.gain * level)[0])
        return [sympy.Float(midpoint(snapped(d)), _SHOWN_DIGITS) for d in through]


def _slopes(model: Model, factors: list[sympy.Expr], most: int) -> list[sympy.Expr]:
    size = whole_number(model.lags, "the number of lags to write out", maximum=most)
    rows = [row.exact for row in model.stack[0].weights] if model.stack else []
    direct = model.shortcut.exact if model.shortcut else [0] * size
    return [
        sympy.Add(direct[j], *(factor * row[j] for factor, row in zip(factors, rows, strict=True)))
        for j in range(size)
    ]


def jacobian(model: Model, at: FixedPoint | int | sympy.Expr | None = None) -> sympy.Matrix:
    """Return the Jacobian of the N-dimensional map (eq. 7 and 8) at a fixed point.

    ``at`` is as in ``characteristic_equation``; N must be a number.

    >>> import sgen_theory as sg
    >>> jacobian(sg.perceptron([2, -1], gain=sympy.Symbol("beta")))
    Matrix([
    [2*beta, -beta],
    [     1,     0]])
    """
    slopes = _slopes(any_model(model), _linear_part(model, at), _MOST_LAGS_IN_A_MATRIX)
    return sympy.Matrix([slopes]).col_join(sympy.eye(model.lags)[:-1, :])


def characteristic_equation(
    model: Model, at: FixedPoint | int | sympy.Expr | None = None
) -> sympy.Eq:
    """Return the equation in ``lambda`` for the multipliers at a fixed point (eq. 9).

    It is ``lambda^N - sum_j a_j lambda^(N-j) = 0``, with a_j the derivative of g by lag j. With a
    symbolic N, or Fourier weights with symbols on more than 12 lags, it is the closed sum
    ``sum_j a_j / lambda^j = 1`` of ``transfer_function``.

    ``at`` is one of ``fixed_points(model)``, its index, or a sympy expression for the level; by
    default the fixed point nearest to zero on the network's scale. Coefficients are exact at zero
    and at a given expression, and otherwise have 30 digits.

    >>> import sgen_theory as sg
    >>> characteristic_equation(sg.perceptron([0.5, -1], gain=sympy.Symbol("beta")))
    Eq(-beta*lambda/2 + beta + lambda**2, 0)
    """
    if multiplier.name in map(str, any_model(model).free_symbols):
        raise SgenError("the symbol lambda is the multiplier; give the parameter another name")
    factors = _linear_part(model, at)
    rows = model.stack[0].weights if model.stack else ()
    waves = bool(rows) and all(isinstance(row, Fourier) for row in rows)
    long = not model.order.is_Integer or (
        model.lags > (_FEW_LAGS if model.free_symbols else _MOST_LAGS_IN_A_MATRIX)
    )
    if waves and long:
        terms = (factor * transfer_function(row) for factor, row in zip(factors, rows, strict=True))
        direct = transfer_function(model.shortcut) if model.shortcut else 0
        return sympy.Eq(sympy.Add(direct, *terms), 1, evaluate=False)
    slopes = _slopes(model, factors, _MOST_LAGS_WRITTEN_OUT)
    powers = (a * multiplier ** (model.lags - lag) for lag, a in enumerate(slopes, start=1))
    return sympy.Eq(multiplier**model.lags - sympy.Add(*powers), 0, evaluate=False)
