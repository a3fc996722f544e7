"""The verdict on stationarity: which rule applies to a network, and what it concludes."""

import numpy as np
from flint import fmpq_poly

from ...model.domain import undefined_somewhere
from ...model.network import Model, checked_model
from ...model.noise import Gaussian, Noise, checked_noise
from ...model.structure import output_range
from ..polynomials.census import mirrored_factor
from ..polynomials.rationals import ULPS, floats, slack
from ..polynomials.roots import Roots, locate, shortcut_roots
from . import unbounded, unit_root
from .bounded_noise import with_bounded_noise
from .filters import filter_name
from .ramps import Ramps, homogeneous_part
from .result import Hypothesis, Stationarity, span
from .rotation import simple_pair
from .skeleton import Skeleton, skeleton_of
from .tails import asymptotes
from .whole_terms import with_whole_terms

MOST_RAMPS = 4_000
MOST_EXACT_WEIGHTS = 2_000_000

_BOUNDED = "g is a linear part, with polynomial c(z), plus a bounded part"
_MODULUS = "the smallest modulus of a root, minus 1"


def stationarity(model: Model, noise: Noise | None = None) -> Stationarity:
    """Say whether the law of ``x[t] = g(x[t-1], ..., x[t-N]) + e[t]`` converges from every start.

    If g is linear plus bounded and no root of the linear part is in the closed unit disc, this is
    Leisch, Trapletti & Hornik's Theorem 1. Further rules cover roots on and inside the circle, ReLU
    networks and bounded noise. Where none applies the verdict is ``"undecided"``; nothing is
    simulated. A formula is called stationary only if interval bounds show that it has a value at
    every window.

    Args:
        model: Any model whose inside is known, with numbers for its parameters.
        noise: By default the model's own, or standard normal noise.

    Examples:
        >>> from sgen_theory import linear, two_layer
        >>> walk = stationarity(linear([0.7, 0.3]))
        >>> walk.verdict, walk.integration_order
        ('non_stationary', 1)
        >>> stationarity(two_layer([[1]], [-0.5], shortcut=[1])).verdict
        'stationary'
    """
    model = checked_model(model)
    noise = noise_for(model, noise)
    found = roots = None
    if _has_bounded_body(model):
        # Off the circle the hidden weights do not matter, so they need not be made exact.
        roots = shortcut_roots([0] if model.shortcut is None else model.shortcut)
        if noise.positive_density and not roots.on:
            found = _off_the_circle(roots).given(_BOUNDED, roots.summary).replace(roots=roots)
    if found is None and sum(part.values.size for part in model.body.matrices) > MOST_EXACT_WEIGHTS:
        reason = f"This needs exact arithmetic, which is limited to {MOST_EXACT_WEIGHTS:,} weights."
        found = Stationarity("undecided", "too large", reason, roots=roots)
    found = found or _decide(skeleton_of(model), noise, roots)
    if found.rule == unbounded.FAST_GROWTH and found.verdict == "undecided":
        whole = with_whole_terms(model)
        found = _decide(skeleton_of(whole), noise) if whole else found
    if found.verdict == "stationary" and (undefined := undefined_somewhere(model)):
        reason = f"The theorems need g to have a value at every window, but {undefined}."
        found = Stationarity("undecided", "outside the domain", reason, roots=found.roots)
    if model.transform is not None:
        found = found.given("x is taken on the model's Box-Cox scale")
    if found.closed_classes:
        in_data = (model.to_data(np.array(parts)).tolist() for parts in found.closed_classes)
        found = found.replace(closed_classes=tuple(tuple(map(tuple, c)) for c in in_data))
    return found.given(_noise_premise(noise))


def _has_bounded_body(model: Model) -> bool:
    bent = [function for function in model.body.activations if not function.is_identity]
    if not any(function.bounded for function in bent):
        return False
    ends_bounded = model.is_stack and bent[-1].bounded  # saves a walk, which doubles the time
    return ends_bounded or bool(np.isfinite(output_range(model.body)).all())


def noise_for(model: Model, noise: Noise | None) -> Noise:
    """Return the noise that was asked for, or else the model's own, or else standard normal."""
    return (model.noise or Gaussian(1)) if noise is None else checked_noise(noise)


def _noise_premise(noise: Noise) -> str:
    if not noise.positive_density:
        return f"the noise stays within {span(noise.support)}, so Theorem 1 does not apply"
    moment = "mean" if np.isfinite(noise.mean) else "fractional moment (take a small power of V)"
    return f"the noise ({type(noise).__name__}) has a positive density and a finite {moment}"


def _decide(
    skeleton: Skeleton, noise: Noise, roots: Roots | None = None, estimate: bool = True
) -> Stationarity:
    """Try the rules that hold for any noise, then those that need it to reach every state."""
    roots = roots or locate(skeleton.polynomial, skeleton.linear_slack, estimate=estimate)
    found = _unseen_roots(skeleton, noise, roots)
    if found is None:
        found = _far_from_the_origin(skeleton, noise, roots)
        if not noise.positive_density:
            drifting = roots.at_one and unit_root.one_signed_drift(skeleton, noise)
            if drifting and found.drifts and all(low == high for low, high in found.drifts):
                drifting = found  # every unit saturates, so the differences forget the start
            found = drifting or with_bounded_noise(skeleton, noise, found, found.roots or roots)
    if found.verdict == "undecided" and skeleton.stride > 1:
        found = _interleaved(skeleton, noise) or found
    return found.replace(roots=found.roots or roots)


