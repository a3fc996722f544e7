"""How every Numba kernel is compiled: serial, without the GIL, cached where that is possible."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Lets sums vectorise. Unlike fastmath=True, it keeps NaN and overflow visible.
REORDER = {"contract", "reassoc"}


def kernel(**options: Any) -> Callable[[Function], Function]:
    """Return a decorator like ``numba.njit``, with the library's defaults."""
    options = {"nogil": True, "error_model": "numpy", **options}

    def compiled(function: Function) -> Function:
        try:
            return cast(Function, numba.njit(cache=True, **options)(function))
        except RuntimeError:  # a read-only install without a writable home has no cache folder
            return cast(Function, numba.njit(**options)(function))

    return compiled
