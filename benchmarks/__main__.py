"""Run the benchmarks on freshly drawn inputs, and print one Markdown table for each topic."""

import argparse
import importlib
import os
import pkgutil
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

from .harness import Job, Measurement, measure

HEADER = "| Job | Time | Peak memory | Peers: time (ratio) | Target | Result |\n" + "|---" * 6 + "|"


def topics() -> list[str]:
    """Return the modules here that define ``jobs``."""
    folder = Path(__file__).parent
    names = [module.name for module in pkgutil.iter_modules([str(folder)]) if not module.ispkg]
    return [name for name in names if "\ndef jobs(" in (folder / f"{name}.py").read_text()]


def scaled(value: float, units: list[str]) -> str:
    """Return a value to three digits, in the largest of some units that are 1000 apart."""
    while value >= 999.5 and len(units) > 1:
        value, units = value / 1000, units[1:]
    return f"{value:.3g} {units[0]}"


def duration(seconds: float) -> str:
    return scaled(seconds * 1e9, ["ns", "µs", "ms", "s"])


def row(found: Measurement) -> str:
    """Return a measurement as a line of the table."""
    job = found.job
    count, unit = job.per or (1, "")
    peers = [
        f"{name} {duration(found.peer_seconds[name] / count)} ({ratio:,.{1 if ratio > 3 else 2}f}x)"
        for name, ratio in found.ratios.items()
    ]
    targets = [f"{least:g}x {name}" for name, least in job.targets.items()]
    targets += [] if job.limit is None else [f"under {duration(job.limit)}"]
    cells = [
        job.name,
        duration(found.seconds / count) + (f" per {unit}" if unit else ""),
        scaled(found.memory, ["B", "kB", "MB", "GB"]),
        "; ".join(peers + [f"{name} not installed" for name in found.missing]),
        "; ".join(targets),
        "; ".join(found.failures) or ("incomplete" if found.missing else "met" if targets else ""),
    ]
    return f"| {' | '.join(cells)} |"


@contextmanager
def cores_for(job: Job) -> Iterator[None]:
    """Hold every thread of this process to one core, where the system can, unless ``job.wall``."""
    if job.wall or not hasattr(os, "sched_setaffinity"):
        yield
        return

    def allow(cores: set[int]) -> None:
        for thread in os.listdir("/proc/self/task"):
            with suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread), cores)

    every = os.sched_getaffinity(0)
    allow({max(every)})
    try:
        yield
    finally:
        allow(every)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("topic", nargs="*", help=f"any of {', '.join(topics())}; default: all")
    parser.add_argument("--match", default="", help="run only the jobs whose name has this text")
    parser.add_argument("--seed", type=int, default=secrets.randbits(32), help="repeat a run")
    options = parser.parse_args()
    if unknown := set(options.topic) - set(topics()):
        parser.error(f"unknown topic {', '.join(sorted(unknown))}")
    kernels = {pool.get("architecture") for pool in threadpool_info()} - {None}
    print(f"Seed {options.seed}. BLAS kernels: {', '.join(sorted(kernels)) or 'unknown'}.")
    failed = False
    for topic in options.topic or topics():
        print(f"\n### {topic}\n\n{HEADER}", flush=True)
        module = importlib.import_module(f"{__package__}.{topic}")
        for job in module.jobs(np.random.default_rng(options.seed)):
            if options.match in job.name:
                with cores_for(job), threadpool_limits(1):
                    found = measure(job)
                failed |= bool(found.failures)
                print(row(found), flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
