"""The plane of two parameters: where fixed points are stable, and how they bifurcate."""

from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke

from ..core.arrays import flag, instance
from ..core.errors import SgenError
from ..simulation.sweeps.result import Sweep
from ..theory.two_parameters.result import BifurcationCurve, StabilityDiagram
from .style import COLOURS, drawing, literal

_KIND_COLOURS = {"hopf": "theory", "flip": "simulation", "tongue": "other", "fold": "data"}
# Beyond this many points, only those on the border of stability are named.
_MOST_NAMES = 14
_PALE = 0.45
# The width and the height of a letter, as shares of usual axes.
_LETTER = 0.02, 0.06


@drawing.register
def _stability_diagram(
    diagram: StabilityDiagram, ax: Axes, over: Any = None, labels: bool = True
) -> None:
    """Draw on empty axes, or ``over`` a sweep of the same two parameters, or on its figure."""
    labels = flag(labels, "labels")
    if over is not None:
        if instance(over, "over", Sweep, "a sweep").parameters != diagram.parameters:
            raise SgenError(
                f"the sweep is over {', '.join(over.parameters)}; sweep "
                f"{' and '.join(diagram.parameters)}, in that order"
            )
        drawing(over, ax, alpha=_PALE)
        key = ax.get_legend()
        for patch in key.get_patches() if key else ():
            patch.set_alpha(_PALE)
    legend, covered = ax.get_legend(), bool(ax.collections or ax.images)
    entries: dict[str, Any] = {}
    if legend is not None:
        names = (text.get_text() for text in legend.get_texts())
        entries.update(zip(names, legend.legend_handles, strict=True))
    entries |= _shade(ax, diagram, covered)
    for curve in diagram.curves:
        entries |= _draw_curve(ax, curve, covered)
    for point in diagram.points:
        size, face = (5, "black") if point.borders_stable else (3, "white")
        place = np.array(point.location, dtype=float)
        ax.plot(*place, "o", ms=size, mfc=face, mec="black", mew=0.7, zorder=4)
    if labels:
        _name_all(ax, diagram)
    if shown := {name: handle for name, handle in entries.items() if handle is not None}:
        ax.legend(shown.values(), shown.keys(), loc="upper left", bbox_to_anchor=(1, 1))
    x, y = map(literal, diagram.parameters)
    ax.set(xlim=diagram.box[0], ylim=diagram.box[1], xlabel=x, ylabel=y)


def _name_all(ax: Axes, diagram: StabilityDiagram) -> None:
    names, few = _Names(ax, diagram), len(diagram.points) <= _MOST_NAMES
    named = [point for point in diagram.points if few or point.borders_stable]
    named.sort(key=lambda point: not point.borders_stable)
    for point in named if len(named) <= _MOST_NAMES else ():
        names.write(point.kind.replace("_", " "), np.array(point.location, dtype=float), "black")
    tongues = {(c.rotation, *c.points[0]): c.points for c in diagram.curves if c.rotation}
    for (rotation, *_), points in tongues.items():
        farthest = abs(points - points[0]).sum(axis=1).argmax()
        names.write(str(rotation), points[farthest], COLOURS["other"])


def _shade(ax: Axes, diagram: StabilityDiagram, covered: bool) -> dict[str, Any]:
    """Fill the stable region, or hatch it if something lies below."""
    counts, entries = diagram.stable.T, {}
    if covered and counts.any():
        hatched = ax.contourf(*diagram.axes, counts, [0.5, 99], colors="none", hatches=["//"])
        hatched.set(edgecolor=(0, 0, 0, 0.3), linewidth=0)
        return {"stable fixed point": Patch(fc="none", ec=(0, 0, 0, 0.3), hatch="//", lw=0)}
    for least, name in enumerate(["stable fixed point", "several stable"][: counts.max()]):
        ax.contourf(*diagram.axes, counts, [least + 0.5, 99], colors=COLOURS["light"], alpha=0.25)
        entries[name] = Patch(color=COLOURS["light"], alpha=1 - 0.75 ** (least + 1), lw=0)
    return entries


def _draw_curve(ax: Axes, curve: BifurcationCurve, covered: bool) -> dict[str, Any]:
    """Draw subcritical stretches dashed, and thin where the fixed point is unstable anyway.

    A tongue's edge is dotted where the cycle that is born there does not attract.
    """
    colour, entries, start = COLOURS[_KIND_COLOURS.get(curve.kind, "printed")], {}, 0
    name = {"hopf": "Neimark-Sacker", "tongue": "Arnold tongue"}.get(curve.kind, curve.kind)
    criticality = curve.criticality
    kinds = np.where(criticality[:-1] == "", criticality[1:], criticality[:-1])
    bold = curve.borders_stable[:-1] & curve.borders_stable[1:]
    for (kind, borders), run in groupby(zip(kinds, bold, strict=True)):
        part = curve.points[start : start + len(list(run)) + 1]
        style: dict[str, Any] = {"color": colour, "ls": "--" if kind == "subcritical" else "-"}
        if curve.rotation and not borders:
            kind, style["ls"] = "cycle unstable", ":"
        width = 1.1 if curve.rotation else 1.8 if borders else 0.6
        halo = [withStroke(linewidth=width + 1.2, foreground="white")] * covered
        ax.plot(*part.T, lw=width, path_effects=halo, **style)
        entries[f"{name}, {kind}" if kind else name] = Line2D([], [], **style)
        start += len(part) - 1
    return entries


class _Names:
    """Writes beside places, each time in a corner that is still free, if there is one."""

    def __init__(self, ax: Axes, diagram: StabilityDiagram) -> None:
        self.ax, self.box = ax, np.array(diagram.box)
        self.taken: list[tuple[Any, Any]] = []

    def write(self, words: str, place: Any, colour: str) -> None:
        share = (place - self.box[:, 0]) / np.diff(self.box).ravel()
        half = np.array([_LETTER[0] * len(words), _LETTER[1]]) / 2

        def clashes(way: tuple[int, int]) -> int:
            centre = share + half * way
            overlaps = sum((abs(centre - at) < half + size).all() for at, size in self.taken)
            return int(2 * overlaps + (abs(centre - 0.5) + half > 0.5).any())

        x, y = way = min([(1, 1), (1, -1), (-1, 1), (-1, -1)], key=clashes)
        if clashes(way) > 1:
            return
        self.taken.append((share + half * way, half))
        self.ax.annotate(
            words,
            place,
            xytext=(3 * x, 3 * y),
            textcoords="offset points",
            ha="left" if x > 0 else "right",
            va="bottom" if y > 0 else "top",
            color=colour,
            fontsize="small",
            path_effects=[withStroke(linewidth=2.5, foreground="white")],
        )
