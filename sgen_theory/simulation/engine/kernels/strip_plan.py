"""The operations laid out for a strip: in tiles, with a rectifier and its read-out fused."""

from collections.abc import Iterator

import numpy as np

from ....model.activations import ACTIVATIONS
from . import layout as L
from .layout import STRIP, TILE, Builder, Fields
from .operations import Map, Operation, Pairwise, pairwise_routine, used_columns

_RECTIFIER = ACTIVATIONS["relu"].formula


def strip_fields(
    builder: Builder, operations: dict[int, Operation], terms: list[int]
) -> Iterator[tuple[int, Fields]]:
    """Yield each operation's slot, and the fields in which a strip's record is not a path's."""
    left = {
        slot: part.rescaled() if isinstance(part, Map) and not part.is_delicate else part
        for slot, part in operations.items()
    }
    rectifies = any(part.activation.formula == _RECTIFIER for part in left.values())
    readers = _only_readers(left, terms, builder.slots) if rectifies else {}
    for slot in operations:
        if isinstance(part := left[slot], Pairwise):
            routine = pairwise_routine(part.kind, STRIP).address
            yield slot, {L.PAIRWISE: routine, L.LISTED: builder.place(part.pairs * STRIP)}
            continue
        fields = _map_fields(builder, part)
        tiled, reader = fields[L.TILED], left.get(readers.get(slot, -1))
        if tiled and fields[L.RECTIFIED] and isinstance(reader, Map) and _adds_up(reader):
            weights = reader.matrix[0]
            fields[L.READ_OUT] = builder.place(weights[:tiled])
            left[readers[slot]] = reader._replace(
                matrix=np.r_[1.0, weights[tiled:]][None],
                inputs=slot + np.r_[0, tiled : part.units],
            )
        yield slot, fields


def _map_fields(builder: Builder, part: Map) -> Fields:
    columns = used_columns(part.matrix)
    weights = part.matrix.take(columns, axis=1)
    tiled = 0 if part.is_delicate else part.units - part.units % TILE
    tiles = weights[:tiled].reshape(tiled // TILE, TILE, len(columns))
    weights[:tiled] = tiles.swapaxes(1, 2).reshape(tiled, len(columns))
    rows = -1 - columns if part.inputs is None else part.inputs[columns]
    fields = {
        L.TILED: tiled,
        L.SCALE: builder.place(part.scale),
        L.COUNT: len(columns),
        L.LISTED: builder.place(rows * STRIP),
        L.LISTED_WEIGHTS: builder.shared(weights),
        L.RECTIFIED: int(part.activation.formula == _RECTIFIER),
    }
    return fields | {L.FUNCTION: 0} if fields[L.RECTIFIED] else fields


def _adds_up(reader: Map) -> bool:
    """Say whether the only reader of a map's units is one unit, whose sum may be split.

    A weight of zero is left out of a sum, so that an infinite unit does not spoil it.
    """
    return reader.units == 1 and not reader.is_delicate and bool(reader.matrix.all())


def _only_readers(operations: dict[int, Operation], terms: list[int], slots: int) -> dict[int, int]:
    """Map an operation to its only reader, if that reads all its units in order and no others."""
    inputs = {
        slot: part.pairs.ravel() if isinstance(part, Pairwise) else part.inputs
        for slot, part in operations.items()
    }
    read = {slot: own for slot, own in inputs.items() if own is not None and len(own)}
    counts = np.bincount(np.concatenate([terms, *read.values()]), minlength=slots)
    return {
        first: slot
        for slot, own in read.items()
        if (first := int(own[0])) in operations
        and np.array_equal(own, first + np.arange(operations[first].units))
        and (counts[own] == 1).all()
    }
