"""Rules for networks without a bounded layer: ReLU and its relatives, and squares.

If g is a homogeneous H plus a bounded part, and all paths of H decay, the process is geometrically
ergodic (Chan & Tong, the paper's Theorem 2). If H grows on an open cone, noise that can reach the
cone makes it transient. That each linear piece of H is stable proves nothing.
"""

import math

import numpy as np
from flint import fmpq

from ...model.noise import Noise
from ..polynomials.multipliers import log_cauchy_radius
from ..polynomials.rationals import floats
from . import cones, growth
from .quadratic import sector_of, small_gain
from .ramps import Ramps
from .result import Hypothesis, Stationarity
from .skeleton import Skeleton
from .tails import leading_term
from .unit_root import Side, both_sides, far_side

FAST_GROWTH = "faster than linear growth"
_RADII = (1.0, 0.95, 0.9, 0.8, 0.65, 0.5)
_RATE = "1 minus the growth per step far out"
_DECAYS = "All paths of H decay, so the process is geometrically ergodic (Chan & Tong)."


def one_lag(skeleton: Skeleton, part: Skeleton, noise: Noise) -> Stationarity:
    """Decide from the exact slopes at infinity: stationary if k+ < 1, k- < 1 and k+ k- < 1."""
    terms = {sign: leading_term(part, sign) for sign in (1, -1)}
    exact = [part.linear[0] + sign * term[0] for sign, term in terms.items() if term]
    above, below = floats(exact).tolist()
    premise = f"its slope is {above:.6g} far above and {below:.6g} far below"
    blur = float(skeleton.linear_slack[0] + skeleton.network_slack[0])
    factors, blurs, rate = exact, [blur, blur], max(above, below, 0.0)
    if max(exact) < 0:  # paths change sides at every step
        factors, blurs = [exact[0] * exact[1]], [-blur * (above + below)]
        rate = math.sqrt(-above) * math.sqrt(-below)
    gaps = floats(min(factor - 1, fmpq(2**64)) for factor in factors)
    rule = "slopes at infinity"
    if (gaps > blurs).any():
        found = _escapes(rule, rate)
    elif (gaps < -np.array(blurs)).all():
        found = _decays(rule, rate, "V(x) = |x|, weighted differently on the two sides")
    elif len(factors) == 1 or 1 not in factors or ((gaps != 0) & (gaps >= -blur)).any():
        reason = "Far paths neither grow nor decay, exactly or within rounding of the weights."
        found = Stationarity("undecided", rule, reason, margin=0.0, margin_of=_RATE)
    else:
        pulled = Side("returns", (-math.inf, -math.inf))
        sides = [
            far_side(skeleton, noise, sign, fmpq(1)) if slope == 1 else pulled
            for sign, slope in zip((1, -1), exact, strict=True)
        ]
        found = both_sides(sides[0], sides[1], noise)
    return found.given(premise)


def many_lags(ramps: Ramps) -> Stationarity:
    """Look for a certificate that H decays, or that it grows."""
    with np.errstate(all="ignore"):  # a certificate that overflows is one that was not found
        found = _slope_bound(ramps) or _orthant(ramps) or _certificate(ramps)
    return found or Stationarity(
        "undecided",
        "piecewise linear",
        "No Lyapunov function was found for H, and no direction in which it provably grows. "
        "Stable pieces alone would prove nothing. Simulate the drift.",
        (Hypothesis("H is shown to decay or to grow", holds=False),),
    )


def polynomial_growth(skeleton: Skeleton) -> Stationarity:
    """Decide for squares: a value that feeds a power of itself back outgrows all older ones."""
    premise = "g grows like a power of x[t-1], with signs that sustain the growth"
    rising, falling = leading_term(skeleton, 1), leading_term(skeleton, -1)
    if rising and falling and rising[1] > 1:
        above, below = rising[0], falling[0]
        if above > 0 or below < 0 or above < 0 < below:
            reason = "One large noise value starts a run that grows faster than exponentially."
            return Stationarity("non_stationary", FAST_GROWTH, reason).given(premise)
    reason = "g is neither linear plus bounded nor a ReLU network, so no other rule applies."
    return Stationarity("undecided", FAST_GROWTH, reason, (Hypothesis(premise, holds=False),))


