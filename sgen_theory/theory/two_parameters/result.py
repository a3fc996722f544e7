"""What ``stability_diagram`` returns."""

from collections import Counter
from dataclasses import field
from fractions import Fraction
from typing import Any

import mpmath
import numpy as np

from ...core import display
from ...core.arrays import FloatArray
from ...core.records import Plottable, Record


class BifurcationCurve(Record):
    """One curve. ``points`` has a column for each parameter, and each other array a value a row.

    ``kind`` is ``"fold"``, ``"transcritical"``, ``"pitchfork"``, ``"flip"``, ``"hopf"``, or
    ``"tongue"`` with its ``rotation``. ``endings`` says why it stops at each end. ``values`` is the
    fixed point, or a tongue's mean. ``coefficients`` is that of the normal form, and NaN at a point
    of codimension 2. ``borders_stable`` says whether all other multipliers are inside the circle.
    On a tongue's edge those are the cycle's: only where it is true is an attracting cycle born.
    ``frequencies`` is the critical multiplier's angle, in radians per step.
    """

    kind: str
    points: FloatArray
    endings: tuple[str, str]
    values: FloatArray
    frequencies: FloatArray
    coefficients: FloatArray
    borders_stable: Any
    rotation: Fraction | None = None

    @property
    def criticality(self) -> Any:
        """For each point ``"supercritical"``, ``"subcritical"``, or ``""`` if it is neither."""
        signs = np.nan_to_num(np.sign(self.coefficients)).astype(int)
        signs *= self.kind in ("hopf", "flip", "pitchfork")
        return np.array(["", "subcritical", "supercritical"])[signs]

    def rows(self) -> list[tuple[str, Any]]:
        kind = f"{self.kind} {self.rotation or ''}".strip()
        ends = zip(("from", "to"), self.points[[0, -1]], self.endings, strict=True)
        return [("kind", kind), *((k, f"{display.text(at)}: {why}") for k, at, why in ends)]

    def __repr__(self) -> str:
        return f"BifurcationCurve({', '.join(f'{k}={v}' for k, v in self.rows())})"


class CodimensionTwoPoint(Record):
    """A point at which two conditions hold, with the fixed point's ``value`` there.

    ``frequencies`` are those of the complex multipliers on the unit circle, in radians per step.
    ``kind`` is a name such as ``"1:2"`` or ``"cusp"``, and ``borders_stable`` says whether all
    other multipliers are inside the circle.
    """

    kind: str
    names: tuple[str, ...] = field(repr=False)
    location: tuple[mpmath.mpf, ...] = field(repr=False)
    value: mpmath.mpf
    frequencies: tuple[mpmath.mpf, ...]
    borders_stable: bool
    digits: int = field(repr=False)

    @property
    def parameters(self) -> dict[str, mpmath.mpf]:
        """The value of each parameter, by its name."""
        return dict(zip(self.names, self.location, strict=True))

    def rows(self) -> list[tuple[str, Any]]:
        return [("kind", self.kind), *self.parameters.items(), ("fixed point", self.value)]

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"parameters": display.plain(self.parameters)}

    def __repr__(self) -> str:
        listed = (f"{k}={display.text(v, self.digits)}" for k, v in self.parameters.items())
        return f"CodimensionTwoPoint(kind={self.kind}, {', '.join(listed)})"


class StabilityDiagram(Plottable):
    """The bifurcations of all fixed points in a ``box`` of the two ``parameters``.

    ``stable[i, j]`` is the number of stable fixed points at ``axes[0][i]`` and ``axes[1][j]``.
    ``notes`` has a sentence for whatever was left out or could not be followed. ``curves`` are the
    bifurcation curves, and ``points`` those of codimension 2.
    """

    parameters: tuple[str, ...]
    box: tuple[tuple[float, float], ...]
    curves: tuple[BifurcationCurve, ...]
    points: tuple[CodimensionTwoPoint, ...]
    notes: tuple[str, ...]
    stable: Any = field(repr=False)

    @property
    def axes(self) -> tuple[FloatArray, ...]:
        """The values of each parameter at the centres of the cells of ``stable``."""
        shares = (np.arange(len(self.stable)) + 0.5) / len(self.stable)
        return tuple(low + (high - low) * shares for low, high in self.box)

    def rows(self) -> list[tuple[str, Any]]:
        kinds = Counter(curve.kind for curve in self.curves)
        return [
            *zip(self.parameters, self.box, strict=True),
            ("stable", f"{(self.stable > 0).mean():.0%} of the box"),
            ("curves", ", ".join(f"{count} {kind}" for kind, count in kinds.items()) or "none"),
            *((point.kind, point.location) for point in self.points),
            *(("note", note) for note in self.notes),
        ]

    def __repr__(self) -> str:
        return display.text_table(self.rows())
