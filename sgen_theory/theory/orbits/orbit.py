"""The exact oscillation of a network: a cycle, an invariant circle or a torus."""

import math
from collections.abc import Iterator
from dataclasses import field
from functools import cached_property
from typing import Any

import mpmath
import numpy as np

from ...core.arrays import FloatArray, allocate, float_series, whole_number
from ...core.errors import SgenError
from ...core.precision import checked_digits, midpoint, working_precision
from ...core.records import Plottable
from ...model.network import Model
from ..bifurcations.parameter import is_gain, varied
from ..bifurcations.starts import own_value
from .continuation.bifurcation import Bifurcation, in_parameter
from .continuation.branch import MOST_MODES, MOST_MODES_OF_A_CIRCLE, TOLERANCES
from .continuation.route import Route
from .continuation.settle import candidates
from .continuation.start import first_birth, nearest_birth, smooth_model
from .solver.digits import Sharp, sharpen
from .solver.extremes import extremes
from .solver.filter_bank import FilterBank
from .solver.floquet import Floquet, decided
from .solver.guess import shapes
from .solver.resonance import shortest_cycle
from .solver.series import FourierSeries, IntArray

DEFAULT_DIGITS = 15
_EFFORT = 25.0
_FEWEST_TORUS_DIGITS = 6


class Orbit(Plottable):
    """An oscillation that solves the network's equation.

    ``frequencies`` (radians per step, ascending) and ``amplitudes`` have ``digits`` correct digits.
    An amplitude is that of a first-layer unit's input, in the unit where it is largest, or for a
    delay map that of x. A cycle has ``dimension`` 0 and a ``period``, and lists the fundamentals
    that have locked in it. ``exponent`` is the largest Lyapunov exponent but the zeros of shifts
    along the orbit, to about ``exponent_error``. ``route`` lists the bifurcations since the onset.
    ``stable`` says whether the orbit attracts.
    """

    frequencies: tuple[mpmath.mpf, ...]
    amplitudes: tuple[mpmath.mpf, ...]
    period: int | None
    dimension: int
    stable: bool
    exponent: float
    exponent_error: float = field(repr=False)
    route: tuple[Bifurcation, ...]
    digits: int
    model: Model = field(repr=False)
    wave: FourierSeries = field(repr=False)
    modes: IntArray = field(repr=False)

    @cached_property
    def _range(self) -> list[float]:
        return [float(value) for value in self.model.to_data(np.array(extremes(self.wave)))]

    @property
    def minimum(self) -> float:
        """The lowest value, in the data's units."""
        return self._range[0]

    @property
    def maximum(self) -> float:
        """The highest value, in the data's units."""
        return self._range[1]

    @property
    def harmonics(self) -> int:
        """The number of distinct frequencies in the Fourier series, the mean included."""
        mirror = self.wave.harmonics.mirror
        return int((mirror >= np.arange(len(mirror))).sum())

    def sample(self, steps: int) -> FloatArray:
        """Return consecutive values from the Fourier series, in the data's units.

        They solve the network's equation to about half of ``digits``, and to round-off for a cycle.

        Args:
            steps: The number of values.

        Examples:
            >>> import sgen_theory as sg
            >>> model = sg.perceptron([0.5, -1], gain=1.01)
            >>> older, newer, last = orbit(model).sample(3)
            >>> bool(abs(model.evaluate([newer, older]) - last) < 1e-7)
            True
        """
        values = allocate((whole_number(steps, "steps", 0),), "ask for fewer steps")
        block = 2**16
        for start in range(0, len(values), block):
            part = values[start : start + block]
            part[:] = self.wave.series(self.wave.coefficients[None], start, len(part))[0]
        return np.asarray(self.model.to_data(values))

    def rows(self) -> list[tuple[str, Any]]:
        shown = [row for row in super().rows() if row[0] != "route"]
        shown += [("route", ", ".join(map(repr, self.route)))] if self.route else []
        return [*shown, ("range", (self.minimum, self.maximum)), ("correct digits", self.digits)]

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"minimum": self.minimum, "maximum": self.maximum}


