"""A model laid out for the kernels, with the cheapest way to take each of its sums."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....core.exact import exact, to_float
from ....model.network import Model
from . import block, convolution, path, sliding
from . import layout as L
from .forms import array_routine, scalar_routine
from .fused import MOST_INSTRUCTIONS, fused_routines
from .lanes import LANES
from .layout import Fields
from .operations import Lowering, Map, Operation, Pairwise, pairwise_routine, used_columns
from .recipe import Recipe, recipe_for
from .strip_plan import strip_fields

# Up to this many lags, a direct sum hides behind the latency of the activation.
DIRECT_LAGS = 256
# A window that uses no more lags than this is summed directly, however far apart they are.
SPARSE_LAGS = 32
# Past this many lags, a strip's windows leave the cache and its paths are faster one by one.
STRIP_LAGS = 256
# With more Fourier components for each unit than this, convolution is faster than sliding.
SLIDING_TERMS = 8
# Multiply-adds in one call: some hundredths of a second, so that an interrupt is noticed.
CALL_WORK = 2**26
# What a unit's activation costs, in multiply-adds.
_UNIT_WORK = 32
# In cycles: the wait for one multiply-add of a chain, and the reduction that ends a dot product.
_LATENCY, _REDUCTION = 4, 16


class Plan(NamedTuple):
    """``program`` is all that the kernels need. ``chunk`` is a good number of steps a call."""

    lags: int
    program: NDArray[np.int64]
    chunk: int


def _far_stages(builder: L.Builder, part: Operation) -> list[Fields]:
    """Return the stages that take over the distant lags, if that pays."""
    if isinstance(part, Pairwise) or part.inputs is not None:
        return []
    if part.matrix.shape[1] <= DIRECT_LAGS or part.is_delicate:
        return []
    used = used_columns(part.matrix)
    if len(used) <= SPARSE_LAGS or used[0] < DIRECT_LAGS:
        return []
    if 0 < sliding.term_count(part.waves) <= SLIDING_TERMS * len(part.waves):
        return sliding.stages(builder, part.waves, part.factor)
    return convolution.stages(builder, part.matrix[:, : used[0] + 1])


def _listed(builder: L.Builder, part: Map, columns: NDArray[np.int64], width: int) -> Fields:
    weights = np.zeros((len(columns), width))
    weights[:, : part.units] = part.matrix.take(columns, axis=1).T
    return {
        L.WIDTH: width,
        L.COUNT: len(columns),
        L.LISTED: builder.place(-1 - columns if part.inputs is None else part.inputs[columns]),
        L.LISTED_WEIGHTS: builder.shared(weights),
    }


def _span(part: Map, end: int, sizes: dict[int, int]) -> tuple[int, Fields]:
    """Return the first column of the longest span that ends with the column before ``end``."""
    if part.inputs is None:  # a span must not reach before the buffer
        span = max(0, end - L.RECENT) // LANES * LANES
        return end - span, {L.SPAN: span, L.SPAN_START: -end}
    first, count = int(part.inputs[0]) if end else 0, len(part.inputs)
    if sizes.get(first) != count or (part.inputs != np.arange(first, first + count)).any():
        return end, {L.SPAN: 0}  # only one operation's whole output is sure to lie in a row
    padding = first + count if L.padded(end) > count else 0
    return 0, {L.SPAN: L.padded(end), L.SPAN_START: first, L.PADDING: padding}


def _path_sums(
    builder: L.Builder, part: Map, sizes: dict[int, int], near: int, held: int
) -> Fields:
    """Split the first ``near`` columns, or all for 0, into a span and a list.

    The first ``held`` columns are left out: the perceptron's loop has them in registers.
    """
    matrix = part.matrix[:, : near or None]
    width, used = L.padded(part.units), used_columns(matrix)
    end = near or (int(used[0]) + 1 if len(used) else 0)
    start, fields = _span(part, end, sizes)
    by_list = np.count_nonzero(used >= start) * max(_LATENCY, width / LANES)
    if not near and by_list <= part.units * (fields[L.SPAN] / LANES + _REDUCTION):
        start, fields = end, {L.SPAN: 0}
    else:
        weights = np.zeros((part.units, fields[L.SPAN]))
        weights[:, : end - start] = matrix[:, start:end]
        fields[L.SPAN_WEIGHTS] = builder.place(weights[:, ::-1] if part.inputs is None else weights)
    return fields | _listed(builder, part, used[(used < start) & (used >= held)], width)


def _common_fields(builder: L.Builder, slot: int, part: Operation) -> Fields:
    """Return an operation's record for one path, but for a map's sums."""
    width, activation = L.padded(part.units), part.activation
    function = 0 if activation.is_identity else array_routine(activation.formula).address
    fields = {L.UNITS: part.units, L.WIDTH: width, L.OUTPUT: slot, L.FUNCTION: function}
    if isinstance(part, Pairwise):
        lanes = LANES if part.is_in_vectors else 1
        pairs = builder.place(np.resize(part.pairs, (width, 2))[::lanes])
        return fields | {L.PAIRWISE: pairwise_routine(part.kind, lanes).address, L.LISTED: pairs}
    bias = np.zeros(width)
    if part.bias is not None:
        bias[: part.units] = part.bias
    fields[L.ON_WINDOW] = int(part.inputs is None)
    return fields | {L.SCALE: builder.place(part.scale), L.BIAS: builder.place(bias)}


def _perceptron(graph: Lowering) -> Map | None:
    """Return a graph's one unit on the window, if that is all of it."""
    unit, *others = graph.operations.values()
    if others or graph.terms[1] != L.ZERO or not isinstance(unit, Map) or unit.units > 1:
        return None
    return None if unit.inputs is not None or unit.is_delicate else unit.rescaled()


