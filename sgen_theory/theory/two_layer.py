"""The hidden units of a layered network, one at a time (Priel & Kanter, eq. 23-30).

Near zero, everything above the first layer is linear: unit m reaches the output with one factor
R_m. Alone, it is therefore a perceptron with the weights R_m W_m.
"""

from functools import cache
from typing import Any

import mpmath
import numpy as np
import sympy

from ..core.arrays import FloatArray
from ..core.errors import SgenError
from ..core.precision import checked_digits, to_mpf, working_precision
from ..core.records import Record
from ..model.activations import SIN, TANH, Activation
from ..model.families import perceptron, two_layer
from ..model.network import Model, checked_model
from ..model.weights import fourier
from .amplitude import amplitude_equation, g
from .characteristic import Formulas, constant_signals
from .onset import gain_side, onset

N, K = sympy.symbols("N K", integer=True, positive=True)
a, R, beta = sympy.symbols("a R beta", positive=True)
MOST_UNITS = 200
# An overtone of this share of a unit's input changes its amplitude by about as much.
_MOST_OVERTONE = 0.1


@cache
def unit_onset() -> sympy.Eq:
    """Return the onset of a unit with weights ``a cos(2 pi K j/N)`` and output weight R (eq. 28).

    Examples:
        >>> unit_onset()
        Eq(beta_c, 2/(N*R*a))
    """
    return sympy.Eq(sympy.Symbol("beta_c"), onset(perceptron(fourier(N, K, a * R))).gain)


def unit_amplitude(order: int, activation: str = "tanh") -> sympy.Eq:
    """Return a unit's amplitude equation up to A^order: eq. 27, with the factor 1/2 restored.

    Args:
        order: From 1 to 2,001.
        activation: A name, or a smooth formula in ``u``.

    Examples:
        >>> unit_amplitude(3)
        Eq(A, N*R*a*beta*(-A**3/4 + A)/2)
    """
    equation = amplitude_equation(activation)
    series, ratio = equation.series(order), beta * equation.slope / unit_onset().rhs
    return sympy.Eq(series.lhs, series.rhs.subs(g, ratio), evaluate=False)


class Unit(Record):
    """One hidden unit, as if the others were silent.

    Attributes:
        output_weight: The derivative of the output by this unit's output, at zero.
        kind: The kind of its onset.
        onset: The gain at its onset, exact for this unit alone; ``None`` if it has none.
        frequency: The frequency there, in radians per step.
        amplitude: The one-harmonic A at the model's gain, for an oscillating tanh or sin unit below
            linear layers whose weights damp its overtones; otherwise ``None``.
    """

    output_weight: sympy.Expr
    kind: str
    onset: mpmath.mpf | None
    frequency: mpmath.mpf | None
    amplitude: mpmath.mpf | None
    digits: int


class HiddenUnits(Record):
    """The first layer's units, and how far each feels the others.

    The paper's picture of independent units needs a small coupling, and no resonance.

    Attributes:
        units: Each unit by itself.
        coupling: At ``[m, n]``, unit m's response to unit n's frequency over that to its own.
        resonances: Triples (m, n, k): the odd harmonic k of unit n, aliased, falls within 2 pi/N of
            unit m's frequency.
    """

    units: tuple[Unit, ...]
    coupling: FloatArray
    resonances: tuple[tuple[int, int, int], ...]

    def rows(self) -> list[tuple[str, object]]:
        rivals = self.coupling - np.diag(np.diag(self.coupling))
        largest = round(float(np.nan_to_num(rivals).max()), 12)
        return [("units", self.units), ("largest coupling", largest), super().rows()[-1]]


