"""The stability of a fixed point on a kink, where there are no multipliers.

Small disturbances follow a ReLU network without biases. It is homogeneous, so it decays or grows
near the origin just as it does far away, where the rules for stationarity decide.
"""

import numpy as np
from flint import arb

from ...model.families import network as assemble
from ...model.layers import layer
from ...model.network import Model
from ..precise.formulas import sign
from ..precise.network import BallNetwork
from ..stationarity.growth import CLEARANCE
from ..stationarity.verdict import stationarity
from .stability import Stability


def on_a_kink(network: BallNetwork, level: arb) -> Stability:
    """Return the stability of a fixed point at which g is continuous but has no gradient."""
    found = stationarity(_disturbances(network, level))
    if found.verdict == "stationary" and (found.margin or 0) > CLEARANCE:
        return "stable"
    return "unstable" if (found.growth or 0) > 1 + CLEARANCE else "undecided"


def _disturbances(network: BallNetwork, level: arb) -> Model:
    """Return the directional derivative of g. A unit that is on passes u = relu(u) - relu(-u)."""
    model, layers, signal = network.model, [], None
    for part, inputs in zip(model.stack, network.expand(network.gain * level, 0), strict=False):
        signal = model.gain_value * part.matrix if signal is None else part.matrix @ signal
        if part.activation.name == "relu":
            sides = np.array([sign(unit[0]) for unit in inputs])
            layers.append(layer(np.vstack([signal, -signal[sides > 0]]), activation="relu"))
            signal = np.hstack([np.diag(1.0 * (sides >= 0)), -np.eye(part.units)[:, sides > 0]])
        else:
            signal *= part.activation.derivative(np.array([[float(unit[0])] for unit in inputs]))
    return assemble([*layers, layer(signal)], shortcut=model.shortcut)
