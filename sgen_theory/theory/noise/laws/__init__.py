"""The laws of escape near a fold and near a subcritical onset, as formulas in the parameters."""

import math
from dataclasses import field
from typing import Any

import mpmath
import numpy as np
import sympy

from ....core.errors import SgenError
from ....core.exact import Number, to_float
from ....core.records import Record
from ....model.network import Model, checked_model
from ....model.noise import Noise, checked_noise
from ...bifurcations.local import Local
from ...characteristic import any_model
from ...derivation.system import freed
from ..results import steps_from
from . import normal_forms as form
from .crossings import Site, derived_sites, numeric_site
from .doubt import log_doubt

LOWEST_BARRIER = 4
# The sizes of the next terms in log T may add up to this, which leaves T right to about a quarter.
MOST_DOUBT = 0.3
HALVINGS = 20


class PassageLaw(Record):
    """The mean time to leave a fixed point for good, as ``parameter`` nears ``critical``.

    ``formula`` gives the time T in the parameters and the noise's ``sigma``, and ``barrier`` its
    exponent. ``general`` is the law in the point's decay ``rate`` k and the barrier B. It needs
    ``conditions``, and a parameter near enough to ``critical``, which ``range`` works out. ``kind``
    names the bifurcation at ``critical``.
    """

    kind: str
    parameter: sympy.Symbol
    critical: sympy.Expr
    formula: sympy.Eq
    barrier: sympy.Expr
    rate: sympy.Expr
    general: sympy.Eq
    conditions: sympy.Basic
    sigma: sympy.Symbol = field(repr=False)
    site: Site = field(repr=False)
    model: Model = field(repr=False)

    def steps(self, noise: Noise, **values: Number) -> mpmath.mpf:
        """Return the mean time T in steps. Outside ``range`` it is refused.

        Args:
            noise: The noise.
            **values: Values of the parameters, in place of the model's own.

        Examples:
            >>> import sgen_theory as sg
            >>> (law,) = passage_laws(sg.delay_map("x1 + x1**2 - r"))
            >>> 1e4 < law.steps(sg.Gaussian(0.004), r=0.001) < 1e5
            True
        """
        model, name = checked_model(self.model.with_parameters(**values)), self.parameter.name
        law = _Numbers(self, model, noise)
        value = to_float(model.parameters[name])
        distance = law.side * (value - law.critical)
        if not (distance > 0 and law.barrier(distance) >= LOWEST_BARRIER and law.holds(distance)):
            ends = law.range()
            holds = f"for {name} from {ends[0]:.6g} to {ends[1]:.6g}" if ends else "nowhere"
            raise SgenError(
                f"at this noise the {self.kind} law holds {holds}, and {name} is {value:.6g}; "
                "use sg.passage_time or sg.simulate_passage_time"
            )
        time = self.general.rhs.subs({form.k: law.rate(distance), form.B: law.barrier(distance)})
        return steps_from(float(sympy.log(time).evalf()))

    def range(self, noise: Noise, **values: Number) -> tuple[float, float] | None:
        """Return the parameter's lowest and highest value for this noise, or ``None`` if too loud.

        At one end the barrier is 4. At the other the next terms change T by about a quarter.

        Args:
            noise: The noise.
            **values: Values of the other parameters, in place of the model's own.

        Examples:
            >>> import sgen_theory as sg
            >>> (law,) = passage_laws(sg.delay_map("x1 + x1**2 - r"))
            >>> low, high = law.range(sg.Gaussian(0.004))
            >>> low < 0.001 < high
            True
        """
        model = self.model.with_parameters(**values | {self.parameter.name: 1})
        return _Numbers(self, checked_model(model), noise).range()


