"""The explorer's four panels as one picture. The artists are kept, since making them is slow."""

import math
from io import BytesIO

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..analysis.snapshot import Snapshot
from ..core.arrays import FloatArray
from .style import COLOURS, STYLE

_FEWEST_STEPS, _MOST_STEPS, _SHOWN_PERIODS = 120, 1500, 3
# Power further below the peak than this is rounding.
_FAINTEST = 1e-16
_TITLES = {
    "rests": "the run's start; it comes to rest",
    "fades": "the run's start; it fades slowly",
    "moves": "the run's end",
    "drifts": "the run's start; it drifts",
    "diverges": "the run's start; it diverges",
}


class Dashboard:
    """The series, its embedding, its spectrum, and the multipliers of a fixed point.

    ``lags`` is the model's memory. ``scale`` names its transform, if it has one.
    """

    def __init__(self, lags: int = 1, scale: str | None = None) -> None:
        with matplotlib.rc_context(STYLE | {"figure.constrained_layout.use": False}):
            self.figure = Figure(figsize=(8.4, 5.4))
            grid = {"left": 0.12, "right": 0.97, "top": 0.95, "bottom": 0.09}
            grid |= {"hspace": 0.55, "wspace": 0.33}
            axes = self.figure.subplots(2, 2, width_ratios=(2, 1), gridspec_kw=grid)
        self._canvas, self._axes = FigureCanvasAgg(self.figure), axes.ravel()
        self._lags, self._scale = lags, f", on the {scale} scale" if scale else ""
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
        embedding.xaxis.set_major_locator(MaxNLocator(2))  # the panel is narrow
        spectrum.set_xlim(0, math.pi)
        turn = np.exp(2j * np.pi * np.linspace(0, 1, 200))
        multipliers.plot(turn.real, turn.imag, color=COLOURS["guide"], linewidth=1)
        multipliers.set_aspect("equal", adjustable="datalim")
        simulated = {"color": COLOURS["simulation"], "linewidth": 1, "markersize": 2.5}
        kinds = {
            "series": (series, ".-", simulated),
            "embedding": (embedding, ".", simulated),
            "fixed point": (embedding, "+", {"color": COLOURS["theory"], "markersize": 9}),
            "spectrum": (spectrum, "-", simulated),
            "inside": (multipliers, ".", {"color": COLOURS["theory"], "markersize": 4}),
            "on the circle": (multipliers, "o", {"color": COLOURS["printed"], "markersize": 4}),
            "outside": (multipliers, "X", {"color": "black", "markersize": 7, "mew": 0}),
        }
        self._lines = {
            name: ax.plot([], [], marks, label=name, **style)[0]
            for name, (ax, marks, style) in kinds.items()
        }
        self._titles = [ax.set_title("", y=1, fontsize="small") for ax in self._axes]

    def png(self, look: Snapshot | None) -> bytes:
        """Return the picture of a snapshot; for ``None``, of empty panels."""
        curves = {} if look is None else _curves(look, self._lags)
        for name, line in self._lines.items():
            line.set_data(*curves.get(name, ([], [])))
        for ax, title, words in zip(self._axes, self._titles, self._words(look), strict=True):
            title.set_text(words)
            drawn = any(np.size(line.get_xdata()) for line in ax.lines)
            ax.tick_params(labelleft=drawn, labelbottom=drawn)  # or the last scale would stay
            ax.relim()
            ax.autoscale_view()
        picture = BytesIO()
        self._canvas.print_png(picture, pil_kwargs={"compress_level": 1})
        return picture.getvalue()

    def _words(self, look: Snapshot | None) -> list[str]:
        if look is None:
            return [""] * 4
        spectrum = "spectrum" + " of the changes" * (look.course == "drifts") + self._scale
        marked = (("✖", look.point.outside, "outside"), ("●", look.point.on_circle, "on"))
        counts = [f"{mark} {len(found)} {side}" for mark, found, side in marked if len(found)]
        return [
            _TITLES[look.course],
            "+ is the fixed point" * int(np.size(self._lines["fixed point"].get_xdata())),
            spectrum if look.spectrum else "no spectrum: no steady swing",
            look.point.remark + f"\n{', '.join(counts)} the circle" * bool(counts),
        ]


def _curves(look: Snapshot, lags: int) -> dict[str, tuple[FloatArray, FloatArray]]:
    point = look.point
    sides = {"inside": point.inside, "on the circle": point.on_circle, "outside": point.outside}
    curves = {name: (found.real, found.imag) for name, found in sides.items()}
    if look.level is not None and look.course != "diverges":
        curves["fixed point"] = np.array([look.level]), np.array([look.level])
    if look.spectrum is not None:
        # The mean has been removed, so the first bin holds nothing but rounding.
        frequencies, power = look.spectrum.frequencies[1:], look.spectrum.power[1:]
        curves["spectrum"] = frequencies, np.log10(np.maximum(power, _FAINTEST * power.max()))
    steps, series = look.first_step + np.arange(len(look.series), dtype=float), look.series
    if look.course == "moves":
        period = math.tau / look.spectrum.peak if look.spectrum and look.spectrum.peak else 0
        shown = slice(-int(np.clip(_SHOWN_PERIODS * period, _FEWEST_STEPS, _MOST_STEPS)), None)
        embedded = series[-_MOST_STEPS:]
    else:
        shown = slice(int(np.clip(lags, _FEWEST_STEPS, _MOST_STEPS)))
        embedded = series[shown]
    curves["series"] = steps[shown], series[shown]
    return curves | {"embedding": (embedded[:-1], embedded[1:])}
