"""Figures of noise about a fixed point."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..core.arrays import one_of
from ..theory.noise.fluctuations import Fluctuations
from .style import COLOURS, drawing

# A curve is shown until it stays below this share of its largest size.
_FADED = 0.02


@drawing.register
def _fluctuations(result: Fluctuations, ax: Axes, show: str = "spectrum", **options: Any) -> None:
    style: dict[str, Any] = {"color": COLOURS["theory"], **options}
    if one_of(show, "show", ("spectrum", "autocorrelation")) == "spectrum":
        frequencies = np.linspace(0, math.pi, 4097)
        ax.plot(frequencies, result.spectrum(frequencies), **style)
        ax.set(xlabel="frequency (radians per step)", ylabel="spectral density", xlim=(0, math.pi))
        ax.set_yscale("log" if result.variance else "linear")
        return
    values = result.autocorrelation(np.arange(2**14))
    ax.plot(values[: max(10, np.flatnonzero(np.abs(values) > _FADED)[-1] + 2)], **style)
    ax.axhline(0, color=COLOURS["guide"], linewidth=0.8)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="lag", ylabel="autocorrelation")
