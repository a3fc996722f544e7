"""A model laid out for the kernels, with the cheapest way to take each of its sums."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import FloatArray
from ...core.errors import SgenError
from ...model.network import Model
from ...model.weights import Fourier
from . import block, convolution, path, sliding
from . import layout as L
from .forms import array_routine, scalar_routine
from .lanes import LANES

# Up to this many lags, a direct sum hides behind the latency of the activation.
DIRECT_LAGS = 256
# A window that uses no more lags than this is summed directly, however far apart they are.
SPARSE_LAGS = 32
# Past this many lags, a strip's windows leave the cache and its paths are faster one by one.
STRIP_LAGS = 256
SLIDING_TERMS = 8
# Multiply-adds in one call: some hundredths of a second, so that an interrupt is noticed.
CALL_WORK = 2**26


class Plan(NamedTuple):
    """``program`` is all that the kernels need. ``chunk`` is a good number of steps a call."""

    lags: int
    program: NDArray[np.int64]
    chunk: int


class _Map(NamedTuple):
    """``F(scale (matrix . inputs) + bias)``. ``matrix`` has ``factor`` times any ``waves``."""

    matrix: FloatArray
    bias: FloatArray
    activation: str
    on_window: bool
    scale: float = 1.0
    waves: tuple[Fourier, ...] = ()
    factor: float = 1.0

    def rescaled(self) -> "_Map":
        """Return the same map with the scale multiplied into the weights."""
        factor = self.scale * self.factor
        return self._replace(matrix=self.scale * self.matrix, scale=1.0, factor=factor)

    def indices(self, columns: NDArray[np.int64]) -> NDArray[np.int64]:
        return -1 - columns if self.on_window else columns


def _maps(model: Model) -> list[_Map]:
    """Return the layers in order, and then the shortcut."""
    maps = [_Map(a.matrix, a.bias.values, a.activation.name, False) for a in model.stack]
    if maps:
        rows = model.stack[0].weights
        waves = tuple(row for row in rows if isinstance(row, Fourier))
        waves = waves if len(waves) == len(rows) else ()
        maps[0] = maps[0]._replace(on_window=True, scale=model.gain_value, waves=waves)
    if not maps or model.shortcut_values.any():
        maps.append(_Map(model.shortcut_values[None], np.zeros(1), "identity", True))
    return maps


def _used(matrix: FloatArray) -> NDArray[np.int64]:
    """Return the columns that matter, last first: a sum should wait for its newest term only."""
    return np.flatnonzero(matrix.any(axis=0))[::-1]


def _is_delicate(part: _Map) -> bool:
    """Say whether the sums must be taken directly, and of the weights as they are.

    Under ``sign``, a sum that is exactly zero has to come out so. Rescaled weights may overflow.
    """
    return part.activation == "sign" or not np.isfinite(part.scale * np.abs(part.matrix).max())


def _far_stages(builder: L.Builder, part: _Map) -> list[dict[int, int]]:
    """Return the stages that take over the distant lags, if that pays."""
    if not part.on_window or part.matrix.shape[1] <= DIRECT_LAGS or _is_delicate(part):
        return []
    used = _used(part.matrix)
    if len(used) <= SPARSE_LAGS or used[0] < DIRECT_LAGS:
        return []
    if 0 < sliding.term_count(part.waves) <= SLIDING_TERMS * len(part.waves):
        return sliding.stages(builder, part.waves, part.factor)
    return convolution.stages(builder, part.matrix[:, : used[0] + 1])


def _listed(
    builder: L.Builder, part: _Map, columns: NDArray[np.int64], width: int
) -> dict[int, int]:
    weights = np.zeros((len(columns), width))
    weights[:, : len(part.matrix)] = part.matrix[:, columns].T
    return {
        L.WIDTH: width,
        L.COUNT: len(columns),
        L.LISTED: builder.place(part.indices(columns)),
        L.LISTED_WEIGHTS: builder.place(weights),
    }


def _path_sums(builder: L.Builder, part: _Map, near: int, held: int) -> dict[int, int]:
    """Split the first ``near`` columns, or all for 0, into a span and a list.

    The first ``held`` columns are left out: the perceptron's loop has them in registers.
    """
    matrix = part.matrix[:, : near or None]
    units, width, used = len(matrix), L.padded(len(matrix)), _used(matrix)
    end = near or (used[0] + 1 if len(used) else 0)
    if part.on_window:  # a span must not reach before the buffer
        span = max(0, end - L.RECENT) // LANES * LANES
        start = end - span
    else:
        span, start = L.padded(end), 0
    # Cycles: a listed input is a chain of multiply-adds, and a dot product ends in a reduction.
    by_list = np.count_nonzero(used >= start) * max(4, width / LANES)
    if not near and by_list <= units * (span / LANES + 16):
        span, start = 0, end
    fields = _listed(builder, part, used[(used < start) & (used >= held)], width)
    weights = np.zeros((units, span))
    weights[:, : end - start] = matrix[:, start:end]
    return fields | {
        L.SPAN: span,
        L.SPAN_START: -end if part.on_window else 0,
        L.SPAN_WEIGHTS: builder.place(weights[:, ::-1] if part.on_window else weights),
    }


def _strip_sums(builder: L.Builder, part: _Map) -> dict[int, int]:
    units, fields = len(part.matrix), {}
    if not _is_delicate(part):
        part = part.rescaled()
        fields = {L.TILED: units - units % L.TILE, L.SCALE: builder.place(1.0)}
    return fields | _listed(builder, part, _used(part.matrix), units)


def _common_fields(builder: L.Builder, maps: list[_Map]) -> list[dict[int, int]]:
    records: list[dict[int, int]] = []
    for part in maps:
        units = len(part.matrix)
        linear = part.activation == "identity"
        bias = np.zeros(L.padded(units))
        bias[:units] = part.bias
        records.append(
            {
                L.UNITS: units,
                L.INPUT: -1 if part.on_window else records[-1][L.OUTPUT],
                L.OUTPUT: builder.reserve(units),
                L.FUNCTION: 0 if linear else array_routine(part.activation, 0).address,
                L.SCALE: builder.place(part.scale),
                L.BIAS: builder.place(bias),
            }
        )
    return records


def _perceptron_fields(builder: L.Builder, unit: _Map) -> dict[int, int]:
    recent = np.zeros(L.RECENT)
    recent[: unit.matrix.shape[1]] = unit.matrix[0, : L.RECENT]
    return {
        L.NEAR: path.perceptron_steps.address,
        L.SCALAR: scalar_routine(unit.activation).address,
        L.RECENT_WEIGHTS: builder.place(recent),
    }


def make_plan(model: Model) -> Plan:
    """Lay a model out, compiling or loading the routines that it needs."""
    try:
        with np.errstate(all="ignore"):  # an overflow shows in the path
            return _make_plan(model)
    except MemoryError:
        raise SgenError("not enough memory to lay the network out; use fewer weights") from None


def _make_plan(model: Model) -> Plan:
    builder, maps = L.Builder(), _maps(model)
    header = {L.LAGS: model.lags, L.PATH: path.step_path.address, L.BLOCK: block.step_block.address}
    single = len(maps) == 1 and not _is_delicate(maps[0])
    if single:
        maps = [maps[0].rescaled()]
        header |= _perceptron_fields(builder, maps[0])
    else:
        header[L.NEAR] = path.network_steps.address
    records = _common_fields(builder, maps)
    depth = len(model.stack)
    header[L.RESULT] = records[depth - 1][L.OUTPUT] if depth else 0
    header[L.LINEAR] = records[-1][L.OUTPUT] if len(maps) > depth else 0
    header[L.MAP_COUNT], header[L.SIGNALS] = len(maps), builder.slots

    if model.lags <= STRIP_LAGS:
        strip = [r | _strip_sums(builder, part) for r, part in zip(records, maps, strict=True)]
        header[L.STRIP_STEP] = block.step_strip.address
        header[L.STRIP_MAPS] = builder.records(strip, L.MAP_SIZE)

    stages = [_far_stages(builder, part) for part in maps]
    lengths = [stage[L.LENGTH] for own in stages for stage in own]
    header[L.PERIOD], header[L.HORIZON] = min(lengths, default=2**62), max(lengths, default=1)
    header[L.FAR_START], work = builder.slots, 0
    for record, part, own in zip(records, maps, stages, strict=True):
        near = own[0][L.LENGTH] if own else 0
        record |= _path_sums(builder, part, near, L.RECENT if single else 0)
        record[L.FAR] = builder.reserve(len(part.matrix) * header[L.HORIZON]) if own else 0
        for stage in own:
            stage[L.TARGET] = record[L.FAR]
        work += record[L.WIDTH] * (record[L.COUNT] + 32) + record[L.UNITS] * record[L.SPAN]
    header[L.MAPS], header[L.WORK] = builder.records(records, L.MAP_SIZE), builder.slots
    header[L.STAGE_COUNT] = len(lengths)
    header[L.STAGES] = builder.records([stage for own in stages for stage in own], L.STAGE_SIZE)
    # The stages start afresh in each call, at the cost of about a window of steps.
    chunk = L.padded(4 * model.lags, header[L.HORIZON]) if lengths else 1
    chunk = max(chunk, min(CALL_WORK // work, max(2**14, model.lags)))
    return Plan(model.lags, builder.program(header), chunk)
