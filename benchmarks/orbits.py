"""Exact orbits, normal forms and bifurcation diagrams."""

from functools import partial

import sympy

import sgen_theory as sg
from sgen_theory.theory.orbits.adjoint import phase_response
from sgen_theory.theory.orbits.stable_range import stability_range
from tests.support import trained_model
from tests.theory.orbits.support import above_onset, reference_model, zero_sum

from .harness import Job


def jobs(rng):
    for size in (100, 10_000):
        weights = sg.fourier(size, 17 * size // 100, phi=round(rng.uniform(0.38, 0.68), 3))
        model = above_onset(sg.perceptron(weights), 2)
        limit = 0.2 if size == 100 else None
        yield Job(f"orbit, circle, N = {size:,}", partial(sg.orbit, model), limit=limit)
        if size == 100:
            yield Job("orbit, circle, N = 100, 50 digits", partial(sg.orbit, model, 50))
        yield Job(f"phase_response, N = {size:,}", partial(phase_response, sg.orbit(model)))
    # With a phase near 1/3 the circle above locks on the way up, which takes longer to follow.
    locking = sg.perceptron(sg.fourier(100, 17, phi=round(rng.uniform(0.32, 0.345), 3)))
    yield Job("orbit, at the 1:6 resonance, N = 100", partial(sg.orbit, above_onset(locking, 2)))
    for size in (100, 1000):
        dense = above_onset(sg.perceptron(zero_sum(rng, size)), 1.5)
        yield Job(
            f"bifurcation_diagram, dense N = {size:,}", partial(sg.bifurcation_diagram, dense)
        )
    for size in (100, 100_000):
        dense = sg.perceptron(zero_sum(rng, size), bias=0.3)
        yield Job(f"normal_form, dense N = {size:,}", partial(sg.normal_form, dense))
    for size in (2, 1000):
        ricker = sg.delay_map(f"x1*exp(r*(1 - x{size}))", r=1 / size)
        past = 1.1 * float(sg.onset(ricker).critical)
        yield Job(f"onset in r, Ricker, N = {size:,}", partial(sg.onset, ricker))
        yield Job(f"normal_form in r, Ricker, N = {size:,}", partial(sg.normal_form, ricker))
        diagram = partial(sg.bifurcation_diagram, ricker, past)
        yield Job(f"bifurcation_diagram in r, Ricker, N = {size:,}", diagram)
    cascade = partial(sg.bifurcation_diagram, sg.delay_map("r*x1*(1 - x1)", r=0.5), 3.6)
    yield Job("bifurcation_diagram, logistic map to period 256", cascade)
    two_lags = {
        "delayed Ricker map": (sg.delay_map("a*x1*exp(-x2)", a=1.5), 6),
        "a perceptron's weight": (
            sg.perceptron([sympy.Symbol("a"), -1], 1.1).with_parameters(a=-2.5),
            2.5,
        ),
        "delayed logistic map": (sg.delay_map("a*x1*(1 - x2)", a=1.5), 2.27),
    }
    for name, (model, end) in two_lags.items():
        diagram = partial(sg.bifurcation_diagram, model, end, "a")
        yield Job(f"bifurcation_diagram through tongues, {name}", diagram, limit=2)
    for angles, name in ((2, "fig7_1_33"), (3, "fig7_1_25")):
        yield Job(f"orbit, figure 7's {angles}-torus", partial(sg.orbit, reference_model(name)))
    for name in ("nnetar_lynx_boxcox", "nnetar_sunspot"):
        model = trained_model(name)
        refine = partial(sg.orbit, model, 6, guess=sg.simulate(model, 4000))
        yield Job(f"orbit from a guess, {name}, 6 digits", refine, limit=0.5)
        yield Job(f"stability_range, {name}", partial(stability_range, refine()))
