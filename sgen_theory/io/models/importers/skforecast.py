"""skforecast's ``ForecasterRecursive``: as a network if it is one, and otherwise by its values."""

import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ....core.arrays import FloatArray
from ....core.errors import SgenError, brief
from ....core.optional import optional_library
from ....model.network import Model
from ....model.noise import Gaussian
from ....model.series.observations import observations
from ....model.transform import BoxCox
from .agreement import TOLERANCES
from .function import from_function
from .sklearn import from_sklearn

_CHECKED_STEPS = 3
_SCALERS = ("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler")


def from_skforecast(
    forecaster: Any,
    history: Any = None,
    noise: Any = None,
    *,
    regressors: Mapping[str, Any] | None = None,
    name: str | None = None,
) -> Model:
    """Return the model of a fitted ``ForecasterRecursive``, checked against its own forecasts.

    It has the forecaster's lags, ``transformer_y`` and differences, and its last window unless
    ``history`` is given. An ``MLPRegressor`` or a linear regressor becomes a network. Any other, or
    one with window features, is known by its values, as in ``from_function``. ``regressors`` maps
    each column of ``exog`` to the value at which it is held. ``noise`` defaults to that of the
    residuals, if the forecaster stored them or ``history`` is long enough to give them.

    Args:
        forecaster: The fitted forecaster.
        history: The series, oldest first.
        noise: The noise of a step.
        regressors: The value at which to hold each column of ``exog``.
        name: The model's name.

    Examples:
        >>> import sgen_theory as sg
        >>> from sklearn.linear_model import Ridge
        >>> from skforecast.recursive import ForecasterRecursive  # doctest: +SKIP
        >>> series = sg.dataset("sunspots").reset_index(drop=True)
        >>> forecaster = ForecasterRecursive(Ridge(), lags=12)  # doctest: +SKIP
        >>> forecaster.fit(series)  # doctest: +SKIP
        >>> from_skforecast(forecaster, series).lags  # doctest: +SKIP
        12
    """
    recursive = optional_library("skforecast.recursive", "skforecast")
    if type(forecaster) is not recursive.ForecasterRecursive:
        kind = type(forecaster).__name__
        raise SgenError(
            f"{kind} is not supported; give a ForecasterRecursive, or use from_function"
        )
    if not forecaster.is_fitted or forecaster.last_window_ is None:
        raise SgenError("the forecaster has no last window; call fit, with store_last_window=True")
    if getattr(forecaster, "calendar_features", None) is not None:
        raise SgenError("calendar features depend on time itself; fit with seasonal lags instead")
    exog, last = _held(forecaster, regressors), forecaster.last_window_.iloc[:, 0]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that these features are on the transformed scale
        features = forecaster.create_predict_X(1, exog=exog).to_numpy(np.float64)[0]
        theirs = forecaster.predict(_CHECKED_STEPS, exog=exog).to_numpy()
    own = 0 if forecaster.lags is None else len(forecaster.lags)
    held = features[own + len(forecaster.X_train_window_features_names_out_ or ()) :]

    scaling = _scaling(forecaster)
    if noise is None and scaling is not None and forecaster.in_sample_residuals_ is not None:
        noise = Gaussian(np.nanstd(forecaster.in_sample_residuals_) * scaling.get("scale", 1))
    if noise is None and history is not None and _length(history) > 2 * forecaster.window_size + 2:
        noise = "residuals"
    options = {"history": last if history is None else history, "noise": noise, "name": name}
    model, why = _imported(forecaster, held, scaling, options | {"insist": True})
    _require_same_forecasts(model, last.to_numpy(np.float64), theirs)
    kind = type(forecaster.estimator).__name__
    notes = [("source", f"skforecast's ForecasterRecursive with {kind}{why}")]
    notes += [("regressors", f"held at {dict(regressors)}")] if regressors else []
    rest = [note for note in model.notes if note[0] not in ("source", "regressors")]
    return model.replace(notes=(*notes, *rest))


def _length(history: Any) -> int:
    return len(observations(history, "history").values)


