"""How a benchmark is declared and measured.

Each ``benchmarks/<topic>.py`` has a function ``jobs(rng)`` that draws its inputs and yields jobs:

    def jobs(rng):
        values = rng.normal(size=10**6)
        yield Job(
            "sum, 1e6 values",
            ours=lambda: total(values),
            peers={"NumPy": lambda: values.sum()},
            same=close(1e-9),
            target=2,
            per=(len(values), "value"),
        )

A job is measured before the next is asked for, so its functions may use a loop's variables. Import
a peer inside its function: one that is not installed is then reported, and the rest still run.
"""

import math
import time
import tracemalloc
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

FASTEST = "the fastest peer"
ROUNDS = 5
SHORTEST_ROUND = 0.02
SECONDS_PER_SIDE = 2.0


@dataclass(frozen=True)
class Job:
    """One workload.

    ``same(ours, theirs)`` says whether two results agree, and is required with peers. ``target``
    is the least ratio of the fastest peer's time to ours, or such ratios by peer name. ``limit`` is
    the most seconds that a call may take. ``per`` divides times by a count of some unit. A job on
    several cores or in a subprocess needs ``wall=True``; the others are timed in CPU time on one
    core. ``ours`` is called many times: build the model inside it if results are cached on one.
    ``memory`` measures the peak in bytes where ``tracemalloc`` cannot see it.
    """

    name: str
    ours: Callable[[], Any]
    peers: Mapping[str, Callable[[], Any]] = field(default_factory=dict)
    same: Callable[[Any, Any], bool] | None = None
    target: float | Mapping[str, float] | None = None
    limit: float | None = None
    per: tuple[float, str] | None = None
    wall: bool = False
    memory: Callable[[], int] | None = None

    def __post_init__(self) -> None:
        if self.peers and self.same is None:
            raise ValueError(f"{self.name}: a job with peers needs a same-answer check")

    @property
    def targets(self) -> dict[str, float]:
        """The least ratios, by the name of the peer."""
        if isinstance(self.target, Mapping):
            return dict(self.target)
        return {} if self.target is None else {FASTEST: self.target}


@dataclass(frozen=True)
class Measurement:
    """A job's best times in seconds, our peak memory in bytes, and the peers that were unusable."""

    job: Job
    seconds: float
    memory: int
    peer_seconds: dict[str, float]
    different: list[str]
    missing: list[str]

    @property
    def ratios(self) -> dict[str, float]:
        """Each peer's time over ours."""
        return {name: seconds / self.seconds for name, seconds in self.peer_seconds.items()}

    @property
    def failures(self) -> list[str]:
        """What went wrong: a different answer, or a missed target or limit."""
        ratios = self.ratios | {FASTEST: min(self.ratios.values(), default=math.inf)}
        found = [f"differs from {name}" for name in self.different]
        for name, least in self.job.targets.items():
            if ratios.get(name, math.inf) < least:
                found.append(f"misses {least:g}x {name}")
        if self.job.limit is not None and self.seconds > self.job.limit:
            found.append("over the limit")
        return found


def close(tolerance: float) -> Callable[[Any, Any], bool]:
    """Return a check that two numbers or arrays agree, relative to the largest of the peer's."""

    def same(ours: Any, theirs: Any) -> bool:
        a, b = np.asarray(ours, dtype=complex), np.asarray(theirs, dtype=complex)
        return a.shape == b.shape and bool(np.abs(a - b).max() <= tolerance * np.abs(b).max())

    return same


def measure(job: Job) -> Measurement:
    """Time both sides in alternation, after a first call that compiles and is checked."""
    clock = time.perf_counter if job.wall else time.process_time
    result = job.ours()
    sides, first_calls, different, missing = {"": job.ours}, {}, [], []
    for name, peer in job.peers.items():
        start = clock()
        try:
            theirs = peer()
        except ImportError:
            missing.append(name)
            continue
        sides[name], first_calls[name] = peer, clock() - start
        if job.same is not None and not job.same(result, theirs):
            different.append(name)
    best = dict.fromkeys(sides, math.inf) | {n: t for n, t in first_calls.items() if t > 10}
    for done in range(ROUNDS):
        for name, function in sides.items():
            if best[name] == math.inf or best[name] * (done + 1) < SECONDS_PER_SIDE:
                best[name] = min(best[name], _round(function, clock))
    memory = job.memory() if job.memory else _peak_memory(job.ours)
    return Measurement(job, best.pop(""), memory, best, different, missing)


def _round(function: Callable[[], Any], clock: Callable[[], float]) -> float:
    calls = 1
    while True:
        start = clock()
        for _ in range(calls):
            function()
        if (spent := clock() - start) >= SHORTEST_ROUND:
            return spent / calls
        calls *= 4


def _peak_memory(function: Callable[[], Any]) -> int:
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