def output_weights(model: Model) -> tuple[sympy.Expr, ...]:
    """Return the exact derivative of the output by each first-layer unit's output, at zero.

    For eq. 4 it is the output weight times the second gain.
    """
    stack = model.stack if checked_model(model).is_stack else ()
    odd = all(part.activation.odd and part.activation.smooth for part in stack)
    if not stack or not odd or any(part.bias.values.any() for part in stack):
        raise SgenError(
            "this theory is for layers of smooth odd activations without additive biases; "
            "use onset and orbit on the model instead"
        )
    if model.shortcut_values.any():
        raise SgenError(
            "a shortcut couples all the units; use onset and orbit on the model instead"
        )
    if stack[0].units > MOST_UNITS:
        raise SgenError(f"the first layer has more than {MOST_UNITS} units; use onset instead")
    slopes = model.body.backward(Formulas(), constant_signals(model))
    return tuple(slopes[min(model.body.units)].flat)


def hidden_units(model: Model, digits: int = 15) -> HiddenUnits:
    """Return each first-layer unit's own onset and amplitude (eq. 27-28), and their coupling.

    The units are independent for distinct whole wave numbers without phases, offsets or
    resonances, below a linear output. ``mode_balance`` and ``orbit`` solve them together.

    Args:
        model: Layers of smooth odd activations, without biases or a shortcut, and with up to 200
            units in the first.
        digits: The correct digits.

    Examples:
        >>> model = two_layer([fourier(120, 7), fourier(120, 26, a=2)], [0.8, 0.3], gain="1/30")
        >>> [mpmath.nstr(1 / unit.onset, 6) for unit in hidden_units(model).units]
        ['48.0', '36.0']
    """
    factors, digits = output_weights(model), checked_digits(digits)
    first = model.stack[0]
    linear_above = all(part.activation.is_identity for part in model.stack[1:])
    units = []
    for weights, factor in zip(first.weights, factors, strict=True):
        # Close to the onset the amplitude loses digits to cancellation.
        single = two_layer([weights], [factor], gain_side(model), first.activation)
        alone = onset(single, 2 * digits + 20)
        size = None
        if linear_above and alone.kind == "hopf" and first.activation in (TANH, SIN):
            with working_precision(2 * digits + 20):
                ratio = to_mpf(model.gain) / alone.gain
                ratio = 1 if abs(ratio - 1) < mpmath.mpf(10) ** (-digits - 15) else ratio
            size = amplitude_equation(first.activation).solve(ratio, digits)
            if size and _feeds_back(weights.values, first.activation, alone.frequency, size):
                size = None
        units.append(Unit(factor, alone.kind, alone.gain, alone.frequency, size, digits))
    turns = np.array([np.nan if x.frequency is None else float(x.frequency) for x in units])
    responses = np.abs(first.matrix @ np.exp(1j * np.outer(np.arange(model.lags), turns)))
    with np.errstate(invalid="ignore"):
        coupling = responses / np.diag(responses)[:, None]
    return HiddenUnits(tuple(units), coupling, _resonances(turns, model.lags))


def _feeds_back(weights: FloatArray, activation: Activation, frequency: Any, size: Any) -> bool:
    """Say whether a unit's own weights return too much of its overtones to keep one harmonic."""
    orders, angles = np.arange(1, 32, 2), np.arange(256) * np.pi / 128
    made = np.abs(np.fft.rfft(activation.function(float(size) * np.cos(angles))))[orders]
    lags = np.arange(len(weights))
    returned = made * np.abs(np.exp(1j * float(frequency) * np.outer(orders, lags)) @ weights)
    return bool(returned[1:].max() > _MOST_OVERTONE * returned[0])


def _resonances(turns: FloatArray, lags: int) -> tuple[tuple[int, int, int], ...]:
    found = []
    for harmonic in (1, 3, 5, 7):
        aliased = np.abs(np.angle(np.exp(1j * harmonic * turns)))
        # Whole wave numbers one apart are exactly 2 pi/N apart, and do not feel each other.
        near = np.abs(turns[:, None] - aliased) < 0.999 * 2 * np.pi / lags
        found += [(int(m), int(n), harmonic) for m, n in np.argwhere(near) if m != n]
    return tuple(found)
