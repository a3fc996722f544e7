"""One solution of a way's equations: whether it is a loss of stability, and what is born there."""

from contextlib import suppress
from typing import Any

import sympy

from ...model.weights import Fourier
from ..arithmetic.algebra import sign_of, symbols_of, vanishes, written
from ..arithmetic.ratios import Algebraic, TooLarge, Undefined
from ..characteristic import is_bent
from ..modes.first_resonance import kind_of
from .branches import Branch
from .manifold import Manifold, Phasor, turning_by_lags
from .page import Page, equal
from .requirements import Others, all_positive, other_multipliers
from .result import Crossing
from .solving import Solution
from .system import System, by_lag
from .ways import Way

TITLES = {
    "hopf": "Neimark-Sacker point",
    "flip": "flip",
    "fold": "fold",
    "transcritical": "transcritical point",
    "pitchfork": "pitchfork",
}
_GENERIC = "the coefficient fails where a harmonic resonates, as at the periods 3 and 4"
_ROUGH = "a power of zero decides the shape of the crossing: an odd map has a pitchfork instead"


class Candidate:
    """A multiplier on the unit circle. ``dismissal`` says why it is no crossing, if it is none."""

    def __init__(
        self, system: System, p: sympy.Symbol, branch: Branch, way: Way, at: Solution, page: Page
    ) -> None:
        self.system, self.p, self.branch, self.way, self.page = system, p, branch, way, page
        self.values, self.critical, self.value = at.values, at.values[p], at.values[system.level]
        self.cosine = at.values[page.cosine] if way.frequency is None else sympy.cos(way.frequency)
        self.remarks: list[str] = []
        self.dismissal: str | None = None
        needs = [*at.needs, *map(self._there, (*branch.needs, *branch.selects))]
        circle = [self._there(1 + side * self.cosine) for side in (1, -1) if way.frequency is None]
        if any(map(vanishes, circle)) or all_positive([*needs, *circle]) == sympy.false:
            raise Undefined
        if way.conditions is None:
            others = other_multipliers(system.algebra, system.slopes(self.values), self.cosine)
        else:
            others = Others()
        self.requires = all_positive([*needs, *circle, *others.needs])
        if way.conditions is not None:
            self.requires &= way.conditions.replace(
                lambda part: isinstance(part, sympy.Gt | sympy.Lt) and part.has(*at.values),
                lambda part: all_positive([self._there(part.gts - part.lts)]),
            )
        self.remarks += [others.remark] if others.remark else []
        if self.requires == sympy.false:
            self.dismissal = "another multiplier is already outside"
        else:
            self.kind: Any = self._kind()

    def _there(self, formula: sympy.Expr) -> sympy.Expr:
        return self.system.algebra.tidy(formula, self.values)

    @property
    def frequency(self) -> sympy.Expr:
        """The multiplier's angle."""
        if self.way.frequency is not None:
            return self.way.frequency
        angle = self.cosine.angle if isinstance(self.cosine, Algebraic) else None
        return angle or sympy.acos(self.cosine)

    def _kind(self) -> str:
        """Name the crossing. At the multiplier 1, the shape of g(x, ..., x) - x decides."""
        if self.cosine != 1:
            return kind_of(self.cosine)
        if not self.system.smooth:
            return kind_of(self.cosine, is_bent(self.system.model, self.value))
        x, by = self.system.level, self.system.algebra.derivative
        slope = by(self.system.excess, x)
        bend = by(slope, x)
        pushed = not vanishes(self._there(by(self.system.excess, self.p)))
        try:
            bent = not vanishes(self._there(bend))
            flat = not bent and vanishes(self._there(by(bend, x)))
        except Undefined:
            self.remarks.append(_ROUGH)
            return kind_of(self.cosine, True, pushed)
        if pushed and not bent:
            self.dismissal = "the multiplier only touches the circle, at a cusp"
        elif pushed and self.branch.selects:
            # Two roots meet, and the one on which g(x, ..., x) - x falls is the stable one.
            with suppress(Undefined):
                falls = self._there(-bend / by(self.branch.selects[0], x))
                self.requires &= all_positive([falls])
            if self.requires == sympy.false:
                self.dismissal = "this is the unstable one of the two points that meet there"
        elif self.branch.selects and vanishes(self._there(by(self.branch.equation, x))):
            self.dismissal = "this fixed point ends there, on another one"
        if flat:
            self.remarks.append("it is degenerate: the quadratic and cubic terms both vanish")
            bent = not vanishes(self.system.algebra.tidy(bend, {x: self.value}))
        return kind_of(self.cosine, bent, pushed)

    def written_down(self) -> Crossing:
        """Write the crossing's steps, and return it."""
        page, fields = self.page, {}
        opening = "A" if self.requires == sympy.true else "Provided that {}, a"
        page.write(f"{opening} {TITLES[self.kind]} lies at", self.p, self.critical, self.requires)
        if self.value != self.branch.level:
            page.write_if_short("The fixed point is then", page.level, self.value)
        if self.kind == "hopf":
            page.write("The frequency is", page.frequency, self.frequency)
        try:
            with self.system.algebra.half():  # a long normal form must not cost later crossings
                fields = self._normal_form()
        except TooLarge:
            self.remarks.append("the normal form is too long to write; sg.normal_form evaluates it")
        except (Undefined, ZeroDivisionError):
            self.remarks.append("the map is not smooth there, or a harmonic resonates")
        if remark := "; ".join(self.remarks):
            page.write("Note that {}. That is the crossing at", self.p, self.critical, remark)
        level = self.value if self.branch.level is None else self.branch.level
        return Crossing(
            self.kind,
            written(level),
            equal(self.p, self.critical),
            written(self.critical),
            written(self.frequency),
            value=written(self.value),
            requires=self.requires,
            equations=(equal(self.system.derivative(), page.level), *self.way.shown),
            remark=remark or None,
            **fields,
        )

    def _normal_form(self) -> dict[str, Any]:
        if not self.system.smooth:
            self.remarks.append("the normal form of a map with kinks is not derived")
            return {}
        if self.kind == "fold":
            return self._fold_law()
        for period, cosine in ((3, -sympy.S.Half), (4, 0)):
            if vanishes(self._there(self.cosine - cosine)):
                self.remarks.append(f"it is a 1:{period} resonance, which has no amplitude law")
                return {}
        turning = self.way.turning
        if turning is None:
            sums = self.system.sums.items()
            rows = {y: by_lag(row) if isinstance(row, Fourier) else row for y, row in sums}
            turning = turning_by_lags(rows, self.cosine)
        manifold, page = Manifold(self.system, turning, self.values), self.page
        x, by, growth = self.system.level, self.system.algebra.derivative, None
        equation = self.branch.equation
        with suppress(Undefined, ZeroDivisionError):
            motion = self._there(-by(equation, self.p) / by(equation, x))
            growth = manifold.growth(self.p, motion)
        if growth is not None and vanishes(growth):
            self.remarks.append("the multiplier meets the circle at no speed, and may turn back")
            growth = sympy.S.Zero
        fields = {} if self.kind == "transcritical" else self._cubic(manifold)
        if growth is None:
            return fields
        side = {1: "below", -1: "above"}.get(sign_of(growth) or 0)
        words = f"The point is stable {side} the crossing, since" if side else "The rate is"
        page.write(words, page.growth, growth)
        if fields and growth != 0 and fields["criticality"] != "degenerate":
            factor = self._there(-(4 if self.kind == "hopf" else 1) * growth / self._real)
            fields |= self._law("To leading order the amplitude obeys", factor)
        return fields | {"growth": written(growth)}

    def _cubic(self, manifold: Manifold) -> dict[str, Any]:
        page, hopf = self.page, self.kind == "hopf"
        sine = 1 if self.way.turning or not hopf else sympy.sqrt(self._there(1 - self.cosine**2))
        if self.way.turning is None and self.frequency.func is not sympy.acos:
            sine = sympy.sin(self.frequency)

        def number(z: Phasor) -> sympy.Expr:
            return z.real + sympy.I * sine * z.odd

        if hopf:
            h20, h11, cubic = manifold.circle()
            (_, B, C), lam = page.functions, page.multiplier
            page.write_if_short("Along the mode,", B(lam, lam), number(manifold.form(1, 1)))
            page.write_if_short("and", B(lam, 1 / lam), number(manifold.form(1, -1)))
            page.write_if_short("and", C(lam, lam, 1 / lam), number(manifold.form(1, 1, -1)))
            page.write_if_short(
                "The centre manifold has the second harmonic", page.h20, number(h20)
            )
            page.write_if_short("and the mean", page.h11, h11.real)
        else:
            h11, cubic = manifold.line()
            page.write_if_short("The centre manifold bends by", page.h11, h11.real)
        page.write_if_short("The delay is", page.delay, number(manifold.delay))
        self._real = sympy.S.Zero if vanishes(cubic.real) else cubic.real
        names = {-1: "supercritical", 1: "subcritical", 0: "degenerate", None: None}
        criticality = names[sign_of(self._real)]
        verdict = (
            f"is {criticality}:" if criticality else "is supercritical where this is negative:"
        )
        if hopf:
            page.write_if_short("The cubic coefficient is", page.cubic, number(cubic))
            self.remarks += [_GENERIC] if symbols_of(self.cosine) else []
        page.write(f"The crossing {verdict}", page.lyapunov if hopf else page.cubic, self._real)
        found = {"cubic": written(number(cubic)), "criticality": criticality}
        return found | ({"lyapunov_coefficient": written(self._real)} if hopf else {})

    def _fold_law(self) -> dict[str, Any]:
        x, by, excess = self.system.level, self.system.algebra.derivative, self.system.excess
        factor = self._there(-2 * by(excess, self.p) / by(by(excess, x), x))
        return self._law("Near it the two fixed points lie {} to either side, where", factor)

    def _law(self, words: str, factor: sympy.Expr) -> dict[str, Any]:
        size, law = self.page.amplitude, factor * (self.p - self.critical)
        self.page.write(words, size**2, law, size)
        return {"amplitude_law": equal(size**2, law)}
