"""Bifurcations of fixed points in a plane of two parameters."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from ...core.arrays import whole_number
from ...core.precision import checked_digits
from ...model.network import Model
from ..bifurcations.arclength import Lost
from .arguments import checked_plane, checked_ratios
from .assembly import curve_of, others_outside, point_of, tongue_curve
from .plane import Plane
from .points import Finder, Special, hopf_crossings, resonance
from .region import stable_region
from .result import BifurcationCurve, CodimensionTwoPoint, StabilityDiagram
from .seeds import edge_seeds, seeds_of
from .survey import SHAPES, Sheets, calibrated_ladder, grid
from .tongues import Tongue
from .tracing import SAME, Trace, Tracer

_PLAIN_ENDINGS = "edge", "closed", "1:1", "1:2", "tip"
_CROSSINGS_PER_CURVE = 4
_SAME_TIP = 1e-4


def stability_diagram(
    model: Model,
    box: Mapping[str, Any],
    digits: int = 15,
    tongues: Iterable[Any] = (),
    *,
    within: Any = None,
    max_curves: int = 24,
) -> StabilityDiagram:
    """Return the curves on which any fixed point bifurcates, in a box of two parameters.

    Args:
        model: A network or a delay map with at least two parameters.
        box: The range of each of two parameters, as ``{"a": (0, 1), "b": (-1, 1)}``.
        digits: The digits of the points of codimension 2. Curves are in float64.
        tongues: Rotation numbers, such as ``"1/5"``, whose Arnold tongues are wanted. A series
            can lock at an edge only where its ``borders_stable`` is true; the rest is drawn dotted.
        within: ``(low, high)``, to keep to the fixed points in that range.
        max_curves: How many Neimark-Sacker curves to follow, the nearest to stability first. N lags
            can have N/2 and more.

    Examples:
        >>> import sgen_theory as sg
        >>> model = sg.delay_map("x1/2 - w*x2 + q*x1*x2 - x2**3/5")
        >>> stability_diagram(model, {"w": (0.8, 1.2), "q": (0, 1)}, digits=12).points
        (CodimensionTwoPoint(kind=chenciner, w=1.0, q=0.948683298051),)
    """
    plane, digits = checked_plane(model, box, within), checked_digits(digits)
    ratios, most = checked_ratios(tongues), whole_number(max_curves, "max_curves")
    with np.errstate(all="ignore"):  # Newton's method may stray to where the model overflows
        return _diagram(plane, digits, ratios, most)


def _diagram(plane: Plane, digits: int, ratios: list[Fraction], most: int) -> StabilityDiagram:
    ladder = calibrated_ladder(plane)
    surveys = [Sheets(plane, grid(plane, *shape), ladder) for shape in SHAPES]
    tracer, finder = Tracer(plane, most), Finder(plane)
    tracer.sow(seeds_of(plane, surveys))
    tracer.sow_edges(edge_seeds(plane, ladder))
    notes = _search(tracer, finder)
    curves = [curve_of(trace, finder.found) for trace in tracer.traces]
    stable, unexplained = stable_region(plane, surveys[0], ladder, _borders(curves))
    for ratio in ratios:
        curves += _tongue_edges(plane, tracer.traces, ratio, notes)
    points = _polished(plane, finder.found, digits, notes)
    notes += [
        f"A {curve.kind} curve stops at {plane.where(end)}: {ending}."
        for curve in curves
        for end, ending in zip(curve.points[[0, -1]], curve.endings, strict=True)
        if ending not in _PLAIN_ENDINGS
    ]
    notes += [
        f"The pitchfork curve from {plane.where(curve.points[0])} has no cubic term either: the "
        "fixed points may form a continuum on it."
        for curve in curves
        if curve.kind == "pitchfork" and not any(curve.criticality)
    ]
    if not stable.any():
        notes.append(f"There is no {'stable ' * bool(len(surveys[0].node))}fixed point in the box.")
    notes = list(dict.fromkeys([*tracer.notes, *finder.notes, *notes, *unexplained]))
    ends = tuple(zip(plane.low.tolist(), plane.high.tolist(), strict=True))
    return StabilityDiagram(
        plane.local.names, ends, tuple(curves), tuple(points), tuple(notes), stable
    )


def _search(tracer: Tracer, finder: Finder) -> list[str]:
    """Find the points on all curves, and the curves that start at those points."""
    for trace in tracer.traces:  # which grow meanwhile
        known = len(finder.found)
        finder.along(trace)
        finder.at_ends(trace)
        for special in finder.found[known:]:
            tracer.branch_out(special.kind, special.conditions, special.point)
    starts = list(hopf_crossings(tracer.plane, tracer.traces))
    most = _CROSSINGS_PER_CURVE * tracer.most
    if len(starts) > most:
        at = tracer.plane.at
        starts.sort(key=lambda start: others_outside(at(start).slopes, list(start[3:])))
    for start in starts[:most]:
        finder.double_hopf(start)
    note = (
        f"Of {len(starts)} double_hopf points, only the {most} nearest to stability were located; "
        "raise max_curves for more."
    )
    return [note] * (len(starts) > most)


def _borders(curves: list[BifurcationCurve]) -> list[Any]:
    """Return the stretches across which a fixed point may lose its stability."""
    found = []
    for curve in curves:
        near = curve.borders_stable[1:] | curve.borders_stable[:-1]
        limits = np.flatnonzero(np.diff(np.r_[False, near, False])).reshape(-1, 2)
        found += [curve.points[first : last + 1] for first, last in limits]
    return found


def _tongue_edges(
    plane: Plane, traces: list[Trace], ratio: Fraction, notes: list[str]
) -> list[BifurcationCurve]:
    tips, found = Finder(plane), list[BifurcationCurve]()
    for trace in traces:
        if trace.kind == "hopf":
            tips.along(trace, {f"{ratio} resonance": resonance(*ratio.as_integer_ratio())})
    notes += tips.notes
    if not tips.found:
        notes.append(f"No {ratio} tongue starts in the box: no curve passes that frequency.")
    for tip in _distinct(plane, tips.found):
        ends = [curve.points[-1] for curve in found if curve.endings[1] == "tip"]
        if sum(abs((end - tip.point[1:3]) / plane.size).max() < _SAME_TIP for end in ends) > 1:
            continue  # both edges have come here from another tip
        try:
            edges = Tongue(plane, ratio, tip.point).edges()
        except Lost as reason:
            notes.append(
                f"The {ratio} tongue at {plane.where(tip.point[1:3])} is missing: {reason}."
            )
            continue
        found += [tongue_curve(plane, ratio, edge) for edge in edges]
        if len(edges) == 1:
            notes.append(f"The {ratio} tongue at {plane.where(tip.point[1:3])} is a single line.")
    return found


def _distinct(plane: Plane, specials: list[Special]) -> list[Special]:
    """Return one of the points that mirror images share: that of the highest fixed point."""
    kept: list[Special] = []
    for special in sorted(specials, key=lambda each: -each.point[0]):
        twins = (other.point for other in kept if other.kind == special.kind)
        if all(abs((twin - special.point)[1:3] / plane.size).max() > SAME**2 for twin in twins):
            kept.append(special)
    return sorted(kept, key=lambda each: (each.kind, *each.point[1:3].round(9)))


def _polished(
    plane: Plane, specials: list[Special], digits: int, notes: list[str]
) -> list[CodimensionTwoPoint]:
    found = []
    for special in _distinct(plane, specials):
        try:
            found.append(point_of(special, digits))
        except Lost as reason:
            notes.append(
                f"A {special.kind} point near {plane.where(special.point[1:3])} could not be "
                f"confirmed to {digits} digits: {reason}."
            )
    return found
