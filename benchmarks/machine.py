"""The limits that simulation approaches: latency for one path, throughput for many."""

import math
from functools import partial

import numba
import numpy as np

from sgen_theory.model.activations import activation
from sgen_theory.simulation.engine.kernels.calls import call, evaluate, pointer
from sgen_theory.simulation.engine.kernels.forms import array_routine, scalar_routine
from sgen_theory.simulation.engine.kernels.lanes import Variable, fma, loop, register_lanes, traced

from .harness import Job, close

COUNT = 10**6
SUMS = 12  # registers: enough to fill the multipliers, and few enough to leave some over
LANES = register_lanes()


@numba.njit(fastmath={"contract"})
def _chain(address, weight, x, count):
    for _ in range(count):
        x = evaluate(address, weight * x)
    return x


@numba.njit
def _apply(address, values, out):
    call(address, (pointer(values), pointer(out), len(values)))


@numba.njit
def _library_chain(weight, x, count):
    for _ in range(count):
        x = math.tanh(weight * x)
    return x


@traced
def _multiply_adds(factor, count):
    spread = factor * count.constants([1.0 + k / 100 for k in range(LANES)])
    totals = [Variable(count.constants([float(k)] * LANES)) for k in range(SUMS)]
    for _ in loop(0, count):
        for total in totals:
            total.set(fma(total.get(), spread, spread))
    return sum(total.get() for total in totals).folded(1)[0]


@numba.njit
def _throughput(factor, count):
    return _multiply_adds(factor, count)


def jobs(rng):
    tanh, weight, start = activation("tanh").formula, rng.uniform(1.5, 2), rng.uniform(0.1, 1)
    yield Job(
        "latency of x = tanh(w x)",
        partial(_chain, scalar_routine(tanh).address, weight, start, COUNT),
        {"C library": partial(_library_chain, weight, start, COUNT)},
        close(1e-14),
        per=(COUNT, "value"),
    )
    values, out = rng.normal(size=2048), np.empty(2048)

    def vector_tanh():
        _apply(address, values, out)
        return out

    address = array_routine(tanh).address
    numpy = {"NumPy": partial(np.tanh, values, out=np.empty(2048))}
    yield Job("throughput of tanh", vector_tanh, numpy, close(1e-15), per=(len(values), "value"))
    run = partial(_throughput, rng.uniform(0.4, 0.6), COUNT)
    yield Job("throughput of multiply-adds", run, per=(COUNT * SUMS * LANES / 1000, "thousand"))
