"""The explorer's four panels as one picture. The artists are kept, since making them is slow."""

from io import BytesIO

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..analysis.snapshot import Snapshot
from .style import COLOURS, STYLE

_SHOWN_STEPS = 120
_EMBEDDED_POINTS = 1500
_MOST_MULTIPLIERS = 1000


class Dashboard:
    """The series, its embedding, its spectrum, and the multipliers of a fixed point."""

    def __init__(self) -> None:
        with matplotlib.rc_context(STYLE | {"figure.constrained_layout.use": False}):
            figure = Figure(figsize=(8.4, 5.2))
            grid = {"left": 0.1, "right": 0.98, "top": 0.95, "bottom": 0.1, "hspace": 0.4}
            axes = figure.subplots(2, 2, width_ratios=(2, 1), gridspec_kw=grid | {"wspace": 0.3})
        self._canvas, self._axes = FigureCanvasAgg(figure), axes.ravel()
        labels = [
            ("step", "x[t]"),
            ("x[t-1]", "x[t]"),
            ("frequency (radians per step)", "log10 power"),
            ("multipliers, real part", "imaginary part"),
        ]
        for ax, (across, up) in zip(self._axes, labels, strict=True):
            ax.set(xlabel=across, ylabel=up)
            ax.xaxis.set_major_locator(MaxNLocator(4))
            ax.yaxis.set_major_locator(MaxNLocator(4))
        series, embedding, spectrum, multipliers = self._axes
        turn = np.exp(2j * np.pi * np.linspace(0, 1, 200))
        multipliers.plot(turn.real, turn.imag, color=COLOURS["guide"], linewidth=1)
        multipliers.set_aspect("equal")
        simulated = {"color": COLOURS["simulation"], "linewidth": 1}
        self._lines = [
            *series.plot([], [], ".-", markersize=3, **simulated),
            *embedding.plot([], [], ".", markersize=2, **simulated),
            *spectrum.plot([], [], **simulated),
            *multipliers.plot([], [], ".", color=COLOURS["theory"]),
        ]
        self._remark = multipliers.set_title("", y=1, fontsize="small")

    def png(self, look: Snapshot | None) -> bytes:
        """Return the picture of a snapshot; for ``None``, of empty panels."""
        curves = [np.empty((2, 0))] * 4 if look is None else _curves(look)
        for ax, line, curve in zip(self._axes, self._lines, curves, strict=True):
            line.set_data(*curve)
            ax.relim()
            ax.autoscale_view()
        self._remark.set_text("" if look is None else look.remark)
        picture = BytesIO()
        self._canvas.print_png(picture, pil_kwargs={"compress_level": 1})
        return picture.getvalue()


def _curves(look: Snapshot) -> list[np.ndarray]:
    # Without rounding, the axes of a path at rest would magnify its last bits.
    series = look.series if look.spectrum is not None else np.round(look.series, 9) + 0.0
    spectrum, multipliers = np.empty((2, 0)), np.empty(0, complex)
    if look.spectrum is not None:
        power = np.maximum(look.spectrum.power, 1e-16 * look.spectrum.power.max())
        spectrum = np.array([look.spectrum.frequencies, np.log10(power + 1e-300)])
    if look.point is not None and look.point.model.lags <= _MOST_MULTIPLIERS:
        multipliers = look.point.multipliers
    return [
        np.array([np.arange(_SHOWN_STEPS), series[-_SHOWN_STEPS:]]),
        np.array([series[-_EMBEDDED_POINTS - 1 : -1], series[-_EMBEDDED_POINTS:]]),
        spectrum,
        np.array([multipliers.real, multipliers.imag]),
    ]
