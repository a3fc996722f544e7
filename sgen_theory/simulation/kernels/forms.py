"""The compiled form of each activation and of its derivative. A new activation adds one line."""

from collections.abc import Callable
from functools import cache
from typing import TypeAlias

from numba import types

from ...core.errors import SgenError
from . import elementary as f
from .calls import INDEX, REAL, REALS, Pointer, Routine
from .lanes import LANES, Lanes, Memory, fma, loop, traced, where

Form: TypeAlias = Callable[[Lanes], Lanes]


def _step(x: Lanes, below: float, at_zero: float, above: float) -> Lanes:
    return where(x > 0, above, where(x < 0, below, where(x.equals(0), at_zero, x)))


def _softplus(x: Lanes) -> Lanes:
    return f.at_least(x, 0) + f.log1p(f.exp(-abs(x)))


# ``lanes.libm`` gives any function of the C library, at its scalar speed.
FORMS: dict[str, tuple[Form, Form]] = {
    "identity": (lambda x: x, lambda x: x.constants([1.0] * x.width)),
    "tanh": (f.tanh, lambda x: 4 * f.logistic_slope(2 * x)),
    "logistic": (f.logistic, f.logistic_slope),
    "sin": (f.sin, f.cos),
    "cos": (f.cos, lambda x: -f.sin(x)),
    "sign": (lambda x: _step(x, -1, 0, 1), lambda x: _step(x, 0, 0, 0)),
    "relu": (lambda x: f.at_least(x, 0), lambda x: _step(x, 0, 0, 1)),
    "softplus": (_softplus, f.logistic),
    "elu": (lambda x: where(x < 0, f.expm1(x), x), lambda x: f.exp(f.at_most(x, 0))),
    "silu": (lambda x: x * f.logistic(x), lambda x: fma(x, f.logistic_slope(x), f.logistic(x))),
    "gelu": (lambda x: x * f.normal_cdf(x), lambda x: fma(x, f.normal_density(x), f.normal_cdf(x))),
    "square": (lambda x: x * x, lambda x: 2 * x),
    "gaussian": (lambda x: f.exp(-x), lambda x: -f.exp(-x)),
    "inverse_quadratic": (lambda x: 1 / (1 + x), lambda x: -1 / (1 + x) / (1 + x)),
}


def _form(key: str) -> Form:
    name, order = key.rsplit("_", 1)
    return FORMS[name][int(order)]


def _key(name: str, order: int) -> str:
    if name not in FORMS:
        raise SgenError(f"the activation {name} has no compiled form; add it to {__name__}.FORMS")
    return f"{name}_{order}"


@traced
def _map(key: str, inputs: Memory, out: Memory, count: Lanes) -> None:
    start: Lanes | int = 0
    # Several vectors at a time fill the gaps in one another's chains of operations.
    for width in (4 * LANES, LANES, 1):
        for i in loop(start, count & -width, width):
            (out + i).store(_form(key)((inputs + i).load(width)))
        start = count & -width


@traced
def _single(key: str, x: Lanes) -> Lanes:
    form = _form(key)
    return f.prompt_tanh(x) if form is f.tanh else form(x * x.constants([1.0]))[0]


@cache
def array_routine(name: str, order: int) -> Routine:
    """Return ``(inputs, out, count)`` for an activation (order 0) or its derivative (order 1)."""
    key = _key(name, order)

    def on_array(inputs: Pointer, out: Pointer, count: int) -> None:
        _map(key, inputs, out, count)

    return Routine(on_array, types.void(REALS, REALS, INDEX), f"_{key}")


@cache
def scalar_routine(name: str) -> Routine:
    """Return an activation as a function of one float."""
    key = _key(name, 0)

    def on_scalar(x: float) -> float:
        return _single(key, x)

    return Routine(on_scalar, REAL(REAL), f"_{key}")
