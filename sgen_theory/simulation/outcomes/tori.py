"""Does the path cover a circle or a torus?"""

import math

import numpy as np

from ...measure.frequencies import STEADY, is_steady, relate, spectral_lines
from ...measure.oscillation import Windowed
from .result import LongRun
from .stage import Stage, shortest_stage

_MOST_FREQUENCIES = 16
# From this many first stages on, a path may pass with the slower convergence of a kinked or
# nearly resonant torus.
_PATIENT = 64
# A smaller slip over a stage may be the error of a measured frequency.
_VISIBLE_SLIP = 1e-3


def winding(stage: Stage) -> LongRun | None:
    """Return a torus if steady lines make up the path, with a zero exponent for each frequency."""
    if stage.spread < 1e4 * stage.noise:
        return None
    model, windowed = stage.model, Windowed(stage.end)
    patient = stage.steps >= _PATIENT * shortest_stage(model)
    steady = 10 * STEADY if patient else 0.1 * STEADY
    if not is_steady(windowed, spectral_lines(windowed, 1)[0], steady):
        return None
    probe = 2 * shortest_stage(model)
    if stage.steps > 2 * probe:
        rate, error = stage.exponents(1, probe)
        if abs(rate[0]) > 4 * error[0] + 8 / probe:
            return None
    lines = spectral_lines(windowed)
    found = relate(windowed, lines, _MOST_FREQUENCIES, steady)
    if model.is_linear:  # its phases never lock, but its seasons are exact cycles
        turns = found.frequencies if len(found.frequencies) else [lines[0].frequency]
        if all(_slips(stage, turn) < _VISIBLE_SLIP for turn in turns):
            return None
    elif len(found.frequencies) == 0 or any(_slips(stage, turn) < 2 for turn in found.frequencies):
        return None
    count = min(len(found.frequencies) + 2, model.lags)
    watched = stage.watched
    exponents, errors = stage.exponents(count, watched)
    zero = np.abs(exponents) <= np.maximum(4 * errors, 1e-5 / watched)
    zero &= errors * watched < (3 if watched >= _PATIENT * shortest_stage(model) else 0.1)
    zeros = int(np.append(zero, False).argmin())
    if zeros == 0 or (zeros < count and exponents[zeros] > -4 * errors[zeros]):
        return None
    if zeros < len(found.frequencies):
        if exponents[zeros] * watched > -30:  # a line that fades has not had the time to show it
            return None
        found = relate(windowed, lines, zeros, steady)
    dimension = max(1, len(found.frequencies))
    if dimension < zeros:
        # Neutral directions without a frequency: amplitudes that are conserved, or phases of a
        # cycle. Believe that only if no line could be a further frequency.
        strongest = found.lines[0].amplitude
        if any(x.combination is None and x.amplitude > 1e-4 * strongest for x in found.lines):
            return None
        if not is_steady(windowed, found.lines[0], 1e-6):
            return None
    elif found.unexplained > (0.2 if patient else 0.02):
        return None
    frequencies = found.frequencies if len(found.frequencies) else np.array([lines[0].frequency])
    many = "1 independent frequency" if dimension == 1 else f"{dimension} independent frequencies"
    reason = f"the path never repeats, has {many}, and no exponent above zero"
    return LongRun(
        "quasi_periodic",
        reason,
        dimension=dimension,
        frequencies=frequencies,
        exponents=exponents,
        errors=errors,
    )


def _slips(stage: Stage, frequency: float) -> float:
    """Return how many locked positions of the nearest short cycle a phase has slipped past."""
    longest = len(stage.end) // 2 if stage.model.is_linear else 64
    periods = np.r_[1 : longest + 1, 2 * stage.model.lags]
    turns = periods * frequency / (2 * math.pi)
    return float(np.abs(turns - np.round(turns)).min()) * len(stage.end)
