"""Does the sliding sum of Fourier weights drift? 1e9 steps, checked against direct sums."""

import numpy as np

import sgen_theory as sg
from sgen_theory.simulation.paths import iterate

N, STEPS, CHUNK = 16384, 10**9, 10**6

model = sg.perceptron(sg.fourier(N, "37/3", phi=0.2), gain=4 / N)
weights = model.gain_value * model.stack[0].matrix[0, ::-1].astype(np.longdouble)
for number, part in enumerate(iterate(model, STEPS, seed=0, chunk=CHUNK), start=1):
    if number in (1, 10, 100, 1000):
        windows = np.lib.stride_tricks.sliding_window_view(part[:-1], N)[::997]
        error = max(
            abs(np.tanh(w @ weights) - x) for w, x in zip(windows, part[N::997], strict=True)
        )
        print(f"{number * CHUNK:.0e} steps: height {part.max():.3f}, error of a step {error:.1e}")
