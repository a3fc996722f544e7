"""A quick look at one model at one setting, fast enough to follow a slider."""

import cmath
import math
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

import numpy as np

from ..core.arrays import FloatArray
from ..core.errors import SgenError
from ..core.records import Record
from ..measure.oscillation import amplitude, frequency
from ..measure.spectrum import Spectrum, power_spectrum
from ..model.network import Model
from ..model.noise import Noise
from ..simulation.engine import starting_window
from ..simulation.engine.cost import steps_within
from ..simulation.paths import Diverged, simulate
from ..theory.amplitude import amplitude_equation
from ..theory.noise.fluctuations import fluctuations
from ..theory.noise.modes import single_unit
from ..theory.onset import Onset, onset
from .centring import centred
from .nearby_point import NearbyPoint, is_large, nearby_point

KEPT_STEPS = 4096
# A run has the most steps, or as many as take about this many seconds, but never under the fewest.
_MOST_STEPS, _RUN_SECONDS, _FEWEST_STEPS = 50_000 + KEPT_STEPS, 0.1, 256
_DIGITS = 8
_AT_REST = 1e-9
# Beyond this a path counts as diverged, since its power would overflow.
_HUGE = 1e100
# A path that diverges is shown until it has grown so many times.
_SHOWN_GROWTH = 1e3
# A unit root passes a shift of the window on to within this share, which allows for float32.
_UNIT_ROOT = 1e-6
# Averages over fewer half-lives than this may be off by a tenth.
_HALF_LIVES = 100

Course = Literal["rests", "fades", "moves", "drifts", "diverges"]
Row = tuple[str, float | None, float | None]


class Snapshot(Record):
    """A run, and rows of (quantity, predicted, measured) with ``None`` for unknown.

    ``series`` is in the data's units, from ``first_step`` on: the run's end if it keeps moving,
    and otherwise its start. ``level`` is the fixed point in those units. The ``spectrum`` is on
    the network's scale, and is that of the changes if the run drifts. ``notes`` are sentences.
    """

    course: Course
    series: FloatArray
    first_step: int
    spectrum: Spectrum | None
    point: NearbyPoint
    level: float | None
    comparison: tuple[Row, ...]
    notes: tuple[str, ...]


def gain_acts(model: Model) -> bool:
    """Say whether a model has a gain that changes anything, as one from ``linear`` has not."""
    return model.formula is None and bool(model.body.bank.values.any())


def first_onset(model: Model) -> Onset | None:
    """Return the onset, with the gain acting about the data's mean, if one is found."""
    with suppress(SgenError):
        if gain_acts(model) and (found := onset(centred(model), _DIGITS)).gain is not None:
            return found
    return None


