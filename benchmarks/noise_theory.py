"""Passage times, phase diffusion, width and relaxation, from the theory."""

from collections.abc import Iterator

import numpy as np

import sgen_theory as sg
from sgen_theory.theory.noise.relaxation import relaxation_time
from sgen_theory.theory.noise.width import attractor_width

from .harness import Job


def jobs(rng: np.random.Generator) -> Iterator[Job]:
    for size, waves, barrier in ((200, (26, 53), "low"), (100_000, (12_713, 26_309), "high")):
        gain, noise = 2 * rng.uniform(1.2, 1.3) / size, sg.Gaussian(rng.uniform(0.4, 0.5))
        for name, second in (("equal", 1), ("unequal", 0.96)):
            weights = sg.fourier(size, waves[0]) + sg.fourier(size, waves[1], a=second)
            yield Job(
                f"passage_time, {name} modes, N = {size:,}, {barrier} barrier",
                lambda w=weights, g=gain, n=noise: sg.passage_time(sg.perceptron(w, g), n),
                limit=2,
            )
    for noise in (sg.Gaussian(0.3), sg.Gaussian(0.02), sg.Uniform(0.5), sg.StudentT(4, 0.2)):
        model = sg.perceptron([rng.uniform(1.9, 2.1)], bias=rng.uniform(-0.05, 0.05))
        yield Job(
            f"passage_time, one lag, {noise}",
            lambda m=model, n=noise: sg.passage_time(m, n),
            limit=2,
        )
    for size, limit in ((25, 0.5), (200, 10)):
        weights = (1 + rng.normal(size=(4, size))) * 1.6 / size
        model = sg.two_layer(weights, [0.25] * 4)
        noise = sg.Gaussian(0.08 * size**0.5)
        yield Job(
            f"passage_time by paths, switch, N = {size}",
            lambda m=model, n=noise: sg.passage_time(m, n),
            limit=limit,
        )
        one_well = model.with_gain("2/5")  # with two, a stay in the other decides the mean
        yield Job(
            f"passage_time by paths, level, N = {size}",
            lambda m=one_well: sg.passage_time(m, sg.Gaussian(0.1), level=0.6),
            limit=limit,
        )
    quiet = sg.Gaussian(0.05)
    for size, wave in ((100, 13), (10_000, 1307)):
        weights = sg.fourier(size, wave, phi=rng.uniform(0.1, 0.2))
        model = sg.perceptron(weights, 2 * rng.uniform(1.2, 1.3) / size)
        yield Job(f"phase_diffusion, N = {size:,}", lambda m=model: sg.phase_diffusion(m, quiet))
        yield Job(f"attractor_width, N = {size:,}", lambda m=model: attractor_width(m, quiet))
        yield Job(f"relaxation_time, N = {size:,}", lambda m=model: relaxation_time(m))
