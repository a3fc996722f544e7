"""The activation functions, one row each: a sympy form, a numeric form and declared properties."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy

from ..core.arrays import one_of

u = sympy.Symbol("u", real=True)


@dataclass(frozen=True)
class Activation:
    """One activation F.

    ``function`` and ``derivative`` are float64 forms that cannot overflow on the way to a finite
    value. ``bounds`` encloses the range. ``limits`` and ``slopes`` are those of F(u) and F(u)/u at
    minus and plus infinity, or ``None`` where they do not exist; with ``slopes``, F differs from
    its two asymptotic lines by a bounded amount. ``smooth`` means real-analytic. A ``radial``
    activation takes a squared distance, and its properties hold for u >= 0.
    """

    name: str
    formula: sympy.Expr
    function: Callable[[Any], Any]
    derivative: Callable[[Any], Any]
    bounds: tuple[float, float] = (-math.inf, math.inf)
    limits: tuple[int, int] | None = None
    slopes: tuple[int, int] | None = (0, 0)
    odd: bool = False
    smooth: bool = True
    monotonic: bool = True
    radial: bool = False

    @property
    def bounded(self) -> bool:
        """Say whether the range is bounded on both sides."""
        return all(map(math.isfinite, self.bounds))

    def __call__(self, argument: sympy.Expr) -> sympy.Expr:
        return self.formula.subs(u, argument)

    def __reduce__(self) -> tuple[Any, ...]:
        return activation, (self.name,)

    def __repr__(self) -> str:
        return self.name


def _logistic(x: Any) -> Any:
    return np.exp(np.minimum(x, 0.0)) / (1 + np.exp(-np.abs(x)))


def _logistic_slope(x: Any) -> Any:
    small = np.exp(-np.abs(x))
    return small / (1 + small) ** 2


def _normal_cdf(x: Any) -> Any:
    from scipy.special import ndtr  # deferred: a slow import that only GELU needs

    return ndtr(x)


def _normal_density(x: Any) -> Any:
    return np.exp(-0.5 * np.minimum(np.abs(x), 40.0) ** 2) / math.sqrt(2 * math.pi)


_LOGISTIC = 1 / (1 + sympy.exp(-u))
_UNIT, _SIGNED, _POSITIVE = (0.0, 1.0), (-1.0, 1.0), (0.0, math.inf)

# fmt: off
_TABLE = (
    Activation("identity", u, lambda x: x, np.ones_like, slopes=(1, 1), odd=True),
    Activation("tanh", sympy.tanh(u), np.tanh,
               lambda x: 4 * _logistic_slope(2 * np.clip(x, -400, 400)),
               _SIGNED, limits=(-1, 1), odd=True),
    Activation("logistic", _LOGISTIC, _logistic, _logistic_slope, _UNIT, limits=(0, 1)),
    Activation("sin", sympy.sin(u), np.sin, np.cos, _SIGNED, odd=True, monotonic=False),
    Activation("cos", sympy.cos(u), np.cos, lambda x: -np.sin(x), _SIGNED, monotonic=False),
    Activation("sign", sympy.sign(u), np.sign, np.zeros_like,
               _SIGNED, limits=(-1, 1), odd=True, smooth=False),
    Activation("relu", sympy.Max(u, 0), lambda x: np.maximum(x, 0.0), lambda x: np.heaviside(x, 0),
               _POSITIVE, slopes=(0, 1), smooth=False),
    Activation("softplus", sympy.log(1 + sympy.exp(u)),
               lambda x: np.maximum(x, 0.0) + np.log1p(np.exp(-np.abs(x))), _logistic,
               _POSITIVE, slopes=(0, 1)),
    Activation("elu", sympy.Max(u, 0) + sympy.exp(sympy.Min(u, 0)) - 1,
               lambda x: np.maximum(x, 0.0) + np.expm1(np.minimum(x, 0.0)),
               lambda x: np.exp(np.minimum(x, 0.0)),
               (-1.0, math.inf), slopes=(0, 1), smooth=False),
    Activation("silu", u * _LOGISTIC, lambda x: x * _logistic(x),
               lambda x: _logistic(x) + x * _logistic_slope(x),
               (-0.28, math.inf), slopes=(0, 1), monotonic=False),
    Activation("gelu", u * sympy.erfc(-u / sympy.sqrt(2)) / 2, lambda x: x * _normal_cdf(x),
               lambda x: _normal_cdf(x) + x * _normal_density(x),
               (-0.17, math.inf), slopes=(0, 1), monotonic=False),
    Activation("square", u**2, np.square, lambda x: 2 * x, _POSITIVE, slopes=None, monotonic=False),
    Activation("gaussian", sympy.exp(-u), lambda x: np.exp(-x), lambda x: -np.exp(-x),
               _UNIT, radial=True),
    Activation("inverse_quadratic", 1 / (1 + u), lambda x: 1 / (1 + x),
               lambda x: -np.square(1 / (1 + x)), _UNIT, radial=True),
)
# fmt: on

ACTIVATIONS = {row.name: row for row in _TABLE}


def activation(name: "str | Activation") -> Activation:
    """Look an activation up by name."""
    if isinstance(name, Activation):
        return name
    return ACTIVATIONS[one_of(name, "activation", list(ACTIVATIONS))]