def _perceptron_fields(builder: L.Builder, unit: Map) -> Fields:
    recent = np.zeros(L.RECENT)
    recent[: unit.matrix.shape[1]] = unit.matrix[0, : L.RECENT]
    return {
        L.NEAR: path.perceptron_steps.address,
        L.SCALAR: scalar_routine(unit.activation.formula).address,
        L.RECENT_WEIGHTS: builder.place(recent),
    }


def _fused_plan(model: Model, recipe: Recipe) -> Plan:
    builder, values = L.Builder(), {k: exact(v, k) for k, v in model.parameters.items()}
    data = [to_float(values[part.name] if part.is_Symbol else part) for part in recipe.data]
    header = {L.LAGS: model.lags, L.DATA: builder.place(np.array(data)), L.SIGNALS: builder.slots}
    header |= fused_routines(recipe.code) | {L.BLOCK: block.step_block.address}
    if model.lags > STRIP_LAGS:
        header[L.STRIP_STEP] = 0
    return Plan(model.lags, builder.program(header), max(2**14, model.lags))


@np.errstate(all="ignore")  # an overflow shows in the path
def make_plan(model: Model) -> Plan:
    """Lay a model out, compiling or loading the routines that it needs."""
    if model.formula is not None:
        recipe = recipe_for(model.formula)
        if len(recipe.code.instructions) <= MOST_INSTRUCTIONS:
            return _fused_plan(model, recipe)
    builder = L.Builder()
    graph = Lowering(model.graph, builder)
    header = {L.LAGS: model.lags, L.PATH: path.step_path.address, L.BLOCK: block.step_block.address}
    header[L.RESULT], header[L.RESULT + 1] = graph.terms
    if (unit := _perceptron(graph)) is not None:
        graph.operations[graph.terms[0]] = unit
        header |= _perceptron_fields(builder, unit)
    else:
        header[L.NEAR] = path.network_steps.address
    constants = {s: op for s, op in graph.operations.items() if type(op) is Map and op.is_constant}
    operations = constants | graph.operations
    header[L.CONSTANT_COUNT], header[L.OPERATION_COUNT] = len(constants), len(operations)
    header[L.SIGNALS] = builder.slots
    records = {slot: _common_fields(builder, slot, part) for slot, part in operations.items()}
    if model.lags <= STRIP_LAGS:
        strip = [
            records[slot] | own for slot, own in strip_fields(builder, operations, graph.terms)
        ]
        header[L.STRIP_STEP] = block.step_strip.address
        header[L.STRIP_OPERATIONS] = builder.records(strip, L.OPERATION_SIZE)
    header |= _path_fields(builder, operations, records, held=0 if unit is None else L.RECENT)

    work = sum(
        r[L.WIDTH] * (r.get(L.COUNT, 0) + _UNIT_WORK) + r[L.UNITS] * r.get(L.SPAN, 0)
        for r in records.values()
    )
    # The stages start afresh in each call, at the cost of about a window of steps.
    chunk = L.padded(4 * model.lags, header[L.HORIZON]) if header[L.STAGE_COUNT] else 1
    chunk = max(chunk, min(CALL_WORK // work, max(2**14, model.lags)))
    return Plan(model.lags, builder.program(header), chunk)


def _path_fields(
    builder: L.Builder, operations: dict[int, Operation], records: dict[int, Fields], held: int
) -> Fields:
    """Complete the records for one path, and return the header's fields for them and the stages."""
    stages = {slot: _far_stages(builder, part) for slot, part in operations.items()}
    lengths = [stage[L.LENGTH] for own in stages.values() for stage in own]
    header = {L.PERIOD: min(lengths, default=2**62), L.HORIZON: max(lengths, default=1)}
    header[L.FAR_START], header[L.STAGE_COUNT] = builder.slots, len(lengths)
    sizes = {slot: part.units for slot, part in operations.items()}
    targeted = []
    for slot, part in operations.items():
        if isinstance(part, Map):
            own = stages[slot]
            far = builder.reserve(part.units * header[L.HORIZON]) if own else 0
            near = own[0][L.LENGTH] if own else 0
            records[slot] |= _path_sums(builder, part, sizes, near, held) | {L.FAR: far}
            targeted += [stage | {L.TARGET: far} for stage in own]
    header[L.OPERATIONS] = builder.records(list(records.values()), L.OPERATION_SIZE)
    return header | {L.STAGES: builder.records(targeted, L.STAGE_SIZE), L.WORK: builder.slots}
