"""Explicit SIMD for Numba: Python arithmetic on ``Lanes`` emits LLVM vector instructions.

A function marked ``@traced`` runs once, while a kernel that calls it is compiled. Python loops in
it are unrolled, and ``loop`` makes one that runs in the kernel. LLVM splits a vector into the
registers that the processor has, so the same code serves any machine. No fast-math flag is set:
NaN, overflow and the order of sums are as written.
"""

import inspect
import struct
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

LANES = 8
_REAL, _WORD, _POSITION = ir.DoubleType(), ir.IntType(64), ir.IntType(32)


def register_lanes() -> int:
    """Return the floats in a register of the processor compiled for: 8 with AVX-512, or else 4.

    Sums that outnumber the registers go through memory, at half the speed.
    """
    *_, features = cpu_target.target_context.codegen().magic_tuple()
    return LANES if "+avx512f" in features else LANES // 2


def _operator(real: str, whole: str, *prefix: str, swap: bool = False) -> Callable[..., "Lanes"]:
    def method(self: "Lanes", other: Any) -> "Lanes":
        a, b = _matched(other, self) if swap else _matched(self, other)
        emit = getattr(self.builder, real if self.item == _REAL else whole)
        return self.new(emit(*prefix, a, b))

    return method


class Lanes:
    """A float or an integer of the kernel, or a vector of them. A scalar combines with a vector."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value
        self.width: int = getattr(value.type, "count", 0)
        self.item = value.type.element if self.width else value.type

    __add__ = __radd__ = _operator("fadd", "add")
    __sub__, __rsub__ = _operator("fsub", "sub"), _operator("fsub", "sub", swap=True)
    __mul__ = __rmul__ = _operator("fmul", "mul")
    __truediv__, __rtruediv__ = _operator("fdiv", ""), _operator("fdiv", "", swap=True)
    __and__, __or__, __xor__ = _operator("", "and_"), _operator("", "or_"), _operator("", "xor")
    __lshift__, __rshift__ = _operator("", "shl"), _operator("", "lshr")
    __lt__ = _operator("fcmp_ordered", "icmp_signed", "<")
    __le__ = _operator("fcmp_ordered", "icmp_signed", "<=")
    __gt__ = _operator("fcmp_ordered", "icmp_signed", ">")
    equals = _operator("fcmp_ordered", "icmp_signed", "==")

    def __neg__(self) -> "Lanes":
        return self.new(self.builder.fneg(self.value))

    def __abs__(self) -> "Lanes":
        return builtin("fabs", self)

    def __getitem__(self, lane: int) -> "Lanes":
        return self.new(self.builder.extract_element(self.value, _POSITION(lane)))

    def new(self, value: Any) -> "Lanes":
        """Wrap another LLVM value of the same kernel."""
        return Lanes(self.builder, value)

    def constants(self, values: list[float] | list[int]) -> "Lanes":
        """Return a constant vector."""
        item = _REAL if isinstance(values[0], float) else _WORD
        return self.new(ir.VectorType(item, len(values))([item(value) for value in values]))

    def reinterpreted(self) -> "Lanes":
        """Return the bits of floats as integers, or those of integers as floats."""
        item = _WORD if self.item == _REAL else _REAL
        kind = ir.VectorType(item, self.width) if self.width else item
        return self.new(self.builder.bitcast(self.value, kind))

    def as_float(self) -> "Lanes":
        """Return a vector of signed integers as floats."""
        return self.new(self.builder.sitofp(self.value, ir.VectorType(_REAL, self.width)))

    def pick(self, lanes: Any) -> "Lanes":
        """Return the vector of some lanes."""
        mask = ir.VectorType(_POSITION, len(lanes))([_POSITION(lane) for lane in lanes])
        return self.new(self.builder.shuffle_vector(self.value, self.value, mask))

    def folded(self, width: int) -> "Lanes":
        """Add halves until ``width`` lanes are left."""
        if self.width == width:
            return self
        half = self.width // 2
        return (self.pick(range(half)) + self.pick(range(half, self.width))).folded(width)

    def any(self) -> "Lanes":
        """Say whether a comparison holds in some lane."""
        packed = self.builder.bitcast(self.value, ir.IntType(self.width))
        return self.new(self.builder.icmp_unsigned("!=", packed, packed.type(0)))


def _matched(*operands: Any, width: int = 0) -> list[Any]:
    """Return Python numbers, scalars and vectors as LLVM values of one type."""
    known = [operand for operand in operands if isinstance(operand, Lanes)]
    width = max([width] + [operand.width for operand in known])
    item = known[0].item if known else _REAL

    def widened(operand: Any) -> Any:
        if not isinstance(operand, Lanes):
            constant = item(float(operand) if item == _REAL else operand)
            return ir.VectorType(item, width)([constant] * width) if width else constant
        if operand.width == width:
            return operand.value
        empty = ir.VectorType(item, 1)(ir.Undefined)
        single = operand.builder.insert_element(empty, operand.value, _POSITION(0))
        return operand.new(single).pick([0] * width).value

    return [widened(operand) for operand in operands]


def external(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Call a function of LLVM or of the C library, on LLVM values."""
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def builtin(name: str, *operands: Any) -> Lanes:
    """Return one of LLVM's float functions, such as ``sqrt`` or ``copysign``."""
    first = next(operand for operand in operands if isinstance(operand, Lanes))
    values = _matched(*operands)
    width = first.new(values[0]).width
    symbol = f"llvm.{name}.{f'v{width}' if width else ''}f64"
    return first.new(external(first.builder, symbol, values[0].type, *values))


