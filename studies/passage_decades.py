"""Measure the switching times that notebook 10 stores, and write notebooks/data/passage_times.csv.

    python studies/passage_decades.py

Two equal modes, 10% above the onset, with Gaussian noise of 0.261.
"""

import csv
from pathlib import Path

import sgen_theory as sg

OUTPUT = Path(__file__).parent.parent / "notebooks" / "data" / "passage_times.csv"
# N, two wave numbers without a low resonance, and the relative error to aim for.
RUNS = (
    (50, 6, 17, 0.02),
    (100, 12, 33, 0.03),
    (200, 26, 53, 0.05),
    (400, 51, 103, 0.1),
    (700, 89, 184, 0.15),
    (1000, 127, 263, 0.15),
    (1250, 159, 329, 0.2),
)

if __name__ == "__main__":
    rows = [("N", "K1", "K2", "steps", "error", "method")]
    for size, first, second, rtol in RUNS:
        model = sg.perceptron(sg.fourier(size, first) + sg.fourier(size, second), 2.2 / size)
        run = sg.simulate_passage_time(model, sg.Gaussian(0.261), rtol=rtol, seed=size)
        rows.append((size, first, second, f"{run.steps:.4g}", f"{run.error:.2g}", run.method))
        print(*rows[-1], run.note or "", flush=True)
    OUTPUT.parent.mkdir(exist_ok=True)
    with OUTPUT.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)
