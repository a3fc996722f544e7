"""The Jacobian and the characteristic equation at a fixed point (Priel & Kanter, eq. 7-10)."""

from functools import cache

import numpy as np
import sympy

from ..core.arrays import whole_number
from ..core.errors import SgenError, brief
from ..core.precision import midpoint, working_precision
from ..model.activations import Activation, u
from ..model.arithmetic import Converting, Signal, entrywise
from ..model.network import Model, checked_model
from ..model.nodes import Constant
from ..model.structure import is_odd
from ..model.weights import Fourier, Weights
from .arithmetic.algebra import vanishes
from .arithmetic.diagonal import BallNetwork, Diagonal
from .arithmetic.formulas import from_mpf, snapped
from .arithmetic.weights import weight_sum
from .fixed_points import FixedPoint, fixed_points
from .fixed_points.stability import linearise
from .linear.closed_sum import multiplier, transfer_function

_SHOWN_DIGITS = 30
_MOST_LAGS_IN_A_MATRIX = 1_000
_MOST_LAGS_WRITTEN_OUT = 20_000
_MOST_EXACT_WEIGHTS = 2_000
# Up to here a polynomial is shorter than the closed sum.
_FEW_LAGS = 12


def any_model(model: Model) -> Model:
    """Return a ``model`` argument that may have symbols among its parameters."""
    return model if isinstance(model, Model) else checked_model(model)


class Formulas(Converting):
    """A signal has one exact sympy expression for each unit. On a kink a slope is NaN."""

    def numbers(self, weights: Weights) -> tuple[sympy.Expr, ...]:
        return weights.exact

    def apply(self, activation: Activation, x: Signal) -> Signal:
        return entrywise(lambda at: activation(_tidy(at)), x)

    def slope(self, activation: Activation, x: Signal) -> Signal:
        return entrywise(lambda at: _slope(activation, _tidy(at)), x)


class _Beside(Formulas):
    """Formulas in x near a level. A unit on a kink takes its first piece, or its last."""

    def __init__(self, x: sympy.Symbol, level: sympy.Expr, piece: int) -> None:
        super().__init__()
        self._rest, self._piece = {x: level}, piece

    def apply(self, activation: Activation, x: Signal) -> Signal:
        def piece(at: sympy.Expr) -> sympy.Expr:
            return _pieces(activation, _tidy(at.subs(self._rest)))[self._piece].subs(u, at)

        return entrywise(piece, x)


def constant_signals(
    model: Model, level: sympy.Expr = sympy.S.Zero, math: Formulas | None = None
) -> list[Signal]:
    """Return the body's signals at a constant window."""
    drive, body = model.gain * level, model.body
    sums = [[drive * (0 if level == 0 else weight_sum(row))] for row in body.bank.rows]
    named = {name: np.array([[value]]) for name, value in body.parameters.items()}
    return body.forward(math or Formulas(), np.array(sums), named)


def unit_slopes(model: Model, level: sympy.Expr) -> list[sympy.Expr]:
    """Return the body's derivative by each filter, at a constant window."""
    slopes = list(model.body.gradient(Formulas(), constant_signals(model, level)).flat)
    if any(slope.has(sympy.nan) for slope in slopes):
        raise _no_linearisation()
    return slopes


def is_bent(model: Model, level: sympy.Expr) -> bool:
    """Say whether g(x, ..., x) has a quadratic term at a level, for general values of symbols.

    On a kink it must bend the same way on both sides, which an ELU does not.
    """
    if level == 0 and is_odd(model.body):
        return False
    x = sympy.Dummy(real=True)
    sides = {constant_signals(model, x, _Beside(x, level, k))[-1].item() for k in (0, -1)}
    bends = [side.diff(x, 2).subs(x, level) for side in sides]
    return not any(map(vanishes, bends)) and not (bends[0] / bends[-1]).is_negative


def _tidy(total: sympy.Expr) -> sympy.Expr:
    """Return 0 for a sum that cancels to 100 digits, as logistic(1) + logistic(-1) - 1 does."""
    return sympy.Integer(0) if total.is_number and not total.is_comparable else total


def _pieces(activation: Activation, at: sympy.Expr) -> list[sympy.Expr]:
    """Return the formulas that an activation may follow at an input."""
    ends = [-sympy.oo, *activation.kinks, sympy.oo]
    return [
        formula
        for formula, low, high in zip(activation.pieces, ends, ends[1:], strict=False)
        if activation.smooth or not ((at - low).is_extended_negative or (at - high).is_positive)
    ]


@cache
def _derivative(piece: sympy.Expr) -> sympy.Expr:
    return piece.diff(u)


def _slope(activation: Activation, at: sympy.Expr) -> sympy.Expr:
    possible = {_derivative(piece).subs(u, at) for piece in _pieces(activation, at)}
    on_a_jump = any(not (at - jump).is_nonzero for jump in activation.jumps)
    return sympy.nan if on_a_jump or len(possible) > 1 else possible.pop()


def _no_linearisation() -> SgenError:
    return SgenError(
        "the fixed point lies on a kink or jump of an activation, where there is no Jacobian; "
        "choose another fixed point, or use a smooth activation"
    )


def resting_level(model: Model) -> sympy.Expr:
    """Return the level that is a fixed point whatever the symbols are, or raise an error."""
    output = constant_signals(model)[-1].item()
    if _tidy(output) == 0:
        return sympy.Integer(0)
    if (diagonal := Diagonal(model)).leak != 0 and all(total == 0 for total in diagonal.sums):
        return -output / diagonal.leak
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
    head = model.body.matrices[1:]
    small = sum(len(part.rows) * part.inputs for part in head) <= _MOST_EXACT_WEIGHTS
    unbiased = at is None and not any(isinstance(node, Constant) for node in model.body.nodes)
    if model.is_linear or (small and unbiased and constant_signals(model)[-1].item() == 0):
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
    rows = [row.exact for row in model.body.bank.rows]
    direct = model.shortcut.exact if model.shortcut else [0] * size
    return [
        sympy.Add(direct[j], *(factor * row[j] for factor, row in zip(factors, rows, strict=True)))
        for j in range(size)
    ]


def jacobian(model: Model, at: FixedPoint | int | sympy.Expr | None = None) -> sympy.Matrix:
    """Return the Jacobian of the N-dimensional map (eq. 7 and 8) at a fixed point.

    Args:
        model: A model of up to 1,000 lags, which may have symbols.
        at: The fixed point, as in ``characteristic_equation``.

    Examples:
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

    Coefficients are exact at zero and at a given expression, and otherwise have 30 digits.

    Args:
        model: Any model whose inside is known; it may have symbols. Up to 20,000 lags are written
            out.
        at: One of ``fixed_points(model)``, its index, or a sympy expression for the level; by
            default the fixed point nearest to zero on the network's scale.

    Examples:
        >>> import sgen_theory as sg
        >>> characteristic_equation(sg.perceptron([0.5, -1], gain=sympy.Symbol("beta")))
        Eq(-beta*lambda/2 + beta + lambda**2, 0)
    """
    if multiplier.name in map(str, any_model(model).free_symbols):
        raise SgenError("the symbol lambda is the multiplier; give the parameter another name")
    factors = _linear_part(model, at)
    rows = model.body.bank.rows
    waves = all(isinstance(row, Fourier) for row in rows)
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
