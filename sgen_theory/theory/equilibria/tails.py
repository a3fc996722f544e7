"""How far out fixed points can lie when nothing bounds the network's output.

On a ray x = start (1 + t), t >= 0, every signal lies within a polynomial in t whose coefficients
are balls. If those of g(x, ..., x) - x share one sign, the ray has no fixed point.
"""

from flint import arb, arb_mat, arb_poly, ctx

from ...core.errors import SgenError
from ...model.activations import Activation
from ..precise.formulas import activation_taylor, branch, oscillates, sign
from ..precise.network import BallNetwork

_FARTHEST = 1e300
_HIGHEST_DEGREE = 256
# Beyond the first, every smooth activation nears its asymptote from one side; at the second it is
# there to 400 digits.
_SETTLED, _ARRIVED = 4, 1000


def outer_limit(network: BallNetwork, direction: int) -> float:
    """Return a level beyond which, in one direction, there is no isolated fixed point.

    Where g(x, ..., x) - x itself tends to zero, the search ends once half the working digits of
    it have vanished.
    """
    steepest = max((abs(float(network.gain * s)) for s in network.sums), default=0.0)
    start = direction * 1.0137 / min(max(steepest, 1e-100), 1e100) if steepest else direction
    waves = any(oscillates(layer.activation) for layer in network.stack)
    negligible, level_rounds = None, 0
    while abs(start) < _FARTHEST:
        excess = _excess(network, arb(start))
        if _sign_on_ray(excess):
            return start
        if excess.degree() > 0:
            start *= 8
            continue
        if negligible is None:
            negligible = excess[0].rad().max(min(1, abs(start))) * arb(10) ** (-ctx.dps // 2)
        if excess[0].rad() <= negligible:
            return _first_negligible(network, start, negligible) if level_rounds else start
        level_rounds += 1
        if waves and level_rounds > 100:
            raise SgenError(
                "the fixed points cannot be listed: the linear part has a unit root and a periodic "
                "activation keeps bringing the map back to it, so there may be infinitely many; "
                "change the shortcut so that its weights do not sum to 1"
            )
        start *= 2
    raise SgenError(
        f"fixed points cannot be ruled out beyond {_FARTHEST:g}; rescale the data or the weights"
    )


def _first_negligible(network: BallNetwork, start: float, negligible: arb) -> float:
    """Move a limit inwards, out of the region where the sign of the excess is lost."""
    inner = start / 2
    for _ in range(24):
        middle = (inner + start) / 2
        excess = _excess(network, arb(middle))
        small = excess.degree() < 1 and excess[0].rad() <= negligible
        inner, start = (inner, middle) if small else (middle, start)
    return start


def _sign_on_ray(signal: arb_poly) -> int:
    side = sign(signal[0])
    return side if all(side * c >= 0 for c in signal.coeffs()) else 0


def _excess(network: BallNetwork, start: arb) -> arb_poly:
    level = arb_poly([start, start])
    signals = [level * network.gain]
    for index, layer in enumerate(network.stack):
        matrix = network.matrices[index - 1] if index else arb_mat([[s] for s in network.sums])
        inputs = zip(_combine(matrix, signals), network.biases[index], strict=True)
        signals = [_activate(layer.activation, total + bias) for total, bias in inputs]
    return _combine(arb_mat([[int(bool(network.stack)), network.leak]]), [signals[0], level])[0]


def _combine(matrix: arb_mat, signals: list[arb_poly]) -> list[arb_poly]:
    """Return weighted sums, without the powers of t that cancel to the working precision."""
    length = max(1, *(signal.length() for signal in signals))
    if length > _HIGHEST_DEGREE:
        raise SgenError(
            f"the network grows faster than x^{_HIGHEST_DEGREE}, so its fixed points cannot be "
            "bounded; use fewer square layers"
        )
    table = arb_mat([[signal[k] for k in range(length)] for signal in signals])
    tiny = arb(10) ** (25 - ctx.dps)
    noise = [tiny * max(signal[k].abs_upper() for signal in signals) for k in range(length)]
    return [
        arb_poly([0 if k and not sign(c) and c.rad() < noise[k] else c for k, c in enumerate(row)])
        for row in (matrix * table).tolist()
    ]


def _activate(activation: Activation, signal: arb_poly) -> arb_poly:
    if activation.slopes in (None, (1, 1)):  # a polynomial
        return arb_poly([0]) + branch(activation, 1)(signal)
    side, nearest = _sign_on_ray(signal), signal[0].abs_lower()
    if signal.degree() < 1 and (side or activation.smooth or signal[0].rad() < arb(2) ** -100):
        value = activation_taylor(activation, signal[0], 0)[0]
        if value.is_finite() and (value.rad() < 1 or not activation.bounded):
            return arb_poly([value])
    slopes = activation.slopes or (0, 0)
    settled = not activation.smooth or nearest > _SETTLED
    if signal.degree() < 1 or not side or not settled or oscillates(activation):
        low, high = activation.bounds if activation.bounded else (-1, 1)
        return signal * arb(slopes[0]).union(slopes[1]) + arb(low).union(high)
    slope = slopes[side > 0]

    def offset(size: arb) -> arb:
        return branch(activation, side)(side * size) - slope * side * size

    if activation.radial:
        return arb_poly([offset(nearest).union(0)])
    last = arb(activation.limits[side > 0]) if activation.limits else offset(arb(_ARRIVED))
    return signal * slope + offset(nearest.min(_ARRIVED)).union(last)
