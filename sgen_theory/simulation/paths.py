"""Paths of a model: one, many, or a long one in chunks."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..core.arrays import FloatArray, Seed, allocate, generator, one_of, seed_sequence, whole_number
from ..core.errors import SgenError
from ..core.limits import MAX_STEPS
from ..model.network import Model
from ..model.noise import Noise, checked_noise
from .engine import advance, plan_for, starting_window


class Diverged(SgenError):
    """A path overflowed or turned NaN.

    ``step`` counts the finite steps before that, burn-in included, and ``path`` holds those of them
    that were to be returned. In an ensemble, ``index`` is the path's row.
    """

    def __init__(self, step: int, path: FloatArray, index: int | None = None) -> None:
        super().__init__(
            f"{'the path' if index is None else f'path {index}'} diverges: it leaves the range of "
            f'float64 after {step:,} steps; ask for fewer steps, or pass on_divergence="keep"'
        )
        self.step, self.path, self.index = step, path, index

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.step, self.path, self.index)


def simulate(
    model: Model,
    steps: int,
    history: Any = None,
    noise: Noise | None = None,
    seed: Seed = None,
    *,
    burn_in: int = 0,
    thin: int = 1,
    on_divergence: str = "raise",
) -> FloatArray:
    """Return ``steps`` values of ``x[t] = g(x[t-1], ..., x[t-N]) + noise``, without the history.

    They are ``x[burn_in::thin]`` of the whole run, in the data's units. A path that overflows
    raises ``Diverged``, unless ``on_divergence="keep"``.
    """
    plan = plan_for(model)
    steps, burn_in = whole_number(steps, "steps", 0), whole_number(burn_in, "burn_in", 0)
    total = burn_in + (steps - 1) * whole_number(thin, "thin") + 1 if steps else 0
    whole_number(total, "the number of steps", 0, MAX_STEPS)
    keep = one_of(on_divergence, "on_divergence", ("raise", "keep")) == "keep"
    out = allocate((steps,), "ask for fewer steps")
    rng, lags, kept = generator(seed), plan.lags, 0
    buffer = np.empty(lags + min(total, plan.chunk))
    buffer[:lags] = starting_window(model, history, rng)
    for start in range(0, total, plan.chunk):
        run = buffer[: lags + min(plan.chunk, total - start)]
        if noise is None:
            run[lags:] = 0.0
        else:
            checked_noise(noise).fill(rng, run[lags:])
        advance(plan, run)
        finite = np.isfinite(run[lags:])
        good = len(finite) if keep or finite.all() else int(finite.argmin())
        part = run[lags : lags + good][burn_in + kept * thin - start :: thin]
        out[kept : kept + len(part)] = model.to_data(part)
        kept += len(part)
        if good < len(finite):
            raise Diverged(start + good, out[:kept].copy())
        buffer[:lags] = run[-lags:]
    return out


def iterate(
    model: Model,
    steps: int,
    history: Any = None,
    noise: Noise | None = None,
    seed: Seed = None,
    *,
    chunk: int = 2**16,
    **options: Any,
) -> Iterator[FloatArray]:
    """Yield the values of ``simulate`` in arrays of ``chunk``; the last may be shorter."""
    path = simulate(model, steps, history, noise, seed, **options)
    return (path[start : start + chunk] for start in range(0, len(path), chunk))


def ensemble(
    model: Model,
    steps: int,
    paths: int,
    history: Any = None,
    noise: Noise | None = None,
    seed: Seed = None,
    workers: int | None = None,
    *,
    burn_in: int = 0,
    thin: int = 1,
    on_divergence: str = "raise",
) -> FloatArray:
    """Return ``(paths, steps)`` values. ``history`` is one for all paths, or a row for each."""
    shape = whole_number(paths, "paths"), whole_number(steps, "steps", 0)
    out, root = allocate(shape, "ask for fewer paths or steps"), seed_sequence(seed)
    if history is None and model.history is None:
        history = model.to_data(starting_window(model, None, root))
    for index, stream in enumerate(root.spawn(len(out))):
        start = history[index] if np.ndim(history) == 2 else history
        try:
            out[index] = simulate(
                model, steps, start, noise, stream,
                burn_in=burn_in, thin=thin, on_divergence=on_divergence,
            )  # fmt: skip
        except Diverged as error:
            raise Diverged(error.step, error.path, index) from None
    return out
