"""Compiled activations and their derivatives, for use in other kernels.

A kernel takes ``value_address(F)`` or ``slope_address(F)`` as an integer argument and passes it to
``apply``. It is then compiled once for all activations.
"""

import math
from functools import cache
from typing import Any

from numba import types

from ..core.arrays import FloatArray
from ..core.jit import kernel
from ..model.activations import Activation
from .kernels.calls import INDEX, REALS, Routine, call, pointer

_S = "(math.exp(min(x,0.0))/(1+math.exp(-abs(x))))"
_D = "(math.exp(-abs(x))/(1+math.exp(-abs(x)))**2)"
_P = "0.5*math.erfc(-x/2**0.5)"
_FORMS = {
    "identity": ("x", "1.0"),
    "tanh": ("math.tanh(x)", "1/math.cosh(x)**2"),
    "logistic": (_S, _D),
    "sin": ("math.sin(x)", "math.cos(x)"),
    "cos": ("math.cos(x)", "-math.sin(x)"),
    "sign": ("1.0 if x>0 else -1.0 if x<0 else x", "0.0"),
    "relu": ("0.0 if x<0 else x", "1.0 if x>0 else 0.0"),
    "softplus": ("max(x,0.0)+math.log1p(math.exp(-abs(x)))", _S),
    "elu": ("math.expm1(x) if x<0 else x", "math.exp(min(x,0.0))"),
    "silu": (f"x*{_S}", f"{_S}+x*{_D}"),
    "gelu": (f"x*{_P}", f"{_P}+x*math.exp(-x*x/2)/(2*math.pi)**0.5"),
    "square": ("x*x", "2*x"),
    "gaussian": ("math.exp(-x)", "-math.exp(-x)"),
    "inverse_quadratic": ("1/(1+x)", "-1/(1+x)**2"),
}


@cache
def _routine(name: str, order: int) -> Routine:
    scope: dict[str, Any] = {"math": math}
    exec(f"def f(a,b,n):\n for i in range(n):\n  x=a[i]\n  b[i]={_FORMS[name][order]}", scope)
    return Routine(scope["f"], types.void(REALS, REALS, INDEX), cache=False)


def value_address(activation: Activation) -> int:
    """Return the address of the compiled F, for ``apply``. It is valid in this process only."""
    return _routine(activation.name, 0).address


def slope_address(activation: Activation) -> int:
    """Return the address of the compiled derivative of F, for ``apply``."""
    return _routine(activation.name, 1).address


@kernel()
def apply(address: int, inputs: FloatArray, out: FloatArray) -> None:
    """Set ``out`` to a function of ``inputs``: C-contiguous arrays of one size, or the same array.

    Callable from Python and from kernels. It works on eight values at a time, so pass many.
    """
    call(address, (pointer(inputs), pointer(out), min(inputs.size, out.size)))
