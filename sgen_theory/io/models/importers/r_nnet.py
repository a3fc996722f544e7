"""R's ``nnet`` and ``nnetar``, from the JSON that docs/how-to/my-trained-model.md exports."""

from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from ....core.arrays import FloatArray
from ....core.errors import SgenError
from ....model.network import Model
from ....model.transform import BoxCox
from ..schema import Items, validated
from .agreement import Source
from .assembly import held_values, imported_model
from .history import one_step_errors, residual_noise
from .signal import Signal
from .signal import inputs as new_inputs

# Running sums of standardised values keep this share of their size, with room to spare.
_ROUNDING = 1e-10


class _Net(BaseModel):
    """Units are numbered bias, inputs, hidden, output. Unit j owns wts[nconn[j]:nconn[j + 1]]."""

    n: tuple[int, int, int]
    nconn: Items[int]
    conn: Items[int]
    nsunits: tuple[int]
    wts: Items[float]


class _Scaling(BaseModel):
    center: float = 0.0
    scale: float = 1.0


class _Scalings(BaseModel):
    center: list[float] | float
    scale: list[float] | float


class _Nnetar(BaseModel, extra="forbid"):
    lags: Items[int]
    scalex: _Scaling | None
    power: float | None = Field(alias="lambda")
    x: Items[float | None]
    xreg: list[list[float | None]] | None
    scalexreg: _Scalings | None = None
    subset: Items[int] = []
    model: Items[_Net] = Field(min_length=1)


def from_r_export(data: dict[str, Any], order: str | None = None, **options: Any) -> Model:
    """Return the model of an export. Like ``nnetar``, it averages the networks at each step."""
    if "wts" in data:
        net = validated(_Net, data)
        shape = (1, net.n[0])
        return imported_model(lambda x: _follow(net, x), shape, Source("R's nnet"), order, options)
    fit = validated(_Nnetar, data)
    xreg, center, scale = _regressors(fit)
    held = held_values(options.get("regressors"))
    if list(held) != list(range(-xreg.shape[1], 0)):
        raise SgenError(
            f"this nnetar fit has {xreg.shape[1]} outside regressors (xreg); give regressors, a "
            "list with the value at which to hold each"
        )
    recorded: dict[str, Any] = (fit.scalex or _Scaling()).model_dump() | {
        "lags": fit.lags,
        "history": fit.x,
        "transform": None if fit.power is None else BoxCox(fit.power, signed=True),
    }

    def average(x: Signal) -> Signal:
        x = (x - center) / scale if held else x
        first, *others = (_follow(net, x) for net in fit.model)
        return sum(others, first) / len(fit.model)

    def built(changes: dict[str, Any]) -> Model:
        shape, source = (1, len(fit.lags) + len(held)), Source("R's nnetar")
        return imported_model(average, shape, source, "newest_first", recorded | changes)

    # The file records how its own series was prepared, so only a change to that is in doubt.
    options = {name: v for name, v in options.items() if name != "history" or v is not None}
    trusted = {} if options.keys() & recorded else {"insist": True}
    model = built(options | trusted)
    if "noise" in options:
        return model
    own = model if trusted else built({"insist": True, "regressors": held})
    errors = one_step_errors(own, fit.lags)
    values = np.empty(0) if own.history is None else own.from_data(own.history)
    if held:  # R's residuals are those at each row's own regressors
        scaling, times = fit.scalex or _Scaling(), np.flatnonzero(~np.isnan(errors))
        scaled = (values - scaling.center) / scaling.scale
        rows = new_inputs(1).lifted(np.c_[scaled[times[:, None] - fit.lags], xreg[times]])
        errors[times] = (scaled[times] - average(rows).constant) * scaling.scale
    return model.replace(noise=residual_noise(errors[_fitted_rows(fit, values)]))


