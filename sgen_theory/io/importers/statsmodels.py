"""statsmodels' ``AutoReg``."""

from typing import Any

import numpy as np

from ...core.errors import SgenError
from ...core.optional import optional_library
from ...model.network import Model
from ...model.noise import Gaussian
from .assembly import FLOAT64_TOLERANCE, imported_model


def from_statsmodels(results: Any, name: str | None = None) -> Model:
    """Return the model of ``AutoReg(...).fit()``, with its series and its residual noise."""
    ar_model = optional_library("statsmodels.tsa.ar_model", "statsmodels")
    source: Any = getattr(results, "model", None)
    if type(source) is not ar_model.AutoReg:
        kind = type(results if source is None else source).__name__
        raise SgenError(f"{kind} is not supported; give the result of AutoReg(...).fit()")
    lags = list(source.ar_lags or [])
    if source.exog is not None:
        raise SgenError("an AutoReg with outside regressors (exog) is not supported; fit without")
    others = source.exog_names[: len(source.exog_names) - len(lags)]
    if others not in ([], ["const"]):
        raise SgenError(
            f"the AutoReg's terms {', '.join(t for t in others if t != 'const')} depend on time "
            'itself; fit with trend="c" or "n" and seasonal=False, using seasonal lags instead'
        )
    parameters = np.asarray(results.params, dtype=np.float64)
    constant = parameters[0] if others else 0.0
    weights = parameters[len(others) :] if lags else np.zeros(1)
    series = np.asarray(source.endog, dtype=np.float64).ravel()
    model = imported_model(
        lambda x: x @ weights[np.argsort(lags or [1])] + constant,
        (1, len(weights)),
        None,
        source="statsmodels' AutoReg",
        order="newest_first",
        lags=sorted(lags) or [1],
        history=series,
        noise=Gaussian(np.sqrt(results.sigma2)),
        name=name,
    )
    # AutoReg predicts only along its own series, so the check is its next value.
    theirs = float(np.asarray(results.predict(len(series), len(series)))[0])
    ours = float(model.evaluate(model.window(series)[::-1]))
    if not abs(ours - theirs) <= FLOAT64_TOLERANCE * np.abs(series).max():
        raise SgenError(f"the imported model does not match AutoReg: {ours:.9g}, not {theirs:.9g}")
    return model
