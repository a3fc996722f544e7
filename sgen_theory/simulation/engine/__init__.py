"""The step, written once. Paths, exponents, passages and forecasts all advance through here.

A *buffer* holds a window of N values, oldest first, followed by one noise value for each step to
take (zeros for none). Advancing it adds ``g`` of the N values before to each of those, in place, so
that the buffer becomes the path, on the network's scale. To go on, copy its last N values to the
front and refill the rest. A *block* is the same with one column for each path.

Nothing here checks for divergence: an overflow or a NaN stays in the buffer.

>>> from sgen_theory import linear
>>> buffer = np.array([8.0, 0.0, 0.0, 1.0])
>>> advance(plan_for(linear([0.5])), buffer)
>>> buffer
array([8., 4., 2., 2.])
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import FloatArray, Seed, generator
from ...core.budget import check_budget
from ...core.errors import SgenError
from ...core.jit import kernel
from ...model.network import Model, runnable_model
from .kernels.calls import call, pointer
from .kernels.layout import BLOCK, FREE_PATH, LAGS, PATH
from .kernels.plan import Plan, make_plan
from .products import Products, suits_blas
from .walk import Walk

RANDOM_START = 0.1


def plan_for(model: Model) -> Plan | Walk:
    """Return a model's plan, made on first use. It serves any thread, but this process only."""
    # Kept on the model, like a cached property: it is not pickled, and it is freed with it.
    kept = vars(runnable_model(model))
    if "_plan" not in kept:
        try:
            kept["_plan"] = Walk(model) if model.body.black_boxes else make_plan(model)
        except MemoryError:
            raise SgenError("not enough memory to lay the network out; use fewer weights") from None
    plan: Plan | Walk = kept["_plan"]
    return plan


def block_plan_for(model: Model) -> Plan | Walk | Products:
    """Return the fastest plan for a block of many paths. Wide layers go to BLAS."""
    kept = vars(runnable_model(model))
    if "_products" not in kept:
        kept["_products"] = Products(model) if suits_blas(model) else None
    return kept["_products"] or plan_for(model)


def advance(plan: Plan | Walk | Products, buffer: FloatArray) -> None:
    """Step a buffer ``(N + steps,)``, or a block ``(N + steps, paths)``, in place.

    A call costs about a microsecond and one pass over the window. A block is fastest with a
    multiple of 32 paths. Rounding may depend on where a run is cut into calls, and differs between
    a buffer and a block.
    """
    usable = buffer.dtype == np.float64 and buffer.flags.carray and buffer.ndim in (1, 2)
    if not usable or len(buffer) < plan.lags:
        raise SgenError(
            f"a buffer must be a writable C-contiguous float64 array of {plan.lags} or more rows"
        )
    check_budget()
    if not isinstance(plan, Plan):
        plan.advance(buffer)
    else:
        (advance_path if buffer.ndim == 1 else advance_block)(plan.program, buffer)


@kernel()
def advance_path(program: NDArray[np.int64], buffer: FloatArray) -> None:
    """``advance`` for other kernels: pass ``plan.program`` and a contiguous buffer or slice."""
    call(program[PATH], (pointer(program), pointer(buffer), len(buffer) - program[LAGS], 1))


@kernel()
def advance_block(program: NDArray[np.int64], block: FloatArray) -> None:
    """``advance`` for other kernels: pass ``plan.program`` and a C-contiguous block."""
    rows, paths = block.shape
    call(program[BLOCK], (pointer(program), pointer(block), rows - program[LAGS], paths))


@kernel()
def advance_freely(program: NDArray[np.int64], buffer: FloatArray) -> bool:
    """Overwrite a buffer's steps with a path without noise, and say whether that is finite.

    Only a program with a ``FREE_PATH`` can do this.
    """
    check, steps = np.empty(1), len(buffer) - program[LAGS]
    call(program[FREE_PATH], (pointer(program), pointer(buffer), steps, pointer(check)))
    return bool(check[0] == 0)


def starting_window(model: Model, history: Any, seed: Seed) -> FloatArray:
    """Return the N values that a run starts from, on the network's scale, oldest first.

    ``history=None`` means the model's own history or, if it has none, values uniform in +-0.1 from
    ``seed``: the same that ``simulate`` draws. A generator passed as ``seed`` is drawn from.
    A delay map gets their sizes, since populations, roots and logarithms need positive values.
    """
    history = model.history if history is None else history
    if history is not None:
        return history[-model.lags :] if _is_ready(model, history) else model.window(history)
    rng = seed if isinstance(seed, np.random.Generator) else generator(seed)
    window = rng.uniform(-RANDOM_START, RANDOM_START, model.lags)
    return window if model.formula is None else np.abs(window)


def _is_ready(model: Model, history: Any) -> bool:
    """Say whether a history needs no conversion, which takes a third of a short run's time."""
    is_plain = type(history) is np.ndarray and history.ndim == 1 and history.dtype == np.float64
    if not is_plain or model.transform is not None:
        return False
    return bool(np.count_nonzero(np.isfinite(history)) == len(history) >= model.lags)
