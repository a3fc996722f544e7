"""The sgen commands, each in a process of its own, and the analysis that they call."""

import itertools
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import sgen_theory as sg
from benchmarks.harness import Job

TRAINED = Path(__file__).parent.parent / "tests" / "data" / "trained-models"
# A child starts with its parent's peak, so a small process in between does the measuring.
RESIDENT = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
unit = 1 if sys.platform == "darwin" else 1024
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit)
"""


def command(name, *arguments, limit=None):
    line = [sys.executable, "-m", "sgen_theory", *map(str, arguments)]
    return Job(
        f"sgen {name}",
        lambda: subprocess.run(line, check=True, capture_output=True),
        limit=limit,
        wall=True,
        memory=lambda: int(subprocess.check_output([sys.executable, "-c", RESIDENT, *line])),
    )


def random_network(rng, lags, units):
    hidden = rng.normal(size=(units, lags)) / np.sqrt(lags)
    output = 2 * rng.normal(size=units) / np.sqrt(units)
    return sg.two_layer(hidden, output, bias=rng.normal(size=units), history=rng.normal(size=lags))


def jobs(rng):
    yield command("--help", "--help", limit=0.3)
    for path in sorted(set(TRAINED.glob("*.json")) - {TRAINED / "expected.json"}):
        yield command(f"analyze, {path.stem}", "analyze", path, limit=3)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for lags, units in ((4, 8), (100, 100)):
            model, size = random_network(rng, lags, units), f"{lags}-{units}-1"
            analysis = sg.analyze(model)
            yield Job(f"analyze, {size}", lambda: sg.analyze(model.replace()))
            yield Job(f"to_html, {size}", lambda: analysis.to_html(folder / "page.html"))
        for steps in (100, 10**6):
            sg.save(random_network(rng, 12, 20), file := folder / "model.json")
            yield command(f"simulate, {steps:,} steps", "simulate", file, "--steps", steps)
        for count in (300, 10_000):
            process = sg.perceptron([0.5, -1], gain=2)
            values = sg.simulate(process, count, noise=sg.Gaussian(0.1), seed=rng)
            np.savetxt(series := folder / "series.csv", values)
            yield command(f"fit, {count:,} values", "fit", series, "--output", file)
            yield command(f"forecast, that fit of {count:,}", "forecast", file, "--steps", 20)
        yield command("analyze, a series of 10,000", "analyze", series)
    panel = sg.explore(sg.perceptron(sg.fourier(100, 17, phi=rng.uniform(0, 0.4)), 0.03))
    gains = itertools.cycle(rng.uniform(0.01, 0.06, 99))
    move = lambda: setattr(panel.sliders["gain"], "value", next(gains))  # noqa: E731
    yield Job("explore, one redraw, N = 100", move, limit=0.2)
    yield command("verify", "verify", "--seed", rng.integers(1000), limit=90)
