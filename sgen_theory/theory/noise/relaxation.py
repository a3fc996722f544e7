"""How long a perceptron takes to return to its attractor after a small disturbance."""

import math
from functools import cache

import numpy as np
import sympy
from scipy.optimize import newton

from ...core.errors import SgenError
from ...core.records import Record
from ...model.network import Model, checked_model
from .landscape import FEWEST_LAGS, HIGHEST_GAIN, INTEGRALS, Landscape
from .memory import rate_formula, window_rate
from .modes import single_unit, window_modes
from .potential import N, N_eff, amplitudes, cubic_potential, shape_moment, tau
from .route import by_onset
from .sidebands import Carrier, carrier_of, one_mode_unit
from .validity import ripple

_MEASURE_IT = "measure.relaxation measures it from a run"
# Below this kappa the closed form is as good as the side bands' own root.
_PHASELESS = 0.06


class Relaxation(Record):
    """Times, in steps, in which a disturbance shrinks by a factor e.

    ``steps`` is for the amplitude, or the mean, on the attractor with the earliest onset.
    ``losing_mode`` is for the weights' other mode, and ``side_bands`` for the phase's modulation
    once in a window, which is the slowest at high gain. ``closed_form`` is the value of ``formula``
    at the amplitude's ``slope`` g; a phase slows that by 1 + kappa^2, with kappa = Im/Re of N_eff.
    """

    steps: float
    closed_form: float
    slope: float
    formula: sympy.Expr
    losing_mode: float | None = None
    side_bands: float | None = None


def relaxation_formula() -> sympy.Expr:
    """Return N_eff/|x(g)|, for a slope g < 1.

    Examples:
        >>> relaxation_formula()
        -N_eff/(g + LambertW(-g*exp(-g), -1))
    """
    return -N_eff / rate_formula(-1)


@cache
def near_onset() -> sympy.Expr:
    """Return the relaxation time of the cubic amplitude equation.

    Examples:
        >>> near_onset()
        N/(4*tau)
    """
    (r,), potential = amplitudes((2,)), cubic_potential((2,), (tau,))
    (square,) = sympy.solve(sympy.expand(potential.diff(r) / r), r**2)
    return N * shape_moment(2, 2) / (2 * potential.diff(r, 2).subs(r**2, square))


def relaxation_time(model: Model) -> Relaxation:
    """Return the relaxation time, which is proportional to N (Priel & Kanter's section 6).

    It holds for a tanh or sine unit whose weights are one non-resonant wave, with a phase up to
    about 1/2, or two modes without phases, of which the constant may be one.

    Args:
        model: One tanh or sine unit with Fourier weights.

    Examples:
        >>> from sgen_theory import fourier, perceptron
        >>> round(relaxation_time(perceptron(fourier(400, 73), gain=0.0075)).steps, 1)
        259.7
    """
    model = checked_model(model)
    if unit := one_mode_unit(model):
        carrier = carrier_of(model, unit, _MEASURE_IT)
        closed = _time(carrier.delay, carrier.radial_slope)
        rest = closed, carrier.radial_slope, relaxation_formula()
        if abs(carrier.delay.imag) > _PHASELESS * carrier.delay.real:
            return Relaxation(_amplitude_time(carrier), *rest)
        # The phase has slope 1, and its modulations are the further roots at that slope.
        return Relaxation(closed, *rest, side_bands=-carrier.delay.real / window_rate(1, 1).real)
    return _among_modes(model)


def _time(delay: complex, slope: float) -> float:
    return -1 / ((1 / delay).real * window_rate(slope, -1).real)


def _amplitude_time(carrier: Carrier) -> float:
    """Follow the amplitude's root of the side bands' determinant from the onset to the gain."""
    size = carrier.delay.real
    root = 1 + 0j
    for share in np.linspace(0.05, 1, 20) ** 2:
        stage = Carrier(carrier.unit, carrier.frequency, 1 + share * (carrier.gain - 1))
        estimate = -size / _time(stage.delay, stage.radial_slope)

        def residual(ratio: complex, at: Carrier = stage, x: float = estimate) -> complex:
            # Dividing removes the free phase's root at 0.
            return complex(at.determinant(*at.bands(-1j * ratio * x / size)) / ratio)

        # Off the real axis, so that the root is followed past a collision with another.
        start = root + 0.01j
        root, report = newton(
            residual, start, x1=1.01 * start, tol=1e-7, full_output=True, disp=False
        )
        if not report.converged or root.real <= 0:
            raise SgenError(f"the amplitude has no decaying root at this gain; {_MEASURE_IT}")
    return float(-size / (estimate * root.real))


def _among_modes(model: Model) -> Relaxation:
    unit = single_unit(model)
    if unit is None or unit.activation not in INTEGRALS or model.lags < FEWEST_LAGS:
        raise SgenError(
            "relaxation times are derived for one tanh or sin unit with Fourier weights on at "
            f"least {FEWEST_LAGS} lags; for this network see the exponent of orbit, or fixed_points"
        )
    modes = window_modes(unit, _MEASURE_IT)
    highest = HIGHEST_GAIN[unit.activation]
    if (
        not max(m.gain for m in modes) > 1 + 1e-6
        or max(abs(m.gain) for m in modes) > highest + 1e-6
    ):
        raise SgenError(f"the formulas need a gain between the onset and {highest:g} times that")
    landscape = Landscape(modes, unit.activation)
    first = by_onset(landscape)[0]
    state = landscape.wells[first]
    depth = -landscape.potential(state)
    # A small admixture of the other mode shows whether a harmonic drives it.
    if (
        np.ptp(ripple(landscape, state + 0.1 * state.max() * (state == 0), model.lags)[0])
        > 2e-3 * depth
    ):
        raise SgenError(f"the wave numbers are resonant, so no formula holds; {_MEASURE_IT}")
    slopes = landscape.slopes(state).diagonal()
    times = [_time(m.delay, s) if s > 0 else math.nan for m, s in zip(modes, slopes, strict=True)]
    rival = times[1 - first] if len(modes) == 2 and modes[1 - first].gain > 0.5 else None
    return Relaxation(times[first], times[first], float(slopes[first]), relaxation_formula(), rival)
