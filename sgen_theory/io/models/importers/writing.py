"""A followed computation written as a plain stack of layers if it is one, or else as a graph."""

import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from scipy import sparse

from ....core.arrays import FloatArray
from ....core.limits import MAX_LAYERS, MAX_WEIGHTS
from ....model.activations import ACTIVATIONS
from ....model.expression import Expression, filters
from ....model.graph import Graph
from ....model.layers import Layer, layer
from ....model.weights import Matrix, matrix
from .signal import IDENTITY, Signal, Tape, Units, require_size

# Weights are kept as one dense table if at least this share of it is not zero.
_DENSE = 0.5
# Up to this many weights, zeros cost less than the many small nodes that would avoid them.
_SMALL_STACK = 4096
# A row with up to this many terms of its own adds them one by one, as a residual connection does.
_FEW_TERMS = 3


def written(output: Signal) -> tuple[Sequence[Layer] | Graph, FloatArray | None]:
    """Return the layers or the graph, and the shortcut, that compute a signal of one entry."""
    tape, weights, bias = output.tape, output.matrix.toarray()[0], output.constant.ravel()
    for group in reversed(tape.groups):  # sums are opened, so that the shortcut is all there
        if group.are_sums and (shares := weights[_span(group)].copy()).any():
            weights[_span(group)] = 0
            weights += shares @ group.arguments[0].matrix
            bias = bias + shares @ group.arguments[0].constant
    shortcut = weights[_span(tape.groups[0])].copy()
    weights[_span(tape.groups[0])] = 0
    if not weights.any():
        return ([layer([np.zeros(len(shortcut))], bias)] if bias.any() else []), shortcut
    needed, used = weights != 0, np.flatnonzero(weights)
    row = sparse.csr_array((weights[used], used, [0, len(used)]), (1, len(weights)))
    body = Signal(tape, row, bias)
    for group in reversed(tape.groups):
        for argument in group.arguments:
            rows = np.repeat(needed[_span(group)], np.diff(argument.matrix.indptr))
            needed[argument.matrix.indices[rows]] = True
    layers = _stack(body, needed) or _Writer(tape, needed).graph(body)
    return layers, (shortcut if shortcut.any() else None)


def _span(group: Units) -> slice:
    return slice(group.numbers.start, group.numbers.stop)


def _stack(body: Signal, needed: Any) -> list[Layer] | None:
    """Return the layers, if each reads only the one before it and has one activation."""
    tape = body.tape
    kept = needed | (not tape.shares_weights)
    kept[_span(tape.groups[0])] = True
    tables, signals, function = [], [body], IDENTITY
    while signals:
        parts = [signal.matrix for signal in signals]
        weights = sparse.vstack(parts, format="csr") if parts[1:] else parts[0]
        feeding = tape.groups_of(weights.indices)
        if len({(group.depth, group.function) for group in feeding}) > 1 or any(
            group.depth and (group.function.is_identity or group.function.name not in ACTIVATIONS)
            for group in feeding
        ):
            return None
        columns = np.concatenate([np.array(g.numbers)[kept[_span(g)]] for g in feeding])
        tables.append((weights, columns, np.concatenate([s.constant for s in signals]), function))
        signals = [part[kept[_span(group)]] for group in feeding for part in group.arguments]
        function = feeding[0].function
    size = sum(weights.shape[0] * len(columns) for weights, columns, *_ in tables)
    used = sum(weights.nnz for weights, *_ in tables)
    is_wasteful = tape.shares_weights and size > max(_SMALL_STACK, used / _DENSE)
    if is_wasteful or size > MAX_WEIGHTS or len(tables) > MAX_LAYERS:
        return None
    layers = [layer(_dense(w, columns), bias, f) for w, columns, bias, f in tables[::-1]]
    last = layers[-1]
    return layers[:-1] if last.matrix.tolist() == [[1.0]] and not last.bias.values.any() else layers


def _dense(weights: Any, columns: Any) -> FloatArray:
    """Return the columns that hold all the weights, without the cost of sparse indexing."""
    places, count, width = np.zeros(weights.shape[1], int), weights.shape[0], len(columns)
    places[columns] = np.arange(width)
    cells = np.repeat(np.arange(count) * width, np.diff(weights.indptr)) + places[weights.indices]
    return np.bincount(cells, weights.data, count * width).reshape(count, width).astype(float)