def _regressors(fit: _Nnetar) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return ``xreg``, and what ``nnetar`` takes from each input and divides it by, beyond scalex.

    An export without ``scalexreg`` was standardised by the rows that were fitted.
    """
    table = fit.xreg or [[]] * len(fit.x)
    if len(table) != len(fit.x) or len(set(map(len, table))) != 1:
        raise SgenError("xreg must have a row for each value of x; export it again")
    xreg = np.array(table, dtype=float)
    center, scale = np.zeros(xreg.shape[1]), np.ones(xreg.shape[1])
    if fit.scalexreg:
        center, scale = center + fit.scalexreg.center, scale * fit.scalexreg.scale
    elif fit.scalex and xreg.size:
        values = np.array(fit.x, dtype=float)
        values = values if fit.power is None else BoxCox(fit.power, signed=True).forward(values)
        fitted = xreg[_fitted_rows(fit, values)]
        center, scale = np.nanmean(fitted, axis=0), np.nanstd(fitted, axis=0, ddof=1)
    return xreg, np.r_[np.zeros(len(fit.lags)), center], np.r_[np.ones(len(fit.lags)), scale]


def _fitted_rows(fit: _Nnetar, values: FloatArray) -> Any:
    """Return the positions of the values that ``nnetar`` was fitted to, from its ``subset``."""
    if fit.subset:
        if not all(1 <= position <= len(fit.x) for position in fit.subset):
            raise SgenError(f"subset must hold positions from 1 to {len(fit.x)}; export it again")
        return np.array(fit.subset, dtype=int) - 1
    if fit.scalex is None:
        return slice(None)
    scaled = (values - fit.scalex.center) / fit.scalex.scale
    known = np.flatnonzero(~np.isnan(scaled))
    rows = standardised_part(scaled[known])
    if rows is None:
        raise SgenError(
            "this nnetar was fitted to other values than the whole of its series, and the file "
            "does not say which; export it again with subset, as docs/how-to/my-trained-model.md "
            'shows, or give noise (noise="residuals" takes those of the whole series)'
        )
    return known[rows]


def standardised_part(values: FloatArray) -> Any:
    """Return the mask of the stretch, or of all but a stretch, that has mean 0 and deviation 1.

    ``nnetar`` standardises by its ``subset``, which so shows in an export that lacks it. On a
    circle both kinds are arcs, over which the values sum to 0 and their squares less 1 to -1.

    >>> standardised_part(np.array([5.0, -1, 0, 1, 7])).astype(int)
    array([0, 1, 1, 1, 0])
    """
    count = len(values)
    # No value of such a part is this large, and a wild one outside it would cost the sums' digits.
    twice = np.tile(values.clip(-np.sqrt(2 * count), np.sqrt(2 * count)), 2)
    sums, squares = (np.r_[0, np.cumsum(terms)] for terms in (twice, twice**2 - 1))
    tolerance = _ROUNDING * (count + np.abs(squares).max())
    if max(abs(sums[count]), abs(squares[count] + 1)) < tolerance:
        return np.ones(count, dtype=bool)
    from scipy.spatial import KDTree  # deferred: most fits have no subset

    ends = KDTree(np.c_[sums, squares])
    distances, found = ends.query(np.c_[sums, squares - 1][:count], distance_upper_bound=tolerance)
    lengths = found - np.arange(count)
    starts = np.flatnonzero(np.isfinite(distances) & (lengths > 1) & (lengths < count))
    if not starts.size:
        return None
    return (np.arange(count) - starts[0]) % count < lengths[starts[0]]


def _follow(net: _Net, x: Signal) -> Signal:
    inputs, hidden, outputs = net.n
    if outputs != 1:
        raise SgenError(f"the nnet has {outputs} outputs; an autoregression has one")
    first_layer = hidden * (inputs + 1)
    skips = len(net.wts) - first_layer - hidden - 1
    if inputs != x.shape[-1] or hidden < 0 or skips not in (0, inputs) or not (hidden or skips):
        raise SgenError(
            f"{len(net.wts)} weights do not fit an nnet of size {net.n}; export it again"
        )
    sources = [*range(inputs + 1)] * hidden
    sources += [0, *range(inputs + 1, inputs + hidden + 1), *range(1, skips + 1)]
    if net.conn != sources:
        raise SgenError("the nnet's connections (conn) are not in the order that nnet() makes")
    is_linear = net.nsunits[0] < 1 + sum(net.n)
    lower, upper = np.split(np.array(net.wts), [first_layer])
    paths = []
    if hidden:
        rows = lower.reshape(hidden, inputs + 1)
        paths.append((x @ rows[:, 1:].T + rows[:, 0]).through("logistic") @ upper[1 : hidden + 1])
    if skips:
        paths.append(x @ upper[hidden + 1 :])
    return (sum(paths[1:], paths[0]) + upper[0]).through("identity" if is_linear else "logistic")
