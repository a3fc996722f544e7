"""The steps of many paths. Lanes run across paths, so the cost is arithmetic throughput."""

import math
from collections.abc import Callable

from . import layout as L
from .calls import INDEX, INDICES, REALS, Pointer, at, call, reals, routine
from .elementary import at_least
from .lanes import Lanes, Memory, Variable, fma, loop, register_lanes, traced, when, where
from .layout import STRIP, TILE
from .scratch import borrow, fill, give_back

# The fewest steps for each copy of the windows into a strip, so that the copy is a small share.
_LEAST_STEPS = 512


@traced
def _tiled_sums(
    program: Memory, numbers: Memory, record: Memory, inputs: Memory, out: Memory
) -> None:
    """Write a map's first units, a tile at a time: ``TILE`` units of two registers of paths."""
    count, indices, lanes = record[L.COUNT], program + record[L.LISTED], 2 * register_lanes()
    rectified, read_out = record[L.RECTIFIED] > 0, record[L.READ_OUT]
    ones = count.constants([1.0] * lanes)

    def tiles(finish: Callable[[Lanes, Memory, list[Lanes]], None]) -> None:
        for first in loop(0, record[L.TILED], TILE):
            weights = numbers + record[L.LISTED_WEIGHTS] + first * count
            biases = numbers + record[L.BIAS] + first
            for path in loop(0, count * 0 + STRIP, lanes):
                totals = [Variable(biases[i] * ones) for i in range(TILE)]
                for j in loop(0, count):
                    values = (inputs + path + indices[j]).load(lanes)
                    for i, total in enumerate(totals):
                        total.add_product(weights[j * TILE + i], values)
                finish(first, out + path, [total.get() for total in totals])

    def store(first: Lanes, to: Memory, sums: list[Lanes]) -> None:
        for i, total in enumerate(sums):
            (to + (first + i) * STRIP).store(total)

    def add_up(first: Lanes, to: Memory, sums: list[Lanes]) -> None:
        output = Variable(to.load(lanes))
        for i, total in enumerate(sums):
            output.add_product(numbers[read_out + first + i], at_least(total, 0))
        to.store(output.get())

    with when(record[L.RECTIFIED].equals(0)):
        tiles(store)
    with when(rectified & read_out.equals(0)):
        tiles(lambda first, to, sums: store(first, to, [at_least(total, 0) for total in sums]))
    with when(read_out > 0):
        out.store(count.constants([0.0] * STRIP))
        tiles(add_up)


@traced
def _other_sums(
    program: Memory, numbers: Memory, record: Memory, inputs: Memory, out: Memory
) -> None:
    """Write the units after the tiles, each on four registers of paths."""
    count, indices, lanes = record[L.COUNT], program + record[L.LISTED], 4 * register_lanes()
    zeros = count.constants([0.0] * lanes)
    for unit in loop(record[L.TILED], record[L.UNITS]):
        weights = numbers + record[L.LISTED_WEIGHTS] + unit * count
        for path in loop(0, count * 0 + STRIP, lanes):
            # Two sums in turn keep the multipliers busy.
            even, odd, signals = Variable(zeros), Variable(zeros), inputs + path
            for j in loop(0, count & 1):
                odd.add_product(weights[j], (signals + indices[j]).load(lanes))
            for j in loop(count & 1, count, 2):
                even.add_product(weights[j], (signals + indices[j]).load(lanes))
                odd.add_product(weights[j + 1], (signals + indices[j + 1]).load(lanes))
            bias = numbers[record[L.BIAS] + unit]
            sums = Variable(fma(even.get() + odd.get(), numbers[record[L.SCALE]], bias))
            with when(record[L.RECTIFIED] > 0):
                sums.set(at_least(sums.get(), 0))
            (out + unit * STRIP + path).store(sums.get())


@traced
def _add_output(now: Memory, work: Memory, slots: Memory) -> None:
    first, second = ((work + slots[i] * STRIP).load(STRIP) for i in (0, 1))
    now.store(now.load(STRIP) + (first + second))


@routine(INDICES, REALS, INDEX, REALS)
def step_strip(program: Pointer, strip: Pointer, steps: int, work: Pointer) -> None:
    """Step a block of ``STRIP`` paths. ``work`` has ``STRIP`` floats for each signal."""
    fill(work, STRIP, 0.0)
    for t in range(steps):
        now = at(strip, (program[L.LAGS] + t) * STRIP)
        for k in range(program[L.CONSTANT_COUNT] if t else 0, program[L.OPERATION_COUNT]):
            record = at(program, program[L.STRIP_OPERATIONS] + k * L.OPERATION_SIZE)
            out, units = at(work, record[L.OUTPUT] * STRIP), record[L.UNITS]
            if record[L.PAIRWISE]:
                call(record[L.PAIRWISE], (at(program, record[L.LISTED]), work, out, units * STRIP))
            else:
                inputs = now if record[L.ON_WINDOW] else work
                _tiled_sums(program, reals(program, 0), record, inputs, out)
                _other_sums(program, reals(program, 0), record, inputs, out)
            if record[L.FUNCTION]:
                call(record[L.FUNCTION], (out, out, units * STRIP))
        _add_output(now, work, at(program, L.RESULT))


@traced
def copy(
    source: Memory, down: Lanes, across: Lanes, to: Memory, width: Lanes, rows: Lanes, count: Lanes
) -> None:
    """Fill the first ``count`` floats of some rows, from a source with any two strides."""
    for row in loop(0, rows):
        for column in loop(0, count):
            (to + row * width + column).store(source[row * down + column * across])


@routine(INDICES, REALS, INDEX, INDEX)
def step_block(program: Pointer, block: Pointer, steps: int, paths: int) -> None:
    """Step a block of any width, copying its columns through a compact buffer."""
    lags = program[L.LAGS]
    width = STRIP if program[L.STRIP_STEP] else 1
    longest = 4 * lags + _LEAST_STEPS
    longest = steps if steps < longest else longest
    handle, work = borrow((program[L.SIGNALS] + lags + longest) * width)
    if not handle:
        fill(at(block, lags * paths), steps * paths, math.nan)
        return
    strip = at(work, program[L.SIGNALS] * width)
    for first in range(0, paths, width):
        columns = paths - first if paths - first < width else width
        t = 0
        while t < steps:
            count = steps - t if steps - t < longest else longest
            corner = at(block, t * paths + first)
            if columns < width:
                fill(strip, (lags + count) * width, 0.0)
            copy(corner, paths, 1, strip, width, lags + count, columns)
            if width == STRIP:
                call(program[L.STRIP_STEP], (program, strip, count, work))
            else:
                call(program[L.PATH], (program, strip, count, 1))
            new = at(strip, lags * width)
            copy(new, width, 1, at(corner, lags * paths), paths, count, columns)
            t += count
    give_back(handle)


@traced
def zero_if_finite(strip: Memory, rows: Lanes, columns: Lanes) -> Lanes:
    """Return 0 if the first columns of a strip are finite, and NaN if not."""
    zeros = rows.constants([0.0] * STRIP)
    total = Variable(zeros)
    for row in loop(0, rows):
        total.add_product((strip + row * STRIP).load(STRIP), zeros)
    return where(rows.constants(list(range(STRIP))) < columns, total.get(), 0.0).folded(1)[0]