class _Writer:
    """Makes an expression of each group's needed units, without writing out many zeros."""

    def __init__(self, tape: Tape, needed: Any) -> None:
        self.tape, self.needed, self.inputs = tape, needed, len(tape.groups[0].numbers)
        self.ranks = np.cumsum(needed) - needed  # how many needed units come before each
        self.made: dict[int, Expression] = {}
        self.tables: dict[tuple[int, bytes], Matrix] = {}
        self.weights = 0

    def graph(self, body: Signal) -> Graph:
        for group in self.tape.groups[1:]:
            if (rows := self.needed[_span(group)]).any():
                value = reduce(operator.mul, (self._affine(part[rows]) for part in group.arguments))
                is_plain = group.function.is_identity
                self.made[group.numbers.start] = (
                    value if is_plain else value.through(group.function)
                )
        return self._affine(body).graph()

    def _affine(self, signal: Signal) -> Expression:
        weights, terms = signal.matrix.sorted_indices(), []
        count = weights.shape[0]
        rows = np.repeat(np.arange(count), np.diff(weights.indptr))
        is_input = weights.indices < self.inputs
        if is_input.sum() >= _DENSE * count * self.inputs or (
            is_input.all() and count <= len(np.unique(weights.indices))
        ):
            terms.append(filters(self._table(weights[:, : self.inputs].toarray())))
            weights = _only(weights, ~is_input)
            rows = rows[~is_input]
        _, column, readers = np.unique(weights.indices, return_inverse=True, return_counts=True)
        is_own = readers[column] == 1
        if np.bincount(rows[is_own], minlength=1).max() <= _FEW_TERMS < count:
            terms += self._one_by_one(_only(weights, is_own))
            weights = _only(weights, ~is_own)
        terms += self._in_blocks(weights)
        value = reduce(operator.add, terms)
        return value + signal.constant if signal.constant.any() else value

    def _one_by_one(self, weights: Any) -> list[Expression]:
        """Return a term for the first weight of every row, one for the second, and so on."""
        counts, terms = np.diff(weights.indptr), []
        for place in range(counts.max()):
            entries = np.minimum(weights.indptr[:-1] + place, weights.nnz - 1)
            factors = np.where(place < counts, weights.data[entries], 0.0)
            units = self._units(weights.indices[entries])
            terms.append(units if (factors == 1).all() else units * factors)
        return terms

    def _in_blocks(self, weights: Any) -> list[Expression]:
        """Return the sums as terms, with one table for all rows that read the same units."""
        if not weights.nnz:
            return []
        count, longest = weights.shape[0], np.diff(weights.indptr).max()
        blocks: dict[bytes, list[int]] = {}
        if weights.nnz >= _DENSE * count * len(np.unique(weights.indices)):
            blocks[b""] = list(range(count))
        else:
            for row, read in enumerate(np.split(weights.indices, weights.indptr[1:-1])):
                blocks.setdefault(read.tobytes(), []).append(row)
        if (
            len(blocks) > longest
            and count * longest * _DENSE <= weights.nnz
            and (longest <= _FEW_TERMS or 2 * len(blocks) > count)
        ):
            return self._one_by_one(weights)
        parts = []
        for rows in blocks.values():
            block = weights[rows]
            read = np.unique(block.indices if block.nnz else weights.indices[:1])
            parts.append(self._table(block[:, read].toarray()) @ self._units(read))
        return [_picked(parts, np.argsort(np.concatenate(list(blocks.values()))))]

    def _units(self, numbers: Any) -> Expression:
        if numbers.min() < self.inputs and 0 not in self.made:
            read = np.flatnonzero(self.needed[: self.inputs])
            require_size(len(read) * self.inputs)
            self.made[0] = filters(self._table(1.0 * np.equal.outer(read, range(self.inputs))))
        starts = np.array([group.numbers.start for group in self.tape.groups_of(numbers)])
        which = np.searchsorted(starts, numbers, side="right") - 1
        places = self.ranks[numbers] - self.ranks[starts[which]]
        parts = [_picked([self.made[start]], places[which == k]) for k, start in enumerate(starts)]
        return _picked(parts, np.argsort(np.argsort(which, kind="stable")))

    def _table(self, weights: FloatArray) -> Matrix:
        """Return weights as a matrix, which the steps of a recurrence or a convolution share."""
        self.weights += weights.size
        require_size(self.weights)
        if (key := (len(weights), weights.tobytes())) not in self.tables:
            self.tables[key] = matrix(weights, "weights")
        return self.tables[key]


def _only(weights: Any, entries: Any) -> Any:
    """Return a sparse matrix with only some of its entries."""
    ends = np.r_[0, np.cumsum(entries)][weights.indptr]
    return sparse.csr_array((weights.data[entries], weights.indices[entries], ends), weights.shape)


def _picked(parts: list[Expression], places: Any) -> Expression:
    whole = parts[0].join(*parts[1:]) if parts[1:] else parts[0]
    return whole if np.array_equal(places, np.arange(whole.units)) else whole[places]