def libm(name: str, x: Lanes) -> Lanes:
    """Return a function of the C library, such as ``erfc``, lane by lane."""
    result = x.value
    for lane in range(x.width):
        value = external(x.builder, name, _REAL, x[lane].value)
        result = x.builder.insert_element(result, value, _POSITION(lane))
    return x.new(result)


def fma(a: Any, b: Any, c: Any) -> Lanes:
    """Return a b + c, rounded once if the processor can."""
    return builtin("fmuladd", a, b, c)


def where(condition: Lanes, chosen: Any, otherwise: Any) -> Lanes:
    """Choose lane by lane. A comparison with NaN is false."""
    values = _matched(chosen, otherwise, width=condition.width)
    return condition.new(condition.builder.select(condition.value, *values))


class Memory:
    """A pointer of the kernel. ``+`` moves it, ``[]`` reads one item."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value

    def __add__(self, offset: Lanes | int) -> "Memory":
        step = offset.value if isinstance(offset, Lanes) else _WORD(offset)
        return Memory(self.builder, self.builder.gep(self.value, [step]))

    def __getitem__(self, offset: Lanes | int) -> Lanes:
        return Lanes(self.builder, self.builder.load((self + offset).value))

    def load(self, width: int = LANES) -> Lanes:
        """Read a vector."""
        kind = ir.VectorType(self.value.type.pointee, width).as_pointer()
        address = self.builder.bitcast(self.value, kind)
        return Lanes(self.builder, self.builder.load(address, align=8))

    def store(self, lanes: Lanes) -> None:
        """Write a scalar or a vector."""
        address = self.builder.bitcast(self.value, lanes.value.type.as_pointer())
        self.builder.store(lanes.value, address, align=8)


def stored(owner: Lanes, name: str, values: Sequence[float]) -> Memory:
    """Return a pointer to a table of constants that is compiled into the kernel."""
    # All compiled code shares one namespace, where a bare "tanh" would hide the C library's.
    name = f"sgen_theory.table.{name}"
    if (table := owner.builder.module.globals.get(name)) is None:
        content = cgutils.make_bytearray(struct.pack(f"{len(values)}d", *values))
        table = cgutils.global_constant(owner.builder, name, content)
        table.align = 8 * LANES
    return Memory(owner.builder, owner.builder.bitcast(table, _REAL.as_pointer()))


class Variable:
    """A value that changes within a ``loop`` or a ``when``."""

    def __init__(self, initial: Lanes) -> None:
        self._builder = initial.builder
        self._slot = cgutils.alloca_once(self._builder, initial.value.type)
        self.set(initial)

    def get(self) -> Lanes:
        """Return the current value."""
        return Lanes(self._builder, self._builder.load(self._slot))

    def set(self, lanes: Lanes) -> None:
        """Replace the value."""
        self._builder.store(lanes.value, self._slot)

    def add_product(self, a: Lanes, b: Lanes) -> None:
        """Add a b."""
        self.set(fma(a, b, self.get()))


def loop(start: Lanes | int, stop: Lanes, step: Lanes | int = 1) -> Iterator[Lanes]:
    """Like ``range``, but run by the kernel: Python passes through the body once."""
    with cgutils.for_range_slice(stop.builder, *_matched(start, stop, step)) as (index, _):
        yield stop.new(index)


def when(condition: Lanes) -> Any:
    """Return a context whose body the kernel runs only if a scalar comparison holds."""
    return condition.builder.if_then(condition.value)


def traced(function: Callable[..., Lanes | Memory | None]) -> Any:
    """Make a function of ``Lanes`` and ``Memory`` callable from kernels, with numbers and pointers.

    It returns a float, unless it is annotated to return ``None``, or ``Memory`` like its first
    argument. A constant string arrives as it is.
    """
    declared = inspect.signature(function)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def wrapped(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.StringLiteral):
                return kind.literal_value
            return (Memory if isinstance(kind, types.CPointer) else Lanes)(builder, value)

        returned = function(*map(wrapped, signature.args, values))
        return context.get_dummy_value() if returned is None else returned.value

    def typer(_: Any, *kinds: Any) -> Any:
        plain = (k if isinstance(k, types.StringLiteral) else types.unliteral(k) for k in kinds)
        results = {None: types.void, Memory: kinds[0]}
        return results.get(declared.return_annotation, types.float64)(*plain), generate

    first = inspect.Parameter("_", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    typer.__signature__ = inspect.Signature([first, *declared.parameters.values()])  # type: ignore[attr-defined]
    typer.__name__ = function.__name__
    return intrinsic(prefer_literal=True)(typer)
