"""The measured growth of a noisy oscillation's phase variance."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..measure.diffusion import MeasuredDiffusion
from .style import COLOURS, drawing


@drawing.register
def _phase_variance(result: MeasuredDiffusion, ax: Axes, **options: Any) -> None:
    style: dict[str, Any] = {"color": COLOURS["simulation"], "label": "measured", **options}
    ax.plot(result.times, result.variances, "o", **style)
    anchor = np.interp(result.lags[0], result.times, result.variances)
    line = anchor + result.coefficient * (result.times - result.lags[0])
    ax.plot(result.times, line, color=COLOURS["guide"], label="slope D")
    ax.set(xlabel="time (steps)", ylabel="variance of the phase's change (rad$^2$)")
    ax.legend()
