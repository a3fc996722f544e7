"""Continuation in one parameter: the bifurcation diagram."""

from dataclasses import field
from typing import Any

from ...core.arrays import whole_number
from ...core.errors import SgenError
from ...core.exact import Number, exact, to_float
from ...core.records import Plottable
from ...model.family import require_range
from ...model.network import Model
from ..bifurcations.atlas import MOST_CURVES, Atlas
from ..bifurcations.local import Local
from ..bifurcations.parameter import as_leaf, is_gain, varied
from ..bifurcations.starts import near_history, own_value
from .continuation.bifurcation import Bifurcation
from .continuation.onward import OSCILLATING, event_of, unstable_side
from .continuation.start import smooth_model
from .continuation.windows import MOST_WINDOWS
from .curves import Curve, fixed_curve
from .oscillations import MOST_ROUTES, Oscillations


class BifurcationDiagram(Plottable):
    """Branches of fixed points and oscillations over a range of ``parameter``, and their events.

    ``plot(quantity="range" or "amplitude", simulated=(gains, values))`` draws stable parts solid
    and unstable ones dashed. ``values`` has a series, or one number, for each simulated gain.
    ``remark`` names what a limit on work has left out, or says why there is no branch. Each of
    ``events`` is a bifurcation, with its ``kind`` and its ``critical`` value.
    """

    branches: tuple[Curve, ...] = field(repr=False)
    events: tuple[Bifurcation, ...]
    remark: str | None = None
    parameter: str = field(default="gain", repr=False)

    def rows(self) -> list[tuple[str, Any]]:
        listed = [(event.kind, event.critical) for event in self.events]
        return [("branches", len(self.branches)), *listed] + [("remark", self.remark)] * bool(
            self.remark
        )

    def to_dict(self) -> dict[str, Any]:
        curves = [curve.to_dict() for curve in self.branches]
        if self.parameter == "gain":
            curves = [curve | {"gains": curve["parameter_values"]} for curve in curves]
        return super().to_dict() | {"parameter": self.parameter, "branches": curves}


def bifurcation_diagram(
    model: Model,
    up_to: Number | None = None,
    parameter: str | None = None,
    *,
    rivals: int = 2,
    within: Any = None,
) -> BifurcationDiagram:
    """Return the branches over a range of ``parameter``: by default the gain, or a map's own.

    The gain goes from 0 to ``up_to``, of either sign, or to the model's own. Another parameter
    goes from its own value to ``up_to``. The branches are: every fixed point, or those that pass
    through a range ``within``; the chains of orbits born where one loses stability, with their
    cycles and circles carried on after they lose theirs; up to ``rivals`` orbits that are born
    from an unstable fixed point; and, from an end at which none of these is stable, the periodic
    windows up to period 5. Events of fixed points and cycles are solved for, and each event has
    its ``error``.

    Args:
        model: A network or a delay map, with smooth activations.
        up_to: The parameter's value at the far end of the range.
        parameter: The name or symbol that varies; by default the gain, or a map's only parameter.
        rivals: The most orbits to follow that are born from an unstable fixed point.
        within: ``(low, high)``, in the data's units, to keep to the fixed points that pass there.

    Examples:
        >>> import sgen_theory as sg
        >>> bifurcation_diagram(sg.perceptron([0.5, -1]), up_to=1.2).events
        (hopf at 1,)
        >>> bifurcation_diagram(sg.delay_map("r*x1*(1 - x1)", r=0.5), up_to=3.5).events
        (transcritical at 1, flip at 3, flip at 3.449)
    """
    name, rivals = varied(model, parameter), whole_number(rivals, "rivals", 0, 50)
    model, gain = smooth_model(model, "bifurcation_diagram"), is_gain(model, name)
    start, stop = _range(model, name, up_to)
    local = Local(as_leaf(model, name), [name])
    left_out = []
    try:
        atlas = Atlas(local, start, stop, 2 * rivals, within)
    except SgenError:  # the fixed points cannot all be listed
        if within is not None or model.history is None:
            raise
        low, high = near_history(model)
        atlas = Atlas(local, start, stop, 2 * rivals, (low, high))
        left_out.append(f"only the fixed points from {low:.3g} to {high:.3g} are followed")
    changes = [change for curve in atlas.curves for change in curve.changes]
    changes = [change for change in changes if change.point[1] or not gain]  # no network at gain 0
    changes.sort(key=lambda change: abs(change.point[1] - start))
    growth, events = Oscillations(local, changes, sorted([start, stop])), list[Bifurcation]()
    for change in changes:
        stable = change.before or change.after
        if stable or change.kind == "fold" or (change.kind not in OSCILLATING and not gain):
            events.append(event_of(change, name))
        if stable and change.kind in OSCILLATING and (unstable_side(change) * stop > 0 or not gain):
            events += growth.route(change)
    fixed = [fixed_curve(model, curve) for curve in atlas.curves]
    if not gain:
        events = growth.from_outside(start, fixed) + events + growth.from_outside(stop, fixed)
    branches = [*fixed[:1], *growth.curves, *fixed[1:]]
    later = [c for curve in atlas.curves[:1] for c in curve.changes] if gain else changes
    for change in [c for c in later if not (c.before or c.after or c.kind == "fold")][:rivals]:
        if change.kind == "flip" and not gain:
            curves, found = growth.rival_cycles(change)
            branches, events = branches + curves, events + found
        elif change.kind in OSCILLATING:
            branches += growth.rival(change, stop - start)
    for end in (stop,) if gain else (start, stop):
        curves, found = growth.windows(end, atlas, branches)
        branches, events = branches + curves, events + found
    left_out += [f"only {MOST_WINDOWS} short cycles are followed"] * (not growth.every_window)
    left_out += [f"only {MOST_CURVES} curves of fixed points are followed"] * (not atlas.complete)
    left_out += [f"only {MOST_ROUTES} births of oscillations are followed"] * (growth.routes < 0)
    remark = f"{' and '.join(left_out)}; choose others by up_to= or within=" if left_out else None
    remark = remark if branches else "no fixed point is found in this range"
    return BifurcationDiagram(tuple(branches), _distinct(events), remark, name)


def _range(model: Model, name: str, up_to: Number | None) -> tuple[float, float]:
    own = own_value(model, name)
    stop = own if up_to is None else to_float(exact(up_to, "up_to"))
    if is_gain(model, name):
        if stop == 0:
            raise SgenError("the diagram starts at gain 0; give a negative or a positive up_to")
        return 0.0, stop
    if stop == own:
        raise SgenError(
            f"the diagram starts at the model's own {name}, {own:g}; give another value as up_to"
        )
    require_range(model.family, name, own, stop)
    return own, stop


def _distinct(events: list[Bifurcation]) -> tuple[Bifurcation, ...]:
    """Return events without repeats, as from both curves of a crossing or of a mirror pair."""
    kept: list[Bifurcation] = []
    for event in events:
        alike = (old for old in kept if (old.kind, old.period) == (event.kind, event.period))
        if not any(abs(old.critical - event.critical) <= old.error + event.error for old in alike):
            kept.append(event)
    return tuple(kept)
