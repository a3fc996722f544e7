"""What the classifier reports."""

from dataclasses import field
from typing import Literal, TypeAlias

from ...core.arrays import FloatArray
from ...core.records import Plottable

Kind: TypeAlias = Literal[
    "fixed_point", "periodic", "quasi_periodic", "chaotic", "diverges", "undecided"
]
FATES = {
    "fixed_point": "settle at {0.value:.8g}",
    "periodic": "end on a cycle of {0.period} steps",
    "quasi_periodic": "turn quasi-periodic",
    "chaotic": "stay chaotic",
    "diverges": "diverge",
    "undecided": "stay undecided",
}


class LongRun(Plottable):
    """Where a noise-free path ends. A field that does not apply is ``None``.

    Attributes:
        kind: ``"fixed_point"``, ``"periodic"``, ``"quasi_periodic"``, ``"chaotic"``, ``"diverges"``
            or ``"undecided"``.
        reason: The evidence, in words.
        value: A fixed point, in the data's units.
        period: A cycle's length in steps.
        dimension: 0 for a point or a cycle, the number of frequencies for a torus, and Kaplan and
            Yorke's for chaos.
        lyapunov: The largest Lyapunov exponent.
        minimum: The attractor's least value, in the data's units.
        maximum: Its greatest value.
        dominant_period: The period of the strongest spectral line.
        frequencies: A torus's independent frequencies, in radians per step.
        exponents: The leading Lyapunov exponents, per step.
        errors: Their errors.
        transient: About how many steps the path takes to come within 1% of the attractor's range
            (for a point, of its largest distance).
        growth_factor: A diverging path's factor per step on the network's scale: negative if it
            alternates, infinite if faster than exponential.
        drift: The change per step of a path that diverges steadily, on the network's scale.
        steps: The steps simulated.
        tail: The end of the path, in the data's units.
        network_tail: The same on the network's scale.
        landing: An unstable orbit that the float64 path lands on exactly, if it does.
        undefined: The function at fault if the path leaves a formula's domain, which makes it
            "undecided".
    """

    kind: Kind
    reason: str
    value: float | None = None
    period: int | None = None
    dimension: float | None = None
    lyapunov: float | None = None
    minimum: float | None = None
    maximum: float | None = None
    dominant_period: float | None = None
    frequencies: FloatArray | None = None
    exponents: FloatArray | None = None
    errors: FloatArray | None = None
    transient: int | None = None
    growth_factor: float | None = None
    drift: float | None = None
    steps: int = 0
    tail: FloatArray | None = field(default=None, repr=False)
    network_tail: FloatArray | None = field(default=None, repr=False)
    landing: str | None = field(default=None, repr=False)
    undefined: str | None = field(default=None, repr=False)


def fate(found: LongRun) -> str:
    """Say what paths with this end do, such as "settle at 0"."""
    return FATES[found.kind].format(found)


def doubted(found: LongRun, reason: str) -> LongRun:
    """Return "undecided" for the same path."""
    return LongRun(
        "undecided", reason, steps=found.steps, tail=found.tail, network_tail=found.network_tail
    )
