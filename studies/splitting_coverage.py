"""Does splitting agree with exact times and direct runs, and do its error bars cover?

Run ``python studies/splitting_coverage.py [SEEDS]``. Every draw is printed. The truth is the
integral equation for one lag, and otherwise a direct simulation, whose own error is counted.
"""

import json
import sys
from pathlib import Path

import numpy as np

import sgen_theory as sg

REFERENCE = Path(__file__).parent.parent / "tests" / "data" / "reference" / "noise.json"
RTOL = 0.15


def problems():
    """Yield a name, the arguments of a passage, its true time and that time's error."""
    for sigma in (0.2, 0.13):
        arguments = sg.perceptron([2]), sg.Gaussian(sigma), "separatrix"
        yield f"tanh(2 x), sigma {sigma}", arguments, float(sg.passage_time(*arguments).steps), 0
    for case in json.loads(REFERENCE.read_text())["cases"]:
        if case["id"] in (3, 8, 11):
            p = case["parameters"]
            N, modes = p["N"], "K1" in p
            half = sg.fourier(N, 0, a=0.5)
            weights = sg.fourier(N, p["K1"]) + sg.fourier(N, p["K2"]) if modes else half
            arguments = sg.perceptron(weights, 2 * (1 + p["tau"]) / N), sg.Gaussian(p["sigma"])
            name = f"{'two modes' if modes else 'bias'}, N {N}, tau {p['tau']}"
            yield name, arguments, case["simulated"], case["standard_error"]
    arguments = sg.perceptron([2.4], activation="sin"), sg.Gaussian(0.09)
    waited = sg.simulate_passage_time(*arguments, rtol=0.015, seed=0, method="direct")
    yield "two cycles of sin(2.4 x)", arguments, waited.steps, waited.error


def main(seeds):
    rows, every = [], []
    for number, (name, arguments, truth, doubt) in enumerate(problems()):
        ratios, scores = [], []
        for seed in range(1000 * number, 1000 * number + seeds):
            found = sg.simulate_passage_time(*arguments, rtol=RTOL, seed=seed, method="splitting")
            ratios.append(found.steps / truth)
            scores.append((found.steps - truth) / np.hypot(found.error, doubt))
            print(
                f"{name}, seed {seed}: {found.steps:.4g} +- {found.error:.2g}, z {scores[-1]:+.2f}"
            )
        error = np.hypot(np.std(ratios, ddof=1) / np.sqrt(seeds), doubt / truth)
        rows.append((name, f"{truth:.3g}", f"{np.mean(ratios):.3f} +- {error:.3f}", *cover(scores)))
        every += scores
    rows.append(("all", "", "", *cover(every)))
    print(sg.Table(("passage", "steps", "split / true", "within 1", "within 1.96"), rows))


def cover(scores):
    return [f"{np.sum(np.abs(scores) < width)}/{len(scores)}" for width in (1, 1.96)]


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 30)
