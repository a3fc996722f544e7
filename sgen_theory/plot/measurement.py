"""Figures of what is measured on a noise-free path."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..measure.spectrum import Spectrum
from .style import COLOURS, drawing

# Below this share of the peak, a spectrum shows only leakage and round-off.
_SPECTRUM_DEPTH = 1e-16


@drawing.register
def _spectrum(result: Spectrum, ax: Axes, **options: Any) -> None:
    floor = (result.power.max() or 1.0) * _SPECTRUM_DEPTH
    style = {"color": COLOURS["simulation"], "linewidth": 0.8, **options}
    ax.semilogy(result.frequencies, np.maximum(result.power, floor), **style)
    ax.set(xlabel="frequency (radians per step)", ylabel="power", xlim=(0, math.pi))
