"""The steps of one path.

Each step waits for the one before, so the cost is the latency from lag 1 through the activation.
Everything that does not depend on the newest values is arranged to run meanwhile.
"""

import math

from . import layout as L
from .calls import INDEX, INDICES, REALS, Pointer, at, call, evaluate, reals, routine
from .lanes import LANES, Lanes, Memory, Variable, fma, loop, traced, when, where
from .scratch import borrow, fill, give_back

WIDE = 4 * LANES
_fma = traced(fma)


def dot_product(a: Memory, b: Memory, count: Lanes) -> Lanes:
    """Return the dot product of ``count`` floats, a multiple of ``LANES``."""
    wide = Variable(count.constants([0.0] * WIDE))
    for i in loop(0, count & -WIDE, WIDE):
        wide.add_product((a + i).load(WIDE), (b + i).load(WIDE))
    narrow = Variable(wide.get().folded(LANES))
    for i in loop(count & -WIDE, count, LANES):
        narrow.add_product((a + i).load(), (b + i).load())
    return narrow.get().folded(1)[0]


@traced
def _older_sum(program: Memory, numbers: Memory, unit: Memory, now: Memory) -> Lanes:
    """Return a perceptron's input from its bias, span and listed lags."""
    total = Variable(numbers[unit[L.BIAS]])
    indices, weights = program + unit[L.LISTED], numbers + unit[L.LISTED_WEIGHTS]
    for j in loop(0, unit[L.COUNT]):
        total.add_product(weights[j * LANES], now[indices[j]])
    with when(unit[L.SPAN] > 0):
        span = dot_product(numbers + unit[L.SPAN_WEIGHTS], now + unit[L.SPAN_START], unit[L.SPAN])
        total.set(total.get() + span)
    return total.get()


@routine(INDICES, REALS, INDEX, REALS, INDEX)
def perceptron_steps(program: Pointer, x: Pointer, steps: int, work: Pointer, phase: int) -> None:
    """Step a network of one unit, with the newest values in registers."""
    numbers, unit, lags = reals(program, 0), at(program, program[L.OPERATIONS]), program[L.LAGS]
    w, function, far = at(numbers, program[L.RECENT_WEIGHTS]), program[L.SCALAR], unit[L.FAR]
    x1 = x[-1]
    x2 = x[-2] if lags > 1 else 0.0
    x3 = x[-3] if lags > 2 else 0.0
    x4 = x[-4] if lags > 3 else 0.0
    for t in range(steps):
        total = _older_sum(program, numbers, unit, at(x, t))
        if far:
            total += work[far + phase + t]
        total = _fma(w[0], x1, _fma(w[1], x2, _fma(w[2], x3, _fma(w[3], x4, total))))
        x1, x2, x3, x4 = x[t] + evaluate(function, total), x1, x2, x3
        x[t] = x1


@traced
def _sums(
    program: Memory, numbers: Memory, record: Memory, inputs: Memory, work: Memory, phase: Lanes
) -> None:
    """Write the inputs of a map's units."""
    units, width, span, count = record[L.UNITS], record[L.WIDTH], record[L.SPAN], record[L.COUNT]
    indices, weights = program + record[L.LISTED], numbers + record[L.LISTED_WEIGHTS]

    def finish(first: Lanes, total: Variable, lanes: int) -> None:
        for j in loop(0, count):
            total.add_product((weights + j * width + first).load(lanes), inputs[indices[j]])
        bias = (numbers + record[L.BIAS] + first).load(lanes)
        (work + record[L.OUTPUT] + first).store(fma(total.get(), numbers[record[L.SCALE]], bias))

    with when(record[L.PADDING] > 0):
        # Padding may hold anything, such as log 0, and a weight of zero does not undo that.
        last, own = work + (record[L.PADDING] & -LANES), record[L.PADDING] & (LANES - 1)
        last.store(where(span.constants(list(range(LANES))) < own, last.load(), 0.0))
    done: Lanes | int = 0
    for lanes in (WIDE, WIDE // 2):
        end = where(span > 0, span * 0, width & -lanes)
        for first in loop(done, end, lanes):
            finish(first, Variable(span.constants([0.0] * lanes)), lanes)
        done = end
    for first in loop(done, width, LANES):
        total = Variable(span.constants([0.0] * LANES))
        with when(span > 0):
            for unit in loop(first, where(units < first + LANES, units, first + LANES)):
                row = numbers + record[L.SPAN_WEIGHTS] + unit * span
                value = Variable(dot_product(row, inputs + record[L.SPAN_START], span))
                with when(record[L.FAR] > 0):
                    value.set(value.get() + work[record[L.FAR] + unit * program[L.HORIZON] + phase])
                own_lane = span.constants(list(range(LANES))).equals(unit - first)
                total.set(where(own_lane, value.get(), total.get()))
        finish(first, total, LANES)


@routine(INDICES, REALS, INDEX, REALS, INDEX)
def network_steps(program: Pointer, x: Pointer, steps: int, work: Pointer, phase: int) -> None:
    """Step any graph."""
    for t in range(steps):
        for k in range(program[L.CONSTANT_COUNT] if t else 0, program[L.OPERATION_COUNT]):
            record = at(program, program[L.OPERATIONS] + k * L.OPERATION_SIZE)
            out, count = at(work, record[L.OUTPUT]), record[L.WIDTH] if record[L.UNITS] > 1 else 1
            if record[L.PAIRWISE]:
                call(record[L.PAIRWISE], (at(program, record[L.LISTED]), work, out, count))
            else:
                inputs = at(x, t) if record[L.ON_WINDOW] else work
                _sums(program, reals(program, 0), record, inputs, work, phase + t)
            if record[L.FUNCTION]:
                call(record[L.FUNCTION], (out, out, count))
        x[t] += work[program[L.RESULT]] + work[program[L.RESULT + 1]]


@routine(INDICES, REALS, INDEX, INDEX)
def step_path(program: Pointer, buffer: Pointer, steps: int, _paths: int) -> None:
    """Step a buffer: let the stages prepare the far sums of a block, then take its steps."""
    x = at(buffer, program[L.LAGS])
    handle, work = borrow(program[L.WORK])
    if not handle:
        fill(x, steps, math.nan)
        return
    fill(work, program[L.SIGNALS], 0.0)
    t = 0
    while t < steps:
        phase = t & (program[L.HORIZON] - 1)
        if phase == 0:
            fill(at(work, program[L.FAR_START]), program[L.WORK] - program[L.FAR_START], 0.0)
        for k in range(program[L.STAGE_COUNT]):
            stage = at(program, program[L.STAGES] + k * L.STAGE_SIZE)
            if t & (stage[L.LENGTH] - 1) == 0:
                call(stage[L.ROUTINE], (program, stage, x, t, work, phase))
        count = steps - t if steps - t < program[L.PERIOD] else program[L.PERIOD]
        call(program[L.NEAR], (program, at(x, t), count, work, phase))
        t += count
    give_back(handle)
