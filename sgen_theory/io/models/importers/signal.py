"""Tensors that depend on the window, on which another tool's computation is repeated.

Every entry is an affine function of *units*: the inputs, activations and products. Linear steps are
only composed, so scalers, reshapes, convolutions and pooling fold into the neighbouring weights.
"""

import math
from bisect import bisect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ....core.arrays import FloatArray, whole_number
from ....core.errors import SgenError
from ....core.exact import exact
from ....core.limits import MAX_LAGS, MAX_POWER, MAX_WEIGHTS
from ....model.activations import Activation, activation
from ....model.formulas.elementary import power

INSTEAD = "sg.from_function takes any model by its values"
MAX_UNITS = 2_000_000
IDENTITY = activation("identity")


class Unsupported(SgenError):
    """A step that no graph can hold."""


def unsupported(what: str) -> Unsupported:
    """Return the refusal of a step, which names it and the way round."""
    return Unsupported(f"{what} is not supported; {INSTEAD}")


class Units(NamedTuple):
    """Units ``function(argument)``, or the products of two arguments. The inputs have none."""

    numbers: range
    depth: int
    function: Activation = IDENTITY
    arguments: tuple["Signal", ...] = ()

    @property
    def are_sums(self) -> bool:
        """Whether the units only hold weighted sums, so that these are computed once."""
        return len(self.arguments) == 1 and self.function.is_identity


class Tape:
    """All the units of one computation, numbered in the order of their making."""

    def __init__(self, inputs: int) -> None:
        self.groups = [Units(range(inputs), 0)]
        self.starts = [0]
        self.shares_weights = False  # as a convolution does, which a dense layer would waste

    @property
    def size(self) -> int:
        """The number of units."""
        return self.groups[-1].numbers.stop

    def groups_of(self, units: Any) -> list[Units]:
        """Return the groups that hold some units."""
        if not len(units):
            return []
        first = int(units.min())
        if (lowest := self.groups[bisect(self.starts, first) - 1]).numbers.stop > units.max():
            return [lowest]
        distinct = first + np.flatnonzero(np.bincount(units - first))
        found = np.searchsorted(self.starts, distinct, side="right") - 1
        return [self.groups[index] for index in dict.fromkeys(found.tolist())]


