"""The phase response of an orbit, from the adjoint of its linearised equations."""

import math
from dataclasses import field

import numpy as np

from ...core.arrays import FloatArray, whole_number
from ...core.errors import SgenError, brief
from ...core.records import Record
from .orbit import Orbit
from .solver.balance import Balance, phase_shifts
from .solver.filter_bank import FilterBank
from .solver.jacobian import Jacobian
from .solver.series import FourierSeries, IntArray, NotConverged


class PhaseResponse(Record):
    """How kicks move the phase of one of an orbit's frequencies.

    Adding eta to ``x[t]``, on the network's scale, shifts the phase for good by ``Z[t] eta``
    radians. Independent kicks of variance sigma^2 therefore give ``Var(phase) = D t`` with
    ``D = sigma^2 mean_square``. On a cycle the phase is also pulled back, by a share
    ``restoring_rate`` of its offset in each step, and diffuses only over times well below the
    inverse of that rate; it is 0 for a free phase, and where locking is below round-off.
    ``amplitude_rate`` is about how fast the amplitude returns, per step. ``mean_square`` is that of
    Z, and ``frequency`` the one whose phase is moved.
    """

    frequency: float
    mean_square: float
    restoring_rate: float
    wave: FourierSeries = field(repr=False)
    amplitude_rate: float = field(default=math.inf, repr=False)

    def sample(self, steps: int) -> FloatArray:
        """Return Z at the times of ``Orbit.sample``.

        Args:
            steps: The number of values.

        Examples:
            >>> import sgen_theory as sg
            >>> (response,) = phase_response(sg.orbit(sg.perceptron([0.5, -1], gain=1.01)))
            >>> round(float(np.mean(response.sample(1000) ** 2)) / response.mean_square, 1)
            1.0
        """
        count = whole_number(steps, "steps", maximum=10**8)
        return np.asarray(self.wave.series(self.wave.coefficients[None], 0, count)[0])


def phase_response(orbit: Orbit) -> tuple[PhaseResponse, ...]:
    """Return the response of each phase, in the order of ``orbit.frequencies``.

    A small force r(theta) changes a frequency by the mean of Z r, so Z is that frequency's row of
    the inverse Jacobian of harmonic balance. It is exact to first order in the kick. For a cycle it
    is the response with the locking force left out, which is accurate while locking is weak. The
    sign of a period-2 cycle cannot drift, so its response is zero.

    Args:
        orbit: The result of ``orbit(model)``.

    Examples:
        >>> import sgen_theory as sg
        >>> circle = sg.orbit(sg.perceptron([0.5, -1], gain=1.01))
        >>> round(phase_response(circle)[0].mean_square, 1)
        14.5
    """
    if not isinstance(orbit, Orbit):
        raise SgenError(f"expected the result of orbit(model), not {brief(orbit)}")
    wave, free = orbit.wave, orbit.dimension
    loose = tuple(tone for tone in wave.tones if 2 * tone % wave.period)
    wave = wave.replace(loose=loose, turns=np.r_[wave.turns[:free], np.zeros(len(loose))])
    count, responses = len(wave.packed), []
    try:
        bank = FilterBank(orbit.model)
        jacobian = Balance(bank, wave).jacobian(shifts=phase_shifts(bank, wave))
        jacobian.accuracy = 1e-10
        rows = [2 * math.pi * jacobian.sensitivity(count + i) for i in range(len(wave.turns))]
        swells = [_amplitude_response(jacobian, wave, mode) for mode in orbit.modes]
    except NotConverged as failure:
        raise SgenError(f"this orbit has no phase response ({failure}); change the gain") from None
    inverse = np.reshape(rows, (len(rows), len(wave.vector)))
    for frequency, mode, swell in zip(orbit.frequencies, orbit.modes, swells, strict=True):
        shares = wave.winding[wave.harmonics.find(mode)]
        row = shares @ inverse
        rate = -float(row[count:-1] @ shares) if shares[free:].any() else 0.0
        shape = wave.replace(packed=row[:count])
        mean_square = float(row[:count] @ row[:count])
        # A kick moves the amplitude as far as it moves the phase directly, and a force piles it up.
        direct = row[:count] - (row[:count] @ swell) / (swell @ swell) * swell
        returning = max(float(np.linalg.norm(direct) / np.linalg.norm(swell)), -orbit.exponent)
        responses.append(
            PhaseResponse(float(frequency), mean_square, rate * (rate > 1e-14), shape, returning)
        )
    return tuple(responses)


def _amplitude_response(jacobian: Jacobian, wave: FourierSeries, mode: IntArray) -> FloatArray:
    """Return the relative change of a mode's amplitude under a steady force on each harmonic."""
    row = wave.harmonics.find(mode)
    pair = [int(row), int(wave.harmonics.mirror[row])]
    change = wave.packed[pair] @ np.array([jacobian.sensitivity(index) for index in pair])
    return np.asarray(change[: len(wave.packed)] / np.sum(wave.packed[pair] ** 2))