def orbit(
    model: Model,
    digits: int = DEFAULT_DIGITS,
    parameter: str | None = None,
    *,
    guess: Any = None,
    period: int | None = None,
    frequencies: Any = None,
) -> Orbit:
    """Return the oscillation reached by raising the gain from the onset to the model's own.

    The series is written as ``x[t] = X(w_1 t, ..., w_d t)``, and the Fourier coefficients of X and
    the frequencies are solved from ``X(theta) = g(X(theta - w), ..., X(theta - N w))`` by harmonic
    balance. This replaces Priel & Kanter's eq. 12, 19, 26 and 30, which keep one harmonic. Where
    the orbit loses stability, the one born there is followed, up to three free frequencies. If no
    stable orbit continues the chain, as in chaos, the last cycle or circle that still exists is
    returned with ``stable=False``. The activations must be smooth.

    Another ``parameter``, or a delay map's, is moved in the gain's place, from the nearest onset at
    which a fixed point has become unstable.

    With ``guess``, a stretch of series in the data's units, the orbit near its end is refined
    instead; ``period`` or ``frequencies`` say what to look for.

    The result has ``digits`` correct digits. The one exception is a torus at the default: if small
    divisors stop it short of 15, it is returned with the number that it has in ``.digits``.

    Args:
        model: A network or a delay map, with smooth activations.
        digits: The number of correct digits.
        parameter: The name or symbol that varies; by default the gain, or a map's only parameter.
        guess: A stretch of series that ends near the orbit.
        period: The period of a cycle near the guess.
        frequencies: Those of a circle or torus near the guess, in radians per step.

    Examples:
        >>> import sgen_theory as sg
        >>> circle = orbit(sg.perceptron([0.5, -1], gain=1.01))
        >>> round(float(circle.amplitudes[0]), 5), circle.period, circle.stable
        (0.20016, None, True)
    """
    bank, digits = FilterBank(smooth_model(model, "orbit")), checked_digits(digits)
    if guess is not None:
        if parameter is not None:
            varied(model, parameter)
        for wave in _near(bank, *_checked_guess(model, guess, period, frequencies)):
            if (found := _with_digits(bank, wave, digits, [])) is not None:
                return found
        raise SgenError(
            f"harmonic balance finds no cycle, circle or torus near the guess ({bank.failure}); "
            "give a longer stretch of a settled noise-free series (a chaotic one has no such orbit)"
        )
    if period is not None or frequencies is not None:
        raise SgenError("period and frequencies describe a guess; also give guess=series")
    name = varied(model, parameter)
    along, birth, events = (
        first_birth(model) if is_gain(model, name) else nearest_birth(model, name)
    )
    bank, value = bank if along.axis else along, own_value(model, name)
    route = Route(along, along.gain_at(value))
    events += [in_parameter(event, along) for event in route.travel(birth.start, birth.heading)]
    if route.reached is not None and not route.reached.alive:
        raise SgenError(
            f"the way from the onset leads to another fixed point ({events[-1]!r}), not to an "
            "oscillation; see fixed_points, or give a stretch of an oscillating series as guess="
        )
    for wave in route.unstable_waves() if route.reached is None else [route.reached]:
        if found := _with_digits(bank, wave.replace(gain=model.gain_value), digits, events):
            return found
    story = ", ".join(map(repr, events[-6:]))
    raise SgenError(
        f"harmonic balance does not converge to an oscillation at {name} {value:g} "
        f"(on the way: {story}; then {along.failure}); the series may be chaotic, diverge or jump "
        f"to another attractor. Bring {name} nearer the onset, or give a stretch of the series as "
        "guess="
    )


def _with_digits(
    bank: FilterBank, wave: FourierSeries, digits: int, events: list[Bifurcation]
) -> Orbit | None:
    """Return a wave as an orbit with its digits, or ``None`` if it is none on a closer look."""
    best = 0.0
    for sharp in _sharpened(bank, wave, digits):
        lenient = sharp.wave.dimension > 1 and digits == DEFAULT_DIGITS
        if sharp.digits >= (_FEWEST_TORUS_DIGITS if lenient else digits):
            return _result(bank, sharp, int(min(digits, sharp.digits)), events)
        best = max(best, sharp.digits)
    if best >= 3:
        raise SgenError(
            f"this orbit's Fourier series does not reach {digits} digits within the limits on "
            f"time and memory; ask for fewer (digits={int(best - 0.5)} is within reach)"
        )
    return None