class _Numbers:
    """A law at one noise, as a function of the parameter's distance on the stable side."""

    def __init__(self, law: PassageLaw, model: Model, noise: Noise) -> None:
        if not checked_noise(noise).is_normal or not noise.std:
            raise SgenError("the law is for Gaussian noise above 0; use sg.simulate_passage_time")
        known = {s: model.parameters.get(s.name) for s in law.model.free_symbols}
        parts = (sympy.S(part).subs(known).doit() for part in law.site[1:])
        self.site = site = Site(law.kind, *parts)
        if site.requires != sympy.true or not all(n.is_finite and n != 0 for n in site[4:7]):
            raise SgenError(f"at these values there is no such {law.kind}: see .conditions")
        self.local, self.critical = Local(model, [law.parameter.name]), float(site.critical)
        self.side = -float(sympy.sign(site.drive * (site.coefficient if law.kind == "fold" else 1)))
        self._rate, barrier = _rate_and_barrier(site, sympy.Float(self.side), noise.std)
        self._barrier, self._powers = float(barrier), (0.5, 1.5) if law.kind == "fold" else (1, 2)

    def rate(self, distance: float) -> float:
        return float(self._rate * distance ** self._powers[0])

    def barrier(self, distance: float) -> float:
        return float(self._barrier * distance ** self._powers[1])

    def holds(self, distance: float) -> bool:
        value, sizes = self.critical + self.side * distance, (self.rate, self.barrier)
        return log_doubt(self.local, self.site, value, *(f(distance) for f in sizes)) <= MOST_DOUBT

    def range(self) -> tuple[float, float] | None:
        nearest = (LOWEST_BARRIER / self._barrier) ** (1 / self._powers[1])
        if not self.holds(nearest):
            return None
        low, high = nearest, 2 * nearest
        while self.holds(high):
            low, high = high, 2 * high
        for _ in range(HALVINGS):
            middle = math.sqrt(low * high)
            low, high = (middle, high) if self.holds(middle) else (low, middle)
        ends = np.sort(self.critical + self.side * np.array([nearest * (1 + 1e-6), low]))
        return float(ends[0]), float(ends[1])


def passage_laws(
    model: Model, parameter: str | None = None, until: Number | None = None
) -> tuple[PassageLaw, ...]:
    """Return the law of escape near each fold and each subcritical onset of a fixed point.

    A delay map, or a network with symbols, gets exact coefficients wherever ``derive`` has a closed
    form. Any other model gets one law with numbers, at ``onset(model, parameter, until)``.

    Args:
        model: The network or map, which may have symbols.
        parameter: The name of the parameter that varies, as in ``onset``.
        until: The parameter's value at which the search for an onset ends.

    Examples:
        >>> import sgen_theory as sg
        >>> (law,) = passage_laws(sg.delay_map("x1 + x1**2 - r"))
        >>> law.kind, law.barrier
        ('fold', 8*r**(3/2)/(3*sigma**2))
    """
    free, p = freed(any_model(model), parameter)
    if p is None:
        raise SgenError("the model has no parameter to vary; write one into its formula")
    exact = model.free_symbols or (model.formula is not None and until is None)
    sites = derived_sites(free, p) if exact else []
    if not sites and model.free_symbols:
        raise SgenError(
            "no fold or subcritical onset has a closed form; give every parameter a value, and "
            "the law's coefficients are found as numbers"
        )
    return tuple(
        _law(model, free, p, site) for site in sites or [numeric_site(model, p.name, until)]
    )


def _rate_and_barrier(site: Site, excess: Any, sigma: Any) -> tuple[sympy.Expr, sympy.Expr]:
    rate = -site.drive * excess
    rate = 2 * sympy.sqrt(site.coefficient * rate) if site.kind == "fold" else rate
    delay = sympy.sqrt(site.delay_squared)
    values = {form.k: rate, form.c: site.coefficient, form.D: delay, form.sigma: sigma}
    return rate, form.general_law(site.kind).barrier.xreplace(values)


def _law(model: Model, free: Model, p: sympy.Symbol, site: Site) -> PassageLaw:
    taken = {symbol.name for symbol in free.free_symbols}
    sigma, T = (sympy.Symbol(name + "'" * (name in taken)) for name in ("sigma", "T"))
    rate, barrier = _rate_and_barrier(site, p - site.critical, sigma)
    time = form.general_law(site.kind).time
    stable = (rate**2 if site.kind == "fold" else rate) > 0
    return PassageLaw(
        kind=site.kind,
        parameter=p,
        critical=site.critical,
        formula=sympy.Eq(T, time.xreplace({form.k: rate, form.B: barrier}), evaluate=False),
        barrier=barrier,
        rate=rate,
        general=sympy.Eq(T, time, evaluate=False),
        conditions=sympy.And(site.requires, stable, barrier >= LOWEST_BARRIER),
        sigma=sigma,
        site=site,
        model=model,
    )
