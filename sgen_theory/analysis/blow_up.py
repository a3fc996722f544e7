"""Whether a model whose own forecasts are quiet can blow up: from another start, or by noise."""

import numpy as np

from ..core.arrays import FloatArray, generator
from ..core.records import Record
from ..model.network import Model
from ..simulation.engine import starting_window
from ..simulation.long_run import LongRun
from ..simulation.paths import ensemble
from ..theory.stationarity.result import Stationarity
from .basins import Basin
from .outlook import affordable_paths

# Further starts, in widths of the starts' range from its middle.
_DISTANCES = np.array([1, 3, 10, 100, 1e4])
_FEWEST_STEPS = 512
# A run has blown up if it is so many times further out than it began, and (the second) than half
# way. No trend up to the fourth power of time gains that much in its second half.
_GONE, _EXPONENTIAL = 1e3, 30
# It is on its way out from so many widths of the starts' range on.
_LEAVING = 2


class BlowUp(Record):
    """How a quiet model can blow up.

    ``share_of_starts`` of the analysis's starts do. If none does, ``far_start`` is the last
    value of the nearest further start that did; ``None`` if only the theory knows of one.
    With noise, ``share_of_runs`` of ``runs`` from the history blew up within ``steps``, which makes
    one blow-up in ``mean_steps``. For ``quiet_steps``, under 1% of them are on their way out.
    """

    share_of_starts: float
    far_start: float | None
    runs: int | None = None
    steps: int | None = None
    share_of_runs: float | None = None
    mean_steps: float | None = None
    quiet_steps: int | None = None


def explodes(run: LongRun) -> bool:
    """Say whether a path grows exponentially or faster, unlike a trend."""
    return run.kind == "diverges" and run.drift is None and run.growth_factor != 1


def blow_up(
    model: Model,
    found: tuple[Basin, ...],
    theory: Stationarity | None,
    span: tuple[float, float],
    seed: int,
) -> BlowUp | None:
    """Return the ways to blow up, or ``None`` if none was found. ``span`` is the starts' range."""
    share = sum(basin.share for basin in found if explodes(basin.long_run))
    proved = theory is not None and (theory.growth or 0) > 1
    bounded = theory is not None and (theory.integration_order is not None or model.is_linear)
    if bounded and not (share or proved):
        return None
    bare = model.replace(transform=None, history=None) if model.transform else model
    middle, width = sum(span) / 2, span[1] - span[0]
    count = max(_FEWEST_STEPS, 4 * model.lags)
    start = None if share else _nearest_escape(bare, middle, width, count)
    if not (share or proved) and start is None:
        return None
    start = None if start is None else float(model.to_data(start))
    if model.noise is None or not model.noise.std > 0:
        return BlowUp(share, start)
    paths, window = affordable_paths(model, count), starting_window(model, None, seed)
    runs = ensemble(bare, count, paths, window, model.noise, 0, on_divergence="keep") - middle
    size = width + model.noise.spread
    lost = _blown_up(runs, np.full(paths, size))
    waits = np.where(lost, (~(np.abs(runs) < _GONE * size)).argmax(axis=1) + 1, count)
    mean = float(waits.sum() / lost.sum()) if lost.any() else None
    leaving = np.sort((~(np.abs(runs[lost]) < _LEAVING * size)).argmax(axis=1))
    quiet = int(leaving[paths // 100]) if len(leaving) > paths // 100 else None
    return BlowUp(share, start, paths, count, float(lost.mean()), mean, quiet)


def _nearest_escape(model: Model, middle: float, width: float, count: int) -> float | None:
    """Try level and scattered windows on both sides, at each distance."""
    shapes = np.array([np.ones(model.lags), generator(0).choice([-1.0, 1.0], model.lags)])
    distances = np.repeat(_DISTANCES, 4)
    offsets = width * distances[:, None] * np.tile(np.r_[shapes, -shapes], (len(_DISTANCES), 1))
    runs = ensemble(model, count, len(offsets), middle + offsets, on_divergence="keep")
    lost = _blown_up(runs - middle, width * distances)
    return middle + float(offsets[lost.argmax(), -1]) if lost.any() else None


def _blown_up(runs: FloatArray, sizes: FloatArray) -> np.ndarray:
    """Say which rows explode. One that leaves a formula's domain is lost while still small."""
    heights = np.maximum.accumulate(np.where(np.isfinite(runs), np.abs(runs), 0), axis=1)
    halfway, end = heights[:, runs.shape[1] // 2], heights[:, -1]
    overflowed = ~np.isfinite(runs[:, -1])
    return np.asarray((end > _GONE * sizes) & (overflowed | (end / _EXPONENTIAL > halfway)))
