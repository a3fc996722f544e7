"""R's ``nnet`` and ``nnetar``, from the JSON that the lines in docs/importing.md write."""

from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from ...core.errors import SgenError
from ...model.network import Model
from ...model.transform import BoxCox
from ..schema import Items, validated
from .assembly import imported_model
from .signal import Signal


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


class _Nnetar(BaseModel, extra="forbid"):
    lags: Items[int]
    scalex: _Scaling | None
    power: float | None = Field(alias="lambda")
    x: Items[float | None]
    xreg: Any
    model: Items[_Net] = Field(min_length=1)


def from_r_export(data: dict[str, Any], order: str | None = None, **options: Any) -> Model:
    """Return the model of an export. Like ``nnetar``, it averages the networks at each step."""
    if "wts" in data:
        net = validated(_Net, data)
        shape = (1, net.n[0])
        return imported_model(
            lambda x: _follow(net, x), shape, None, source="R's nnet", order=order, **options
        )
    fit = validated(_Nnetar, data)
    if fit.xreg is not None or any(net.n[0] > len(fit.lags) for net in fit.model):
        raise SgenError(
            "this nnetar fit has outside regressors (xreg), so its future does not follow from "
            "its past alone; fit it without xreg"
        )
    recorded: dict[str, Any] = (fit.scalex or _Scaling()).model_dump() | {
        "lags": fit.lags,
        "history": fit.x,
        "noise": "residuals",
        "transform": None if fit.power is None else BoxCox(fit.power, signed=True),
    }

    def average(x: Signal) -> Signal:
        first, *others = (_follow(net, x) for net in fit.model)
        return sum(others, first) / len(fit.model)

    shape = (1, len(fit.lags))
    return imported_model(
        average, shape, None, source="R's nnetar", order="newest_first", **recorded | options
    )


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
    if hidden and skips and not is_linear:
        raise SgenError(
            "an nnet with skip=TRUE and a logistic output is not supported; fit with linout=TRUE"
        )
    lower, upper = np.split(np.array(net.wts), [first_layer])
    paths = []
    if hidden:
        rows = lower.reshape(hidden, inputs + 1)
        paths.append((x @ rows[:, 1:].T + rows[:, 0]).through("logistic") @ upper[1 : hidden + 1])
    if skips:
        paths.append(x @ upper[hidden + 1 :])
    return (sum(paths[1:], paths[0]) + upper[0]).through("identity" if is_linear else "logistic")
