"""The largest Lyapunov exponent over a range of gains: is the chaos fragile or robust?"""

from typing import Any

import numpy as np

from ..core.arrays import FloatArray, Seed, float_series, seed_sequence, whole_number
from ..core.records import Plottable
from ..model.network import Model, checked_model
from .lyapunov import lyapunov


class ExponentScan(Plottable):
    """The largest Lyapunov exponent against the gain.

    Attributes:
        gains: The gains tried.
        exponents: The exponent at each, per step.
        errors: Their errors.
        steps: The steps averaged over.
    """

    gains: FloatArray
    exponents: FloatArray
    errors: FloatArray
    steps: int

    @property
    def chaotic(self) -> Any:
        """Whether the exponent at each gain is clearly positive."""
        return self.exponents > np.maximum(4 * self.errors, 10 / self.steps)

    @property
    def chaotic_share(self) -> float:
        """The share of the gains that are chaotic."""
        return float(self.chaotic.mean())

    @property
    def windows(self) -> int:
        """How often chaos gives way to regular motion from one gain to the next."""
        return int((self.chaotic[:-1] & ~self.chaotic[1:]).sum())


def exponent_scan(
    model: Model, gains: Any, steps: int = 20_000, history: Any = None, seed: Seed = 0
) -> ExponentScan:
    """Return the largest exponent at each gain, always from the same history.

    Chaos is fragile if regular windows interrupt it on every scale of the gain, and robust if it
    holds over a whole interval (Priel & Kanter, sections 1 and 3.2).

    Args:
        model: A model with a gain.
        gains: The gains to try.
        steps: The steps to average over at each gain.
        history: The start, oldest first; by default the model's own, or a small random one.
        seed: For a random start and the tangent vector; the same at every gain.

    Examples:
        >>> from sgen_theory import perceptron
        >>> exponent_scan(perceptron([-1, 1], activation="sin"), [1.7, 1.85]).chaotic
        array([False,  True])
    """
    gains, root = float_series(gains, "gains"), seed_sequence(seed)
    whole_number(len(gains), "the number of gains")
    steps = whole_number(steps, "steps")
    runs = [lyapunov(checked_model(model).with_gain(b), 1, steps, history, root) for b in gains]
    exponents, errors = np.array([(run.exponents[0], run.errors[0]) for run in runs]).T
    return ExponentScan(gains, exponents, errors, steps)
