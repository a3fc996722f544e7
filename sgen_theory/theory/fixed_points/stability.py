"""Whether a fixed point attracts, also where the multipliers alone do not say."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from flint import arb, arb_mat, ctx

from ...core.arrays import FloatArray, generator
from ...model.intervals import everywhere
from ...model.structure import is_smooth
from ..arithmetic.diagonal import BallNetwork
from ..arithmetic.formulas import sign, snapped
from ..arithmetic.roots import HIGHEST_ORDER
from ..polynomials.circle import count_outside
from ..polynomials.multipliers import all_within, count_beyond, shortened

Stability: TypeAlias = Literal["stable", "unstable", "marginal", "undecided"]

_MOST_LAGS_FOR_SCHUR_COHN = 600


class Linearisation(NamedTuple):
    """The derivatives of g by each lag; on a kink they lie within ``doubt`` of ``slopes``."""

    slopes: FloatArray
    doubt: FloatArray
    jump: bool

    @property
    def exists(self) -> bool:
        """Say whether g is differentiable."""
        return not (self.jump or self.doubt.any())


@np.errstate(over="ignore", invalid="ignore")  # the caller sees slopes that are not finite
def linearise(network: BallNetwork, level: arb, gain: arb) -> Linearisation:
    """Return the network's linearisation at a constant window, for any gain."""
    model = network.model
    if gain.is_zero():
        return Linearisation(model.shortcut_values, np.zeros(model.lags), False)
    through = [gain * d for d in network.sensitivities(gain * level)[0]]
    kinked = not is_smooth(network.body)
    tiny = arb(10) ** (-ctx.dps // 2)
    radii = [float(d.rad()) if kinked and d.rad() > tiny else 0.0 for d in through]
    centres = np.array([float(d if r else snapped(d)) for d, r in zip(through, radii, strict=True)])
    matrix = network.body.bank.values
    slopes = centres @ matrix + model.shortcut_values
    if abs(slopes).sum() < 0.1 * (abs(centres) @ abs(matrix)).sum() and not any(radii):
        exact = zip(network.by_lag(through), network.shortcut, strict=True)  # the units cancel
        slopes = np.array([float(snapped(a + c)) for a, c in exact])
    if _on_a_step(network, gain * level):
        # The jumps of several units may cancel in the direction tried, but not in all.
        return Linearisation(slopes, np.full(model.lags, np.inf), _jumps_at(network, level, gain))
    return Linearisation(slopes, np.array(radii) @ abs(matrix), False)


def _on_a_step(network: BallNetwork, drive: arb) -> bool:
    """Say whether a unit that the window can move sits on a jump of its activation."""
    body = network.body
    if not any(activation.jumps for activation in body.activations):
        return False
    spans = body.unit_inputs(everywhere(body))
    return any(
        first != last and activation.kinks[first] in activation.jumps and low < high
        for activation, sides, span in zip(
            body.activations, network.sides(drive), spans, strict=True
        )
        for (first, last), (low, high) in zip(sides, span[:, :, 0], strict=True)
    )


def _jumps_at(network: BallNetwork, level: arb, gain: arb) -> bool:
    nudge = arb(10) ** (-ctx.dps // 2)
    direction = arb_mat([[x] for x in generator(0).normal(size=network.model.lags).tolist()])
    pushes = (network.math.matrix(network.body.bank) * direction).entries()

    def output(size: arb) -> arb:
        sums = [[gain * (s * level + size * p)] for s, p in zip(network.sums, pushes, strict=True)]
        return network.propagate(sums)[0]

    return any(abs(output(size) - output(arb(0))) > nudge.sqrt() for size in (nudge, -nudge))


def judge(network: BallNetwork, level: arb, gain: arb, linear: Linearisation) -> Stability:
    """Return the stability of a fixed point by its linearisation."""
    if linear.jump:
        return "unstable"
    if (abs(linear.slopes) + linear.doubt).sum() < 1 - 1e-8:
        return "stable"
    if not linear.exists:
        return "undecided"
    short, step = shortened(linear.slopes)
    outside = count_outside(short)
    if outside is not None:
        return "unstable" if outside else "stable"
    if len(short) > _MOST_LAGS_FOR_SCHUR_COHN:
        return "unstable" if count_beyond(short, 1e-6 / len(short)) else "marginal"
    slopes = network.slopes(level, gain)[step - 1 :: step][: len(short)]
    # A multiplier repeated k times moves by the k-th root of the slopes' error.
    margin = arb(10) ** (10 - ctx.dps // 2)
    outer = arb(10) ** (-ctx.dps // 4)
    with ctx.workprec(ctx.prec + 4 * len(slopes)):
        if all_within(slopes, 1 - margin):
            return "stable"
        return "marginal" if all_within(slopes, 1 + outer) else "unstable"


def pushes_away(network: BallNetwork, level: arb, smooth: bool) -> bool:
    """Say whether g(x, ..., x) - x points away from a fixed point on at least one side.

    The point's index is then not 1, so it cannot attract, whatever its multipliers are.
    """
    if smooth and is_smooth(network.body):
        terms = enumerate(map(sign, network.excess(level, HIGHEST_ORDER)))
        order, side = next(((k, s) for k, s in terms if k and s), (1, 0))
        return order % 2 == 0 or side > 0
    nudge = (abs(level) + 1) * arb(10) ** (-ctx.dps // 3)
    return any(side * network.excess(level + side * nudge, 0)[0] > 0 for side in (-1, 1))
