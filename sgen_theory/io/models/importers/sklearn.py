"""scikit-learn's networks and linear models, with their scalers."""

import warnings
from typing import Any

import numpy as np

from ....core.arrays import FloatArray
from ....core.errors import SgenError, brief
from ....core.optional import optional_library
from ....model.network import Model
from .agreement import Source
from .assembly import held_values, imported_model
from .feature_names import named_lags
from .operations import ENTRYWISE
from .signal import Signal, unsupported


def from_sklearn(estimator: Any, order: str | None = None, **options: Any) -> Model:
    """Return the model of a fitted ``MLPRegressor`` or linear regressor.

    It may be inside a ``Pipeline`` with scalers, a ``TransformedTargetRegressor`` or a search.
    ``order`` is ``"newest_first"`` if the first column is the latest value, else
    ``"oldest_first"``; it is required unless the columns have names such as ``lag_12``. The options
    are ``lags``, ``history``, ``noise`` (a noise, or ``"residuals"`` for those of the history),
    ``center`` and ``scale`` (if you standardised the series yourself), ``transform`` and ``name``;
    ``output`` (which of several is the next value), ``differences`` (how many it was trained on)
    and ``regressors`` (the values at which to hold inputs that are no lags).
    A model that does not fit its history or its columns' names is refused, unless ``insist``.

    Args:
        estimator: The fitted estimator.
        order: ``"newest_first"`` or ``"oldest_first"``: the order of the inputs.
        **options: Those named above.

    Examples:
        >>> from sklearn.linear_model import LinearRegression
        >>> fitted = LinearRegression().fit([[0, 0], [1, 0], [0, 1]], [0, 0.25, 0.5])
        >>> from_sklearn(fitted, "oldest_first").shortcut_values.round(9)
        array([0.5 , 0.25])
    """
    sklearn = optional_library("sklearn", "sklearn")
    name = type(estimator).__name__
    if not isinstance(estimator, sklearn.base.BaseEstimator):
        raise SgenError(f"expected a fitted scikit-learn regressor, not a {name}")
    try:
        sklearn.utils.validation.check_is_fitted(estimator)
    except TypeError:
        raise _unsupported(estimator) from None
    except sklearn.exceptions.NotFittedError:
        raise SgenError(f"this {name} is not fitted; call its fit method first") from None

    first = _first_step(estimator)
    if not hasattr(first, "n_features_in_"):
        raise _unsupported(first)
    columns = np.arange(first.n_features_in_)
    names = getattr(first, "feature_names_in_", None)
    if names is not None:
        held = _by_position(held_values(options.get("regressors")), list(names))
        options = options | {"regressors": held}
        own = np.setdiff1d(columns, list(held))
        if own.size and (lags := named_lags(list(names[own]), order, options)):
            order, options = "newest_first", options | {"lags": sorted(lags)}
            columns[own] = own[np.argsort(np.argsort(lags))]

    def predict(rows: FloatArray) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            return estimator.predict(rows[:, columns])

    def follow(x: Signal) -> Signal:
        return _follow(estimator, x.take(columns[None]))

    source = Source(f"scikit-learn's {name}", predict)
    return imported_model(follow, (1, len(columns)), source, order, options)


def _by_position(held: dict[Any, float], names: list[str]) -> dict[int, float]:
    """Return the regressors by their columns' positions, given those or the columns' names."""
    places: dict[Any, int] = {name: index for index, name in enumerate(names)}
    places |= {index: index % len(names) for index in range(-len(names), len(names))}
    if unknown := [key for key in held if key not in places]:
        raise SgenError(f"regressors names {brief(unknown[0])}, but the columns are {brief(names)}")
    return {places[key]: value for key, value in held.items()}


def _is(estimator: Any, *names: str) -> bool:
    return any(kind.__name__ in names for kind in type(estimator).__mro__)


def _steps(pipeline: Any) -> list[Any]:
    return [step for _, step in pipeline.steps if step not in (None, "passthrough")]


def _first_step(estimator: Any) -> Any:
    """Return the part that sees the columns as the user gave them."""
    if _is(estimator, "BaseSearchCV") and hasattr(estimator, "best_estimator_"):
        return _first_step(estimator.best_estimator_)
    steps = _steps(estimator) if _is(estimator, "Pipeline") else []
    return _first_step(steps[0]) if steps else estimator


def _follow(estimator: Any, x: Signal) -> Signal:
    if _is(estimator, "Pipeline"):
        for step in _steps(estimator):
            x = _follow(step, x)
        return x
    if _is(estimator, "BaseSearchCV") and hasattr(estimator, "best_estimator_"):
        return _follow(estimator.best_estimator_, x)
    if _is(estimator, "TransformedTargetRegressor"):
        return _undone(estimator.transformer_, _follow(estimator.regressor_, x))
    if _is(estimator, "FunctionTransformer"):
        return _function(estimator.func, x)
    if _is(estimator, "MLPRegressor"):
        last = "exp(u)" if estimator.out_activation_ == "exp" else estimator.out_activation_
        activations = [estimator.activation] * (len(estimator.coefs_) - 1) + [last]
        layers = zip(estimator.coefs_, estimator.intercepts_, activations, strict=True)
        for weights, bias, activation in layers:
            x = (x @ weights + bias).through(activation)
        return x
    if _is(estimator, "LinearModel", "SGDRegressor") and not _is(estimator, "ClassifierMixin"):
        return x @ np.atleast_2d(estimator.coef_).T + estimator.intercept_
    factor, offset = _scaling(estimator)
    return x * factor + offset


def _undone(transformer: Any, y: Signal) -> Signal:
    """Return a target in the data's units."""
    if _is(transformer, "Pipeline"):
        for step in _steps(transformer)[::-1]:
            y = _undone(step, y)
        return y
    if _is(transformer, "FunctionTransformer"):
        return _function(transformer.inverse_func, y)
    factor, offset = _scaling(transformer)
    return (y - offset) / factor


def _function(function: Any, x: Signal) -> Signal:
    if function is None:
        return x
    if function is np.square:
        return x**2
    if not isinstance(function, np.ufunc) or function.__name__ not in ENTRYWISE:
        raise unsupported(f"a FunctionTransformer of {getattr(function, '__name__', 'this kind')}")
    return ENTRYWISE[function.__name__](x)


def _scaling(scaler: Any) -> tuple[Any, Any]:
    """Return the factor and the offset of a transformer that rescales each column."""
    if getattr(scaler, "clip", False):
        raise unsupported(f"{type(scaler).__name__} with clip=True")
    if _is(scaler, "MinMaxScaler"):
        return scaler.scale_, scaler.min_
    if _is(scaler, "StandardScaler"):
        center = scaler.mean_ if scaler.with_mean else None
    elif _is(scaler, "RobustScaler", "MaxAbsScaler"):
        center = getattr(scaler, "center_", None)
    else:
        raise _unsupported(scaler)
    factor = 1.0 if scaler.scale_ is None else 1 / scaler.scale_.astype(np.float64)
    return factor, 0.0 if center is None else -center * factor


def _unsupported(estimator: Any) -> SgenError:
    return unsupported(type(estimator).__name__)
