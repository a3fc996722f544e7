"""The noise theory against simulation, on networks drawn by seed. Every draw is printed.

    python studies/noise_draws.py [seed] [draws]

A draw has N from 100 to 400 and a gain 5% to 50% above the onset. Each cell is theory over
simulation, with the simulation's relative standard error. A cell passes within its tolerance plus
two standard errors; a miss is marked with an exclamation mark. Wave numbers are drawn again if the
theory refuses them as resonant, and the refusals are counted.
"""

import math
import sys

import numpy as np

import sgen_theory as sg
from sgen_theory.claims.noisy_runs import amplitude_relaxation, diffusion, wave_network, widths
from sgen_theory.theory.noise.relaxation import relaxation_time
from sgen_theory.theory.noise.width import attractor_width

KINDS = ("equal", "unequal", "bias", "unequal", "mixed")
HEADER = "draw N tau K kind tau2 from B switch phi D phi field output series relaxation"


def cell(theory, measured, error, tolerance):
    if theory is None:
        return "-"
    ratio, error = float(theory / measured), error / measured
    mark = "" if abs(ratio - 1) <= tolerance + 2 * error else "!"
    return f"{ratio:.3f}({error:.3f}){mark}" if error else f"{ratio:.4f}{mark}"


def draw(rng, index):
    """Return a draw's description, and its networks with their predictions."""
    size, tau, kind = int(rng.integers(100, 401)), rng.uniform(0.05, 0.5), KINDS[index % 5]
    waves = [int(k) for k in rng.choice(np.arange(3, size // 2 - 2), 2, replace=False)]
    other = tau * (rng.uniform(0.75, 1) if kind in ("unequal", "mixed") else 1)
    pair = {"bias": [0], "mixed": [waves[0], 0]}.get(kind, waves)
    parts = zip(pair, (tau, other), strict=False)
    weights = sum(sg.fourier(size, k, a=(1 + t) * (2 if k else 1) / size) for k, t in parts)
    rivals, origin = sg.perceptron(weights), pair[rng.integers(len(pair))]
    start = np.cos(2 * math.pi * origin * np.arange(size) / size)
    barrier = rng.uniform(2, 8)
    trial = sg.passage_time(rivals, sg.Gaussian(0.3), start=start).barrier
    loud = sg.Gaussian(0.3 * math.sqrt(trial / barrier))
    switch = sg.passage_time(rivals, loud, start=start)

    phases = rng.uniform(0, 0.4), rng.uniform(0, 0.15), 0
    drifting, broad, plain = (wave_network(size, waves[0], phi, 1 + tau) for phi in phases)
    quiet = sg.Gaussian(0.05)
    predicted = attractor_width(broad, quiet), relaxation_time(plain)
    label = (size, f"{tau:.2f}", "/".join(map(str, pair if pair[0] else [0, waves[0]])), kind)
    label += (f"{other:.2f}", origin, f"{barrier:.1f}")

    def measure(seed):
        run = sg.simulate_passage_time(rivals, loud, start=start, rtol=0.04, seed=seed)
        row = [*label, cell(switch.steps, run.steps, run.error, 0.1), f"{phases[0]:.2f}"]
        run = diffusion(drifting, quiet, 60_000, seed, lag=max(8, round(1 / tau)))
        theory = sg.phase_diffusion(drifting, quiet).coefficient
        row += [cell(theory, run.coefficient, run.error, 0.05), f"{phases[1]:.2f}"]
        for name, run in widths(broad, quiet, 4000, seed).items():
            row.append(cell(getattr(predicted[0], name), run.value, run.error, 0.05))
        return [*row, cell(predicted[1].steps, amplitude_relaxation(plain).steps, 0, 0.01)]

    return measure


def main(seed=0, draws=20):
    rng, rows, refused = np.random.default_rng(seed), [], 0
    while len(rows) < draws:
        try:
            measure = draw(rng, len(rows))
        except sg.SgenError as error:
            if "resonant" not in str(error):
                raise
            refused += 1
            continue
        rows.append([len(rows) + 1, *measure(int(rng.integers(2**32)))])
        print(*rows[-1], file=sys.stderr)
    print(sg.Table(HEADER.split(), rows))
    print(f"misses: {sum(str(row).count('!') for row in rows)}; refused as resonant: {refused}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
