"""Diagrams in two parameters. ``studies/auto_curves.py`` times AUTO-07p beside them."""

from functools import partial

import sympy

import sgen_theory as sg

from .harness import Job


def jobs(rng):
    henon = sg.delay_map("a - b*x2 - x1**2 + R*x1*x2", R=rng.uniform(-0.6, -0.4))
    run = partial(sg.stability_diagram, henon, {"a": (-1.5, 4), "b": (-1.5, 2)})
    yield Job("stability_diagram, 2 lags", run, limit=2)
    run = partial(run, tongues=["1/5", "2/7"])
    yield Job("stability_diagram, 2 lags, two tongues", run, limit=2)
    for lags in (100, 1000):
        model = sg.delay_map(f"a*x1 + b*x{lags}/(1 + x{lags}**10)")
        run = partial(sg.stability_diagram, model, {"a": (0.5, 0.95), "b": (0.02, 0.8)})
        yield Job(f"stability_diagram, Mackey-Glass, {lags:,} lags, 25 curves", run, limit=20)
    tuned = sg.perceptron(sg.fourier(1000, 37, phi=sympy.Symbol("phi")))
    run = partial(sg.stability_diagram, tuned, {"gain": (0.001, 0.01), "phi": (-0.6, 0.6)})
    yield Job("stability_diagram, gain and phase, N = 1,000", run, limit=20)