class Signal:
    """The tensor ``constant + matrix @ units``, with the shape of ``constant``."""

    # NumPy must leave ``array + signal`` to the methods below.
    __array_ufunc__ = None

    def __init__(self, tape: Tape, matrix: Any, constant: Any) -> None:
        self.tape, self._matrix = tape, matrix
        self.constant: FloatArray = np.asarray(constant, dtype=np.float64)

    @property
    def matrix(self) -> Any:
        """The sparse weights: a row for each entry, and a column for each unit made so far."""
        if self._matrix.shape[1] < self.tape.size:
            self._matrix.resize(self.constant.size, self.tape.size)
        return self._matrix

    @property
    def shape(self) -> tuple[int, ...]:
        """The tensor's shape."""
        return self.constant.shape

    @property
    def positions(self) -> Any:
        """The entries' numbers, in the tensor's shape. Rearrange them and pass them to ``take``."""
        return np.arange(self.constant.size).reshape(self.shape)

    @property
    def moving(self) -> Any:
        """Whether each entry depends on the window."""
        return np.diff(self._matrix.indptr).reshape(self.shape) > 0

    @property
    def sources(self) -> list[Units]:
        """The groups of units that the entries read."""
        return self.tape.groups_of(self._matrix.indices)

    def lifted(self, value: Any) -> "Signal":
        """Return numbers as a signal of the same computation, and a signal as it is."""
        if isinstance(value, Signal):
            return value
        return Signal(self.tape, sparse.csr_array((np.size(value), self.tape.size)), value)

    def take(self, positions: Any) -> "Signal":
        """Return the chosen entries, in the shape of ``positions``."""
        require_size(np.size(positions))
        chosen = np.ravel(positions)
        if np.array_equal(chosen, np.arange(self.constant.size)):
            return self if np.shape(positions) == self.shape else self.reshape(np.shape(positions))
        require_size(np.diff(self._matrix.indptr)[chosen].sum())
        return Signal(self.tape, self._matrix[chosen], self.constant.ravel()[positions])

    def reshape(self, shape: Sequence[int]) -> "Signal":
        """Return the same entries in another shape."""
        return Signal(self.tape, self._matrix, self.constant.reshape(shape))

    def __getitem__(self, index: Any) -> "Signal":
        return self.take(self.positions[index])

    def weighted(self, positions: Any, weights: Any) -> "Signal":
        """Return the sums over the last axis of ``weights * self.take(positions)``."""
        weights = np.asarray(weights, dtype=np.float64)
        shape = np.broadcast_shapes(positions.shape, weights.shape)
        require_size(math.prod(shape[:-1]))
        moves = np.broadcast_to(self.moving.ravel()[positions].any(axis=-1), shape[:-1])
        require_size(int(moves.sum()) * shape[-1])
        if len({group.depth for group in self.sources}) > 1:
            self.settle()  # or each residual block would read all the blocks before it
        # Sizes are limited, so 32-bit indices do, and halve the cost of a product.
        parts, rows = (weights, positions.astype(np.int32)), ... if moves.all() else moves
        data, columns = (np.broadcast_to(part, shape)[rows].ravel() for part in parts)
        ends = _row_ends(moves) * shape[-1]
        step = sparse.csr_array((data, columns, ends), (moves.size, self.constant.size))
        widest = min(shape[-1] * np.diff(self._matrix.indptr).max(initial=0), self.tape.size)
        if moves.sum() * widest > MAX_WEIGHTS:
            self.settle()
        factors = np.broadcast_arrays(self.constant.ravel()[positions], weights)
        return Signal(self.tape, step @ self.matrix, np.einsum("...k,...k->...", *factors))

    def settle(self) -> "Signal":
        """Make the entries units of their own, if they are sums. Their values stay the same."""
        if np.diff(self._matrix.indptr).max(initial=0) > 1:
            held = _new_units(IDENTITY, [self], self.constant)
            self._matrix, self.constant = held.matrix, held.constant
        return self

    def is_close(self, other: "Signal", rounding: float = 2e-15) -> bool:
        """Say whether another signal has the same weights, but for this share of their size."""
        return self.shape == other.shape and all(
            abs(mine - theirs).max() <= rounding * abs(mine).max()
            for mine, theirs in ((self.matrix, other.matrix), (self.constant, other.constant))
        )

    def broadcast(self, shape: tuple[int, ...]) -> "Signal":
        """Return the tensor repeated as NumPy would to meet one of this shape."""
        shape = np.broadcast_shapes(self.shape, shape)
        return self if shape == self.shape else self.take(np.broadcast_to(self.positions, shape))

    def __matmul__(self, other: Any) -> "Signal":
        return _matrix_product(self, other)

    def __rmatmul__(self, other: Any) -> "Signal":
        return _matrix_product(other, self)

    def __mul__(self, factor: Any) -> "Signal":
        if isinstance(factor, Signal):
            return _product(self.broadcast(factor.shape), factor.broadcast(self.shape))
        factor = np.asarray(factor, dtype=np.float64)
        wide = self.broadcast(factor.shape)
        matrix = wide._matrix.copy()
        matrix.data *= np.repeat(np.broadcast_to(factor, wide.shape), np.diff(matrix.indptr))
        matrix.eliminate_zeros()
        return Signal(self.tape, matrix, wide.constant * factor)

    def __add__(self, other: Any) -> "Signal":
        if not isinstance(other, Signal):
            wide = self.broadcast(np.shape(other))
            return Signal(self.tape, wide._matrix, wide.constant + other)
        left, right = self.broadcast(other.shape), other.broadcast(self.shape)
        return Signal(self.tape, left.matrix + right.matrix, left.constant + right.constant)

    def __truediv__(self, divisor: Any) -> "Signal":
        if isinstance(divisor, Signal):
            return self * (1 / divisor)
        return self * (1 / np.asarray(divisor, dtype=np.float64))

    def __rtruediv__(self, other: Any) -> "Signal":
        return self**-1 * other

    def __pow__(self, exponent: Any) -> "Signal":
        if isinstance(exponent, Signal) or len(values := np.unique(exponent)) != 1:
            raise unsupported("a power whose exponent is not one fixed number")
        ratio = exact(float(values[0]), "an exponent")
        if abs(ratio) > MAX_POWER or not ratio:
            raise unsupported(f"the power {ratio}")
        return self if ratio == 1 else self.through(power(ratio))

    def __neg__(self) -> "Signal":
        return self * -1.0

    def __sub__(self, other: Any) -> "Signal":
        return self + -other

    def __rsub__(self, other: Any) -> "Signal":
        return -self + other

    __radd__ = __add__
    __rmul__ = __mul__

    def through(self, function: str | Activation) -> "Signal":
        """Return the activation of every entry."""
        if (function := activation(function)).is_identity:
            return self
        return _new_units(function, [self], function.function(self.constant))


def inputs(size: int) -> Signal:
    """Return a new computation's row of inputs."""
    whole_number(size, "the number of inputs", maximum=MAX_LAGS)
    return Signal(Tape(size), sparse.eye_array(size, format="csr"), np.zeros((1, size)))


def rearranged(move: Callable[..., Any], *tensors: Any) -> Any:
    """Return what ``move`` makes of some tensors, if it only copies their entries or puts zeros.

    It is run on the entries' numbers, and returns an array or a list of them.
    """
    first = next(tensor for tensor in tensors if isinstance(tensor, Signal))
    parts = [first.lifted(tensor) for tensor in (0.0, *tensors)]
    starts = np.cumsum([part.constant.size for part in parts])
    moved = move(*(start + part.positions for start, part in zip(starts, parts[1:], strict=False)))
    results = [np.asarray(m, np.int64) for m in (moved if isinstance(moved, list) else [moved])]
    if len(tensors) == 1 and all(result.all() for result in results):
        taken = [first.take(result - 1) for result in results]
    else:
        matrix = sparse.vstack([part.matrix for part in parts], format="csr")
        pool = Signal(first.tape, matrix, np.concatenate([p.constant.ravel() for p in parts]))
        taken = list(map(pool.take, results))
    return taken if isinstance(moved, list) else taken[0]