def _checked_guess(
    model: Model, guess: Any, period: Any, frequencies: Any
) -> tuple[FloatArray, int | None, list[float]]:
    values = float_series(guess, "guess")
    if period is not None and frequencies is not None:
        raise SgenError("give either period, for a cycle, or frequencies, not both")
    period = None if period is None else whole_number(period, "period", 2)
    if len(values) < (period or 8):
        raise SgenError(f"guess has {len(values)} values; give at least {period or 8}")
    if np.ptp(values[-(period or len(values) // 2) :]) <= 1e-12 * np.abs(values).max():
        raise SgenError("guess ends at a constant value, which is no oscillation; see fixed_points")
    listed = []
    if frequencies is not None:
        listed = float_series(np.atleast_1d(frequencies), "frequencies").tolist()
        if not 1 <= len(listed) <= 3 or not all(0 < each < math.pi for each in listed):
            raise SgenError("frequencies must be one to three numbers between 0 and pi (radians)")
    return model.from_data(values), period, listed


def _near(
    bank: FilterBank, values: FloatArray, period: int | None, frequencies: list[float]
) -> Iterator[FourierSeries]:
    """Yield the orbits near a series: an unstable one only if the series follows it."""
    unstable = []
    bank.allow(_EFFORT / 3)
    for shape, close in shapes(bank, values, period, frequencies):
        kind = shape.dimension
        rough = shape.gain, TOLERANCES[kind], 2 * MOST_MODES[max(kind, 1)]
        for wave in candidates(bank, shape, *rough):
            if not wave.alive or not 0.3 < wave.size / shape.size < 3:
                continue
            alike = close and (wave.dimension, wave.period) == (kind, shape.period)
            # What the series follows closely is the answer, whether it is stable or not.
            if (alike and (kind or period)) or Floquet(bank, wave).stable:
                yield wave
            elif alike:
                unstable.append(wave)
    yield from unstable


def _sharpened(bank: FilterBank, wave: FourierSeries, digits: int) -> Iterator[Sharp]:
    """Yield the refined wave and, if that was not enough, what it locks to on a closer look."""

    def refined(rough: FourierSeries) -> Iterator[Sharp]:
        bank.allow(_EFFORT * max(1, digits / 200))
        with bank.attempt():
            with working_precision(digits + 5):
                sharp = sharpen(bank, shortest_cycle(rough), digits)
            yield sharp

    reached = 0.0
    for sharp in refined(wave):
        reached = sharp.digits
        yield sharp
    if wave.dimension == 1 and reached < 10:
        for other in candidates(bank, wave, wave.gain, 1e-10, MOST_MODES_OF_A_CIRCLE):
            if other.alive and Floquet(bank, other).stable:
                yield from refined(other)
                return


def _result(bank: FilterBank, sharp: Sharp, digits: int, events: list[Bifurcation]) -> Orbit:
    wave = sharp.wave
    mode = decided(bank, wave.pruned(1e-9) if wave.dimension else wave, shortest=1500)
    order = np.argsort([abs(float(turns)) for turns in sharp.turns])
    signs = np.array([math.copysign(1, float(turns)) for turns in sharp.turns], dtype=np.int64)
    with working_precision(digits):
        found = tuple(2 * mpmath.pi * abs(midpoint(sharp.turns[i])) for i in order)
        amplitudes = tuple(midpoint(sharp.amplitudes[i]) for i in order)
    return Orbit(
        frequencies=found,
        amplitudes=amplitudes,
        period=None if wave.dimension else wave.period,
        dimension=wave.dimension,
        stable=mode.stable,
        exponent=mode.exponent,
        exponent_error=mode.error,
        route=tuple(events),
        digits=digits,
        model=bank.model,
        wave=wave,
        modes=(signs[:, None] * sharp.modes)[order],
    )