def snapshot(
    model: Model, noise: Noise | None, onset_of: Callable[[Model], Onset | None] = first_onset
) -> Snapshot:
    """Simulate, and set the first-order theory beside the result.

    ``onset_of`` lets a caller keep the onset, which depends on neither the gain nor the noise.
    """
    start = starting_window(model, None, 0)
    bare = model.replace(transform=None, history=start) if model.transform else model
    run, course, notes = _run(bare, start, noise)
    # Noise needs many values for its averages, and a transient needs many to die away.
    tail = run[-(len(run) // 2 if noise else min(KEPT_STEPS, len(run) // 2)) :]
    point = nearby_point(bare, tail if course in ("rests", "moves") else start)
    if model.is_linear and course in ("moves", "drifts"):  # its multipliers say what will come
        if len(point.outside):
            course = "diverges"
            notes.append("The path diverges: a multiplier is outside the unit circle.")
        elif point.stable and noise is None:
            course = "fades"
    level = None if point.level is None else float(model.to_data(point.level))

    rows: list[Row] = []
    if course == "rests":
        end = tail[-1] if abs(tail[-1]) > _AT_REST**2 * abs(start).max() else 0.0
        rows.append(("level", level, float(model.to_data(end))))
    elif course == "moves" and noise is not None and point.stable:
        # Unlike the mean, the median passes through a transform as the fixed point does.
        rows.append(("level (median)", level, float(model.to_data(np.median(tail)))))
        rows += _noise_rows(model, bare, noise, point, tail)
        if abs(point.leading or 0) ** (len(tail) / _HALF_LIVES) > 0.5:
            notes.append("Disturbances fade so slowly that this run's averages are rough.")
    elif level is not None:
        rows.append(("fixed point", level, None))
        if course != "diverges" and point.stable:
            notes.append(
                f"The fixed point is stable, but after {len(run):,} steps the path is still on its "
                f"way{'' if course == 'fades' else ', or on another attractor'}."
            )
    if point.leading is not None:
        rows.append(("largest multiplier", abs(point.leading), None))
    moving = tail if course == "moves" else None
    rows += _wave_rows(bare, noise, onset_of(model), point, moving)

    shown = run[:KEPT_STEPS] if moving is None else moving[-KEPT_STEPS:]
    first_step = 1 if moving is None else 1 + len(run) - len(shown)
    if course == "diverges":
        near = abs(shown) <= _SHOWN_GROWTH * max(abs(start).max(), 1)
        shown = shown[: np.append(near, False).argmin()]
    series, spectrum = model.to_data(shown), _spectrum(tail, course, noise)
    return Snapshot(course, series, first_step, spectrum, point, level, tuple(rows), tuple(notes))


def _spectrum(tail: FloatArray, course: Course, noise: Noise | None) -> Spectrum | None:
    if course == "diverges" or _is_constant(
        values := np.diff(tail) if course == "drifts" else tail
    ):
        return None
    if noise is None:
        return power_spectrum(values)
    return power_spectrum(values, max(2 * len(tail) // KEPT_STEPS, 4), "hann")


def _run(
    model: Model, start: FloatArray, noise: Noise | None
) -> tuple[FloatArray, Course, list[str]]:
    """Return the path, what it does, and any words about that."""
    steps = int(np.clip(steps_within(model, _RUN_SECONDS), _FEWEST_STEPS, _MOST_STEPS))
    notes = [f"The model is slow, so the run has only {steps:,} steps."] * (steps <= KEPT_STEPS)
    try:
        run = simulate(model, steps, start, noise, seed=0)
    except Diverged as error:
        said = str(error).split(";")[0]
        return error.path, "diverges", [f"{said[0].upper()}{said[1:]}."]
    if abs(run).max() > _HUGE:
        return run, "diverges", [f"The path diverges: it grows beyond {_HUGE:g}."]
    if noise is None and _is_constant(run[-min(KEPT_STEPS, steps // 2) :]):
        return run, "rests", notes
    if _has_unit_root(model, np.array([start, np.r_[start, run[:KEPT_STEPS]][-model.lags :]])):
        return run, "drifts", ["The model has a unit root, so no level draws it back.", *notes]
    return run, "moves", notes


def _is_constant(values: FloatArray) -> bool:
    return bool(np.ptp(values) <= _AT_REST * max(abs(values).max(), _AT_REST))


def _has_unit_root(model: Model, windows: FloatArray) -> bool:
    """Say whether shifting a window shifts g as much, as in a model of differences."""
    lagged = windows[:, ::-1]
    shifts = np.maximum(abs(lagged).max(axis=1), 1.0)
    with np.errstate(all="ignore"):
        moved = model.evaluate(lagged + shifts[:, None]) - model.evaluate(lagged)
        return bool((abs(moved / shifts - 1) < _UNIT_ROOT).all())


def _noise_rows(
    model: Model, bare: Model, noise: Noise, point: NearbyPoint, tail: FloatArray
) -> list[Row]:
    """Return the mean and the spread on the network's scale, predicted if the noise is weak."""
    mean = spread = None
    if not is_large(model):
        with suppress(SgenError):
            weak = fluctuations(bare, noise, near=point.level)
            mean, spread = weak.mean, math.sqrt(weak.variance)
    scale = f" ({model.transform.label} scale)" if model.transform else ""
    return [
        (f"mean{scale}", mean, float(tail.mean())),
        (f"standard deviation{scale}", spread, float(tail.std())),
    ]


def _wave_rows(
    model: Model,
    noise: Noise | None,
    first: Onset | None,
    point: NearbyPoint,
    tail: FloatArray | None,
) -> list[Row]:
    """Return the distance from the onset, and the frequency and size of any oscillation."""
    ratio = 0.0 if first is None else model.gain_value / float(first.gain)
    rows: list[Row] = [] if first is None else [("gain / onset", ratio, None)]
    if tail is None:
        return rows
    tail, measured = tail[-KEPT_STEPS:], None
    with suppress(SgenError):  # too slow an oscillation for so short a run
        measured = frequency(tail)
    if first is not None and first.kind == "hopf" and ratio > 1:
        rows.append(("frequency (predicted at onset)", float(first.frequency), measured))
        if single_unit(model) is not None:
            size = None if measured is None else _unit_swing(model, noise, tail, measured)
            rows.append(("amplitude A (one harmonic)", _amplitude(model, ratio), size))
    elif not point.stable and (turn := abs(cmath.phase(point.leading or 1))):
        rows.append(("frequency (predicted at the fixed point)", turn, measured))
    elif not point.stable and measured is not None:
        rows.append(("frequency", None, measured))
    return rows


def _unit_swing(model: Model, noise: Noise | None, tail: FloatArray, strongest: float) -> float:
    """Return the amplitude of the input to a model's one unit."""
    weights = model.gain_value * model.body.bank.values[0]
    if noise is not None:  # the phase wanders, so an average at one frequency would cancel
        return math.sqrt(2) * float(np.convolve(tail, weights, "valid").std())
    passed = weights @ np.exp(-1j * strongest * np.arange(1, model.lags + 1))
    return float(abs(passed)) * amplitude(tail, strongest)


def _amplitude(model: Model, ratio: float) -> float | None:
    if (unit := single_unit(model)) is None:
        return None
    try:
        equation = amplitude_equation(unit.activation)
        # After a jump the amplitude is not small, and one harmonic is not its leading order.
        gradual = equation.criticality == "supercritical"
        return float(equation.solve(ratio, _DIGITS)) if gradual else None
    except SgenError:
        return None