def _held(forecaster: Any, regressors: Any) -> Any:
    """Return a frame of the outside inputs for the next steps, or ``None`` if there are none."""
    import pandas as pd
    from skforecast.utils import expand_index

    names = list(forecaster.exog_names_in_ or ())
    given = {} if regressors is None else regressors
    if not isinstance(given, Mapping) or set(given) != set(names):
        raise SgenError(
            f"the forecaster's outside inputs (exog) are {brief(names, 200)}; give regressors, "
            "a dict with the value at which to hold each of them and no other"
        )
    if not names:
        return None
    index = expand_index(forecaster.last_window_.index, _CHECKED_STEPS)
    kinds = {key: kind for key, kind in forecaster.exog_dtypes_in_.items() if kind == "category"}
    return pd.DataFrame({key: given[key] for key in names}, index).astype(kinds)


def _scaling(forecaster: Any) -> dict[str, Any] | None:
    """Return ``transformer_y`` as an importer's options, or ``None`` if it has no such form."""
    if (transformer := forecaster.transformer_y) is None:
        return {}
    if type(transformer).__name__ == "FunctionTransformer" and transformer.func is np.log:
        return {"transform": BoxCox(0)}
    if type(transformer).__name__ not in _SCALERS or getattr(transformer, "clip", False):
        return None
    center, far = _through(transformer.inverse_transform, np.array([0.0, 2.0**20]))
    return {"center": 0 if forecaster.differentiation else center, "scale": (far - center) / 2**20}


def _imported(
    forecaster: Any, held: FloatArray, scaling: dict[str, Any] | None, options: dict[str, Any]
) -> tuple[Model, str]:
    """Return the model, and the reason if it is known only by its values."""
    predict, size = partial(_predicted, forecaster, held), int(forecaster.window_size)
    differences = forecaster.differentiation or 0
    if scaling is None:
        whole = from_function(
            partial(_on_levels, forecaster, predict), size, "oldest_first", **options
        )
        return whole, ", by its values because of its transformer_y"
    options = options | scaling | {"differences": differences}
    if forecaster.window_features is not None:
        whole = from_function(predict, size - differences, "oldest_first", **options)
        return whole, ", by its values because of its window features"
    options["lags"] = forecaster.lags.tolist()
    try:
        return from_sklearn(forecaster.estimator, "newest_first", regressors=held, **options), ""
    except SgenError:  # no network; a fault of the options is raised again below
        on_lags = partial(_estimated, forecaster.estimator, held)
        return from_function(on_lags, order="newest_first", **options), ", by its values"


def _through(function: Callable[[Any], Any], values: FloatArray) -> FloatArray:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        return np.asarray(function(values.reshape(-1, 1)), np.float64).reshape(values.shape)


def _estimated(estimator: Any, held: FloatArray, features: FloatArray) -> Any:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        return estimator.predict(np.c_[features, np.tile(held, (len(features), 1))])


def _predicted(forecaster: Any, held: FloatArray, windows: FloatArray) -> Any:
    """Return the next values, from windows that are transformed and differenced, oldest first."""
    columns = [] if forecaster.lags is None else [windows[:, -forecaster.lags]]
    for features in forecaster.window_features or ():
        if type(features).__name__ == "RollingFeatures":  # it takes a column for each series
            columns.append(features.transform(windows.T))
        else:
            columns.append(np.array([features.transform(window) for window in windows]))
    return _estimated(forecaster.estimator, held, np.hstack(columns))


def _on_levels(forecaster: Any, predict: Callable[[Any], Any], windows: FloatArray) -> FloatArray:
    scaled, level = _through(forecaster.transformer_y.transform, windows), np.zeros(len(windows))
    for _ in range(forecaster.differentiation or 0):
        level, scaled = level + scaled[:, -1], np.diff(scaled)
    return _through(forecaster.transformer_y.inverse_transform, level + np.ravel(predict(scaled)))


def _require_same_forecasts(model: Model, last: FloatArray, theirs: FloatArray) -> None:
    series = np.r_[last, theirs]
    rows = sliding_window_view(model.from_data(series[:-1]), model.lags)[-len(theirs) :, ::-1]
    ours = model.to_data(model.evaluate(rows))
    of_spread, of_size = TOLERANCES[np.float32 if model.body.black_boxes else np.float64]
    if not np.abs(ours - theirs).max() <= of_spread * series.std() + of_size * np.abs(series).max():
        raise SgenError(
            f"the imported model does not match the forecaster: {brief(ours.tolist(), 80)} against "
            f"its own {brief(theirs.tolist(), 80)}; write its step as a function for from_function"
        )
