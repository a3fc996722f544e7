"""Draws docs/overview.png: python -m studies.readme_figure"""

import matplotlib.pyplot as plt
import numpy as np

import sgen_theory as sg
from sgen_theory.measure.oscillation import amplitude
from tests.support import ROOT, trained_model


def main():
    sg.plot.use_style()
    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 2.7), width_ratios=(2, 3))
    weights, ratios = sg.fourier(100, 17), np.linspace(0.25, 4, 16)
    onset = sg.onset(sg.perceptron(weights))
    measured = []
    for gain in ratios * float(onset.gain):
        path = sg.simulate(sg.perceptron(weights, gain), 5000, seed=0, burn_in=10**6)
        measured.append(
            amplitude(gain * np.convolve(path, weights, "valid"), float(onset.frequency))
        )
    sg.amplitude_equation().plot(left, label="derived")
    left.plot(ratios, measured, "o", color=sg.plot.COLOURS["simulation"], label="simulated")
    left.set_title("A sequence generator's oscillation")
    left.legend()
    analysis = sg.analyze(trained_model("nnetar_lynx").replace(name="lynx"), sg.dataset("lynx"))
    analysis.plot(right).legend(loc="upper right", ncols=2)
    right.set(title=f"R's nnetar on the lynx series: {analysis.long_run.kind}", ylim=(None, 8300))
    figure.savefig(ROOT / "docs" / "overview.png", dpi=130)


if __name__ == "__main__":
    main()
