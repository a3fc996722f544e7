"""Compiled activations and their derivatives, for use in other kernels.

A kernel takes ``value_address(F)`` or ``slope_address(F)`` as an integer argument and passes it to
``apply``. It is then compiled once for all activations.
"""

from ..core.arrays import FloatArray
from ..core.jit import kernel
from ..model.activations import Activation
from .kernels.calls import call, pointer
from .kernels.forms import array_routine


def value_address(activation: Activation) -> int:
    """Return the address of the compiled F, for ``apply``. It is valid in this process only."""
    return array_routine(activation.name, 0).address


def slope_address(activation: Activation) -> int:
    """Return the address of the compiled derivative of F, for ``apply``."""
    return array_routine(activation.name, 1).address


@kernel()
def apply(address: int, inputs: FloatArray, out: FloatArray) -> None:
    """Set ``out`` to a function of ``inputs``: C-contiguous arrays of one size, or the same array.

    Callable from Python and from kernels. It works on eight values at a time, so pass many.
    """
    call(address, (pointer(inputs), pointer(out), min(inputs.size, out.size)))