def _slope_bound(ramps: Ramps) -> Stationarity | None:
    total = float(np.abs(ramps.slopes()).max(axis=0).sum())
    if not total < 1 - growth.CLEARANCE:
        return None
    function = "V(x) = max_j r^j |x[j]|, with r^p above that sum"
    premise = f"the largest slopes of H by each lag sum to {total:.4g}, less than 1"
    return _decays("slope bound", total, function, "1 minus that sum").given(premise)


def _signed_bound(ramps: Ramps) -> Stationarity | None:
    """Bound the positive and the negative part of H apart, by a system with no negative weight."""
    for share in (0.0, 0.5, 1.0):
        least, most = ramps.envelope(share)
        (a, b), (c, d) = np.maximum([most, -least], 0).reshape(2, 2, -1).sum(axis=2)
        radius = float((a + d) / 2 + np.sqrt((a - d) ** 2 / 4 + b * c))
        if radius < 1 - growth.CLEARANCE:
            function = "V(x) = max_j r^j |x[j]|, weighted differently for the two signs"
            return _decays("slope bound by sign", radius, function, "1 minus that radius").given(
                "what positive and negative lags can add to the positive and the negative part of "
                f"H forms a 2 by 2 matrix of spectral radius {radius:.4g}, less than 1"
            )
    return None


def _orthant(ramps: Ramps) -> Stationarity | None:
    for sign, name in ((1, "positive"), (-1, "negative")):
        least = ramps.slopes(sign)[0]
        if (least >= 0).all() and least.sum() > 1 + growth.CLEARANCE:
            premise = (
                f"where all lags are {name}, no slope of H is negative and they sum to at least "
                f"{least.sum():.4g}"
            )
            return _escapes("growing direction", math.exp(log_cauchy_radius(least))).given(premise)
    return None


def _certificate(ramps: Ramps) -> Stationarity | None:
    sector = sector_of(ramps)
    gap = small_gain(sector)
    if gap is not None and not gap.inside:
        function = "V(x) = sqrt(x'Px), with P from the Kalman-Yakubovich-Popov lemma"
        return _decays("common Lyapunov function", gap.gain, function, "1 minus that share").given(
            f"at every frequency the ramps add at most {gap.gain:.4g} of what H's stable average "
            "can absorb, so all pieces shrink one quadratic form"
        )
    if signed := _signed_bound(ramps):
        return signed
    found = growth.search(ramps)
    if found.rate is not None:
        premise = f"H maps an attracting ray to itself in {found.period} step(s), and stretches it"
        return _escapes("growing direction", found.rate).given(premise)
    if found.seen < 1:
        if (rate := cones.rate_bound(ramps)) is None:
            return None
        premise = (
            f"along every attainable sequence of pieces, H shrinks by {rate:.4g} a step or more"
        )
        function = "V(x) = the sum of the norms along the path of H from x"
        return _decays("joint spectral radius", rate, function).given(premise)
    for radius in reversed(_RADII):
        if radius * found.seen > 1 and (gap := small_gain(sector, radius)) and gap.inside:
            premise = "all pieces of H stretch one quadratic form, on a cone that they preserve"
            return _escapes("growing cone", 1 / radius).given(premise)
    if (rate := cones.rate_bound(ramps, growing=True)) is not None:
        return _escapes("growing cone", rate).given("H stretches every direction in the end")
    return None


def _decays(rule: str, rate: float, function: str, margin_of: str = _RATE) -> Stationarity:
    return Stationarity(
        "stationary", rule, _DECAYS, margin=1 - rate, margin_of=margin_of, drift_function=function
    )


def _escapes(rule: str, rate: float) -> Stationarity:
    speed = f"by a factor of at least {rate:.6g} a step" if rate > 1 else "exponentially"
    reason = f"The noise can take a path far enough out to grow without return, {speed}."
    if rate <= 1:
        return Stationarity("non_stationary", rule, reason)
    return Stationarity(
        "non_stationary", rule, reason, margin=1 - rate, margin_of=_RATE, growth=rate
    )
