"""Following one family of waves as the gain changes, by pseudo-arclength continuation."""

import math
from collections.abc import Iterator

import numpy as np

from ....core.arrays import FloatArray
from ..solver.balance import Balance, resolve
from ..solver.filter_bank import FilterBank
from ..solver.resonance import locked_if_resonant
from ..solver.series import FourierSeries, NotConverged

# By dimension: the share of a wave's size that may be left out on the way, and the most modes.
TOLERANCES = (1e-6, 1e-6, 3e-5, 1e-4)
MOST_MODES = (20_000, 1_200, 5_000, 12_000)
MOST_MODES_OF_A_CIRCLE = 8_000
_MOST_STEPS = 30  # in units of the longest step
_STILL = 1e-10  # a relative change of the gain that is below the series' error


def _metric(bank: FilterBank, wave: FourierSeries, heading: FourierSeries) -> FloatArray:
    """Return weights under which a step is a relative change of the gain or of the amplitude."""
    newborn = len(wave.packed) > 1 and not wave.packed[wave.harmonics.modes.any(axis=1)].any()
    scale = max(0.0 if newborn else 1.4 * wave.size, 0.7 * bank.bend(wave, heading))
    parts = np.full(len(wave.packed), 1 / scale), np.zeros(len(wave.turns)), [1 / wave.gain]
    return np.asarray(np.concatenate(parts) ** 2)


def solve_roughly(
    bank: FilterBank, wave: FourierSeries, across: FourierSeries | None = None, damping: float = 0.0
) -> Balance:
    """Solve for a wave as accurately as the way to another gain needs."""
    kind = wave.dimension
    tolerance = max(TOLERANCES[kind], 1e-4 * (damping > 0), bank.roughness)
    return resolve(bank, wave, tolerance, across, damping, MOST_MODES[kind])


class Branch:
    """The waves that continue ``start`` up to the gain ``limit``.

    At a bifurcation, ``heading`` says which way to leave; otherwise it is towards the limit.
    """

    def __init__(
        self,
        bank: FilterBank,
        start: FourierSeries,
        limit: float,
        heading: FourierSeries | None = None,
        damping: float = 0.0,
    ) -> None:
        self.bank, self.limit, self.damping = bank, limit, damping
        self.wave, self.newborn, self.stride = start, heading is not None, 0.0
        self.heading = self._towards_limit(start) if heading is None else heading

    def _towards_limit(self, wave: FourierSeries) -> FourierSeries:
        sign = math.copysign(1, self.limit - wave.gain)
        if wave.gain == self.limit:
            return wave.with_vector(np.r_[np.zeros(len(wave.vector) - 1), sign])
        balance = Balance(self.bank, wave, self.damping)
        return wave.with_vector(sign * balance.jacobian().response(-1))

    def steps(self, first: float = 0.1, longest: float = 0.3) -> Iterator[FourierSeries]:
        """Yield the waves in order, up to exactly the gain ``limit``, or raise ``NotConverged``."""
        length = first
        for _ in range(round(_MOST_STEPS / longest)):
            gain = self.wave.gain
            try:
                bend = self._step(length)
            except NotConverged:
                length /= 3
                # A circle or torus that resists short steps is at a resonance: that needs a leap.
                resonant = self._has_more_modes(40) and not self.damping
                if length < (min(0.08 * longest, first / 5) if resonant else 1e-4):
                    raise
                continue
            yield self.wave
            if self.wave.gain == self.limit:
                return
            if abs(self.wave.gain / gain - 1) < _STILL and self._has_more_modes(40):
                raise NotConverged("the period grows without bound, as on the way into a saddle")
            if length < min(0.03 * longest, first) and self._has_more_modes(150):
                raise NotConverged("the branch crawls towards a resonance")
            length = min(length * min(2.0, max(0.6, 0.15 / max(bend, 1e-9))), longest)
        raise NotConverged("the branch winds without arriving")

    def _has_more_modes(self, count: int) -> bool:
        return self.wave.dimension > 0 and len(self.wave.packed) > count

    def end(self) -> FourierSeries:
        """Return the wave at the limit."""
        if self.wave.gain != self.limit:
            for _ in self.steps():
                pass
        return self.wave

    def _step(self, length: float) -> float:
        """Move on by one step, and return how far the branch bent from its tangent."""
        wave = self.wave
        metric = _metric(self.bank, wave, self.heading)
        tangent = self.heading.vector / math.sqrt(self.heading.vector**2 @ metric)
        aim, across = wave.vector + length * tangent, wave.with_vector(tangent * metric)
        start = wave.with_vector(aim)
        if self._has_more_modes(150):
            start = start.pruned(TOLERANCES[wave.dimension] / 10)
        balance = solve_roughly(self.bank, start, across, self.damping)
        miss = balance.wave.on(wave.harmonics).vector - aim
        bend = math.sqrt(miss**2 @ metric) / length
        if bend > 0.5:
            raise NotConverged("the branch turns sharply")
        if balance.wave.gain * wave.gain <= 0:
            raise NotConverged("the branch goes too far back")
        if (balance.wave.gain - self.limit) * (wave.gain - self.limit) <= 0:
            # On the parabola through both ends, which is right even where the branch is born.
            roots = np.roots([miss[-1], length * tangent[-1], wave.gain - self.limit]).real
            share = roots[np.abs(roots - 0.5).argmin()]
            vector = wave.vector + share * length * tangent + share**2 * miss
            landing = wave.with_vector(np.r_[vector[:-1], self.limit])
            balance = solve_roughly(self.bank, landing, None, self.damping)
            balance.wave = balance.wave.replace(gain=self.limit)
        found = balance.wave
        self._require_alive(found)
        if not self.damping:
            found = locked_if_resonant(self.bank, found, TOLERANCES[found.dimension])
        if found is not balance.wave:
            self.heading = self._towards_limit(found)
        elif found.gain != self.limit:
            row = across.on(found.harmonics).vector
            jacobian = balance.jacobian(row).reusing(balance.reached_by)
            self.heading = found.with_vector(jacobian.response(-1))
        self.wave, self.stride = found, length
        return bend

    def _require_alive(self, found: FourierSeries) -> None:
        """Give up where an oscillation shrinks through zero, which is where its branch ends."""
        before = self.wave
        fundamentals = before.fundamentals
        old = before.coefficients[before.harmonics.find(fundamentals)]
        new = found.coefficients[found.harmonics.find(fundamentals)]
        if ((new * old.conj()).real < 0).any() or (np.abs(new) < 1e-3 * np.abs(old)).any():
            raise NotConverged("an oscillation dies out")
