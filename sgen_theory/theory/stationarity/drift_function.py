"""The drift function that proves Leisch, Trapletti & Hornik's Theorem 1 for a given network."""

import math
from dataclasses import field
from typing import Any

import numpy as np

from ...core.arrays import FloatArray, whole_number
from ...core.errors import SgenError
from ...core.records import Record
from ...model.network import Model, checked_model
from ...model.noise import Noise
from ..polynomials.roots import locate
from .skeleton import skeleton_of
from .verdict import noise_for

MOST_LAGS = 1_000


class DriftFunction(Record):
    """``V(x) = sqrt(x' matrix x)``, with ``E[V(next state) | x] <= contraction V(x) + offset``.

    The state x lists lags 1..p on the network's scale, up to the last lag that matters.

    Attributes:
        contraction: The factor on V, below 1.
        offset: What the network and the noise can add in the mean.
        matrix: A positive definite matrix.
    """

    contraction: float
    offset: float
    matrix: FloatArray = field(repr=False)

    def __call__(self, lagged: Any) -> Any:
        """Return V. The last axis of ``lagged`` runs over the lags."""
        states = np.asarray(lagged, dtype=np.float64)[..., : len(self.matrix)]
        return np.sqrt(((states @ self.matrix) * states).sum(axis=-1))

    @property
    def stationary_bound(self) -> float:
        """An upper bound on the stationary mean of V."""
        return self.offset / (1 - self.contraction)


def drift_function(model: Model, noise: Noise | None = None) -> DriftFunction:
    """Return the Foster-Lyapunov function V that proves a network stationary.

    With A the shortcuts' companion matrix and r between its spectral radius and 1, P solves
    ``A'PA = r^2 (P - I)``. The network and the noise move only the newest value, by a bounded mean.

    Args:
        model: A bounded network with stable shortcuts, of at most 1,000 lags.
        noise: Noise with a mean; by default the model's own, or standard normal noise.

    Examples:
        >>> from sgen_theory import perceptron
        >>> round(drift_function(perceptron([2], shortcut=[0.5])).contraction, 6)
        0.5
    """
    from scipy.linalg import solve_discrete_lyapunov  # deferred: a slow import

    whole_number(checked_model(model).lags, "the number of lags", maximum=MOST_LAGS)
    skeleton, noise = skeleton_of(model), noise_for(model, noise)
    if not math.isfinite(noise.mean):
        raise SgenError("Theorem 1 needs noise with a mean; use more than 1 degree of freedom")
    lags = skeleton.lags
    roots = locate(skeleton.polynomial, skeleton.linear_slack)
    if not skeleton.bounded or roots.inside or roots.on or roots.within_rounding:
        raise SgenError(
            "Theorem 1 needs a bounded network and all shortcut roots outside the unit circle; "
            "stationarity(model) tries the other rules"
        )
    companion = np.vstack([skeleton.linear_values, np.eye(lags - 1, lags)])
    radius = 1 / np.abs(roots.values).min(initial=np.inf)
    rate = max((1 + radius) / 2, 1 - 1 / (2 * lags))  # no faster than the window empties
    matrix = solve_discrete_lyapunov(companion.T / rate, np.eye(lags), method="bilinear")
    matrix = (matrix + matrix.T) / 2
    sizes, axes = np.linalg.eigh(matrix)
    contraction = math.inf
    if sizes.min() > 1e-12 * sizes.max():
        roots_of_sizes = np.sqrt(sizes)
        in_norm = roots_of_sizes[:, None] * (axes.T @ companion @ axes) / roots_of_sizes
        contraction = float(np.linalg.norm(in_norm, 2))
    if not contraction < 1:
        raise SgenError("the roots are too near the circle for V to be written in float64")
    bound = max(map(abs, skeleton.network_bounds()))
    return DriftFunction(contraction, math.sqrt(matrix[0, 0]) * (bound + noise.mean_size), matrix)