def require_size(weights: Any) -> None:
    """Refuse a step that needs more weights than a model may have."""
    if weights > MAX_WEIGHTS:
        raise Unsupported(
            f"the number of weights, written out, passes the limit of {MAX_WEIGHTS:,}; {INSTEAD}"
        )


def _new_units(function: Activation, arguments: list[Signal], otherwise: Any) -> Signal:
    """Return a unit for each entry at which all arguments move, and ``otherwise`` elsewhere."""
    tape, moves = arguments[0].tape, np.logical_and.reduce([a.moving for a in arguments])
    chosen = np.flatnonzero(moves)
    numbers = range(tape.size, tape.size + len(chosen))
    if numbers.stop > MAX_UNITS:
        raise unsupported(f"a network of more than {MAX_UNITS:,} units")
    if numbers:
        held = tuple(a.take(chosen).reshape([-1]) for a in arguments)  # new: a may yet settle
        depth = 1 + max(group.depth for part in held for group in part.sources)
        tape.groups.append(Units(numbers, depth, function, held))
        tape.starts.append(numbers.start)
    columns = np.arange(numbers.start, numbers.stop, dtype=np.int32)
    parts = np.ones(len(chosen)), columns, _row_ends(moves)
    matrix = sparse.csr_array(parts, (moves.size, tape.size))
    return Signal(tape, matrix, np.where(moves, 0.0, otherwise))


def _row_ends(moves: Any) -> Any:
    """Return where the rows end in a sparse matrix with one weight for each entry that moves."""
    return np.append(False, moves).cumsum(dtype=np.int32)


def _product(a: Signal, b: Signal) -> Signal:
    if a is b:
        return a.through("square")
    if (gated := _self_gated(a, b) or _self_gated(b, a)) is not None:
        return gated
    products = _new_units(IDENTITY, [a, b], 0.0)
    if products.moving.all():
        return products
    # An entry with a fixed factor, such as a first state of zero, stays linear.
    fixed_a, fixed_b = ~a.moving, ~b.moving
    return products + b * (a.constant * fixed_a) + a * (b.constant * (fixed_b & ~fixed_a))


def _self_gated(value: Signal, gate: Signal) -> Signal | None:
    """Recognise u logistic(u) and u (1 + erf(u)), which is how exporters write SiLU and GELU."""
    groups, moves = gate.sources, gate.moving
    if len(groups) != 1 or (name := groups[0].function.name) not in ("logistic", "erf"):
        return None
    (inner,), weights = groups[0].arguments, gate.matrix
    if (
        not np.array_equal(moves, value.moving)
        or not np.array_equal(weights.indices, groups[0].numbers)
        or weights.nnz != moves.sum()
        or not np.array_equal(gate.constant[moves], weights.data * (name == "erf"))
    ):
        return None
    outer = value[moves]
    sizes = [abs(part.matrix).max() for part in (outer, inner)]
    if not outer.is_close(inner * (sizes[0] / sizes[1])):
        return None
    height = np.zeros(gate.shape)
    height[moves] = weights.data
    stretch = sizes[1] / sizes[0] * (math.sqrt(2) if name == "erf" else 1)
    units = (value * stretch).through("gelu" if name == "erf" else "silu")
    fixed = np.where(moves, 0.0, value.constant * gate.constant)
    return units * (height * (1 + (name == "erf")) / stretch) + fixed


def _matrix_product(left: Any, right: Any) -> Signal:
    """Return ``left @ right`` by NumPy's rules. One of them, or both, is a signal."""
    a, b = (
        side.positions if isinstance(side, Signal) else np.asarray(side) for side in (left, right)
    )
    if not a.ndim or not b.ndim or a.shape[-1] != b.shape[-min(2, b.ndim)]:
        raise SgenError(f"shapes {a.shape} and {b.shape} have no matrix product; check lags")
    if b.ndim > 1:
        a, b = a[..., None, :], np.swapaxes(b, -1, -2)
        b = b[..., None, :, :] if a.ndim > 2 else b
    return contracted(left, a, right, b)


def contracted(left: Any, a: Any, right: Any, b: Any) -> Signal:
    """Return sums of products over the last axis. ``a`` and ``b`` are weights or positions."""
    if isinstance(left, Signal) and isinstance(right, Signal):
        terms = left.settle().take(a) * right.settle().take(b)
        return terms.weighted(terms.positions, [1.0])
    signal, positions, weights = (left, a, b) if isinstance(left, Signal) else (right, b, a)
    signal.tape.shares_weights |= signal.moving.ravel()[positions].any(axis=-1).sum() > 1
    return signal.weighted(positions, weights)  # type: ignore[no-any-return]