def _interleaved(skeleton: Skeleton, noise: Noise) -> Stationarity | None:
    """With lags s, 2s, ... alone, x interleaves s independent copies of a shorter process."""
    stride, each = skeleton.stride, _decide(skeleton.strided(), noise)
    if each.verdict == "undecided":
        return None
    order = each.integration_order
    return each.replace(
        integration_order=None,
        differencing=filter_name((1 - fmpq_poly([0, 1]) ** stride) ** order) if order else None,
        growth=each.growth and each.growth ** (1 / stride),
        drifts=None,
        closed_classes=None,
        roots=None,
    ).given(
        f"all lags are multiples of {stride}, so x interleaves {stride} independent copies of one "
        "process, to whose steps and lags the rest refers"
    )


def _far_from_the_origin(skeleton: Skeleton, noise: Noise, roots: Roots) -> Stationarity:
    if skeleton.bounded:
        return _linear_plus_bounded(skeleton, skeleton.polynomial, noise, roots)
    if not all(asymptotes(stage.activation)[0] for stage in skeleton.hidden):
        return unbounded.polynomial_growth(skeleton)
    if len(skeleton.filters) > MOST_RAMPS:
        reason = f"The network has more than the {MOST_RAMPS:,} ReLU units that are examined."
        return Stationarity("undecided", "piecewise linear", reason)
    part = homogeneous_part(skeleton)
    if not part.hidden:
        roots = locate(part.polynomial, skeleton.slacks.sum(axis=0))
        found = _linear_plus_bounded(skeleton, part.polynomial, noise, roots)
        return found.given("far out, the ReLU units' kinks cancel exactly").replace(roots=roots)
    if skeleton.lags == 1:
        found = unbounded.one_lag(skeleton, part, noise)
    else:
        found = unbounded.many_lags(Ramps(part, skeleton.lags))
    return found.given("g is a piecewise linear, homogeneous H plus a bounded part")


def _linear_plus_bounded(
    skeleton: Skeleton, polynomial: fmpq_poly, noise: Noise, roots: Roots
) -> Stationarity:
    found: Stationarity | None = None
    if roots.inside or roots.within_rounding or not roots.on:
        found = _off_the_circle(roots)
    elif roots.on == roots.at_one == 1:
        found = unit_root.simple_unit_root(skeleton, polynomial, noise)
    elif roots.on == roots.at_minus_one == 1:
        found = unit_root.simple_flip_root(skeleton, polynomial, noise)
    elif roots.at_one:
        found = unit_root.one_signed_drift(skeleton, noise)
    elif roots.on == 2 and not roots.at_minus_one:
        found = simple_pair(skeleton, polynomial, noise)
    found = found or Stationarity(
        "undecided",
        "roots on the circle",
        "The network can feel the roots on the circle, and may or may not hold "
        "them in check. Simulate the drift.",
    )
    return found.given(_BOUNDED, roots.summary)


def _off_the_circle(roots: Roots) -> Stationarity:
    if roots.explosive:
        found = Stationarity(
            "non_stationary",
            "explosive root",
            "The linear part explodes, and nothing can pull back a path that is far enough out. "
            "That may take long to happen, but there is no stationary law, mean or variance.",
            growth=None if roots.margin is None else 1 / max(1 + roots.margin, 1e-6),
        )
    elif roots.within_rounding:
        found = Stationarity(
            "undecided",
            "within rounding",
            f"A root is off the unit circle only by rounding: {ULPS} ulp in each float weight "
            'could put it there. Give the weights as exact fractions, such as "1/3".',
            (Hypothesis("the roots are clear of the circle", holds=False),),
        )
    else:
        found = Stationarity(
            "stationary",
            "Theorem 1 of Leisch, Trapletti & Hornik",
            "The linear part contracts and the rest is bounded, so the process is geometrically "
            "ergodic: its law converges to one stationary law from every start.",
            drift_function="V(x) = sqrt(x'Px), with A'PA < P for the companion matrix A of c(z)",
        )
    return found.replace(margin=roots.margin, margin_of=_MODULUS)


def _unseen_roots(skeleton: Skeleton, noise: Noise, roots: Roots) -> Stationarity | None:
    """Decide by roots of c(z) that all hidden units share, as in a model of differences.

    Adding a solution of F(L) h = 0 to the start adds it to the whole path. If h does not decay, no
    single law can be the limit from both starts, whatever the network and the noise.
    """
    if not (roots.on or roots.inside):
        return None
    factor = skeleton.unseen_factor()
    shared = roots
    if factor.degree() < roots.inside + roots.on + roots.outside:
        shared = locate(factor, slack(floats(factor)[1:]) * skeleton.linear_slack.any())
    linear = skeleton.is_linear
    sees = (
        "the model is linear" if linear else "the hidden units see x only through a factor of c(z)"
    )
    if shared.explosive:
        return _off_the_circle(shared).given(sees, roots.summary)
    if not shared.on or noise.support[0] == noise.support[1]:
        return None
    difference = mirrored_factor(factor)
    rest = _decide(skeleton.filtered(difference), noise, estimate=False)
    order = None
    if rest.integration_order is not None and shared.at_one == difference.degree():
        order = shared.at_one + rest.integration_order
    if rest.integration_order:
        difference *= fmpq_poly([1, -1]) ** rest.integration_order
    differencing = None if rest.integration_order is None else filter_name(difference)
    then = "" if differencing is None else f" After the filter {differencing} it is stationary."
    return Stationarity(
        "non_stationary",
        "unit root" if linear else "model of differences",
        f"Nothing acts against the roots on the circle, so a shock is never forgotten.{then}",
        integration_order=order,
        differencing=differencing,
        margin=0.0,
        margin_of=_MODULUS,
    ).given(sees if linear else f"{sees} that has roots on the circle", roots.summary)
