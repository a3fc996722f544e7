"""The two ways to step paths together: one block from Python, or strips in the kernel.

Each holds ``blocks`` of the shape (blocks, N + the steps of a chunk, paths), which start with the
windows. ``step`` draws the noise and takes ``count`` steps. It copies the steps ``first::thin``
into ``out`` from a column on, and says whether all steps are finite.
"""

from typing import cast

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import FloatArray, allocate
from ...core.jit import kernel
from ...model.network import Model
from ...model.noise import Noise
from ..engine import advance, block_plan_for, plan_for
from ..engine.kernels import draws
from ..engine.kernels.block import copy, zero_if_finite
from ..engine.kernels.calls import call, pointer
from ..engine.kernels.layout import LAGS, SIGNALS, STRIP, STRIP_STEP, aligned
from ..engine.kernels.plan import Plan

# The values in one call of the kernel, which stay in the second cache.
CALL_VALUES = 2**16
_TRANSPOSED_ROWS = 64
_BLOCK_STEPS = 64


class Block:
    """All the paths side by side, for matrix products or a black box."""

    def __init__(
        self,
        model: Model,
        noise: Noise | None,
        windows: FloatArray,
        streams: NDArray[np.int64],
        steps: int,
    ) -> None:
        self._plan, self._noise = block_plan_for(model), noise
        self._rng = stream_generator(streams[0])
        shape = model.lags + min(steps, _BLOCK_STEPS), len(windows)
        self.blocks = allocate(shape, "use fewer paths")[None]
        self.blocks[0, : model.lags] = windows.T

    def step(self, count: int, out: FloatArray, first: int, thin: int, column: int) -> bool:
        """Take the steps of a chunk."""
        block = self.blocks[0, : self._plan.lags + count]
        new = block[self._plan.lags :]
        if self._noise is None:
            new.fill(0.0)
        else:
            self._noise.fill(self._rng, new)
        advance(self._plan, block)
        kept = new[first::thin]
        out[:, column : column + len(kept)] = kept.T
        return bool(np.isfinite(new).all())


class Strips:
    """``STRIP`` paths for each stream. Lanes beyond the last path start from zeros."""

    def __init__(
        self,
        model: Model,
        noise: Noise | None,
        windows: FloatArray,
        streams: NDArray[np.int64],
        steps: int,
    ) -> None:
        lags, self._program, _ = cast(Plan, plan_for(model))
        rows = lags + min(steps, rows_a_call(model))
        self.blocks = aligned(len(streams) * rows * STRIP).reshape(-1, rows, STRIP)
        whole, rest = divmod(len(windows), STRIP)
        if whole:
            full = windows[: whole * STRIP].reshape(-1, STRIP, lags)
            self.blocks[:whole, :lags] = full.swapaxes(1, 2)
        self.blocks[whole:, :lags, :rest] = windows[whole * STRIP :].T
        self._work, self._streams = aligned(self._program[SIGNALS] * STRIP), streams
        self._noise, self._draw = noise, _compiled_draw(noise)
        self._generators = [] if self._draw[0] else list(map(stream_generator, streams))

    def step(self, count: int, out: FloatArray, first: int, thin: int, column: int) -> bool:
        """Take the steps of a chunk."""
        if self._noise is not None and self._generators:
            for strip, rng in zip(self.blocks, self._generators, strict=True):
                self._noise.fill(rng, strip[self._program[LAGS] :][:count])
        state = self._program, self.blocks, self._work, self._streams
        return bool(_step_strips(*state, *self._draw, count, out, first, thin, column))


def rows_a_call(model: Model) -> int:
    """Return how many rows of strips one call of the kernel takes."""
    return min(CALL_VALUES // STRIP, max(1, plan_for(model).chunk // 8))


def stream_generator(words: NDArray[np.int64]) -> np.random.Generator:
    """Return NumPy's generator for a stream."""
    return np.random.Generator(np.random.SFC64(words[:4].view(np.uint32)))


def _compiled_draw(noise: Noise | None) -> tuple[int, float]:
    """Return the address of a routine that draws this noise, or 0, and the noise's scale."""
    if noise is None:
        return draws.nothing.address, 0.0
    if noise.is_normal:
        return draws.gaussian.address, noise.spread
    if noise.is_uniform:
        return draws.uniform.address, noise.support[1]
    return 0, 0.0


@kernel()
def _step_strips(
    program: NDArray[np.int64],
    strips: FloatArray,
    work: FloatArray,
    streams: NDArray[np.int64],
    draw: int,
    scale: float,
    count: int,
    out: FloatArray,
    first: int,
    thin: int,
    column: int,
) -> bool:
    lags, kept, finite = program[LAGS], (count - first + thin - 1) // thin, True
    for k in range(len(strips)):
        new, rows = strips[k, lags:], out[k * STRIP : (k + 1) * STRIP]
        if draw:
            call(draw, (pointer(streams[k]), pointer(new), count * STRIP, scale))
        call(program[STRIP_STEP], (pointer(program), pointer(strips[k]), count, pointer(work)))
        finite &= zero_if_finite(pointer(new), count, len(rows)) == 0
        for start in range(0, kept, _TRANSPOSED_ROWS):
            length = kept - start if kept - start < _TRANSPOSED_ROWS else _TRANSPOSED_ROWS
            source, to = pointer(new[first + start * thin]), pointer(rows[0, column + start :])
            copy(source, 1, thin * STRIP, to, out.shape[1], len(rows), length)
    return finite
